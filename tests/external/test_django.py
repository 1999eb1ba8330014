"""A Django project whose tests need a real PostgreSQL."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.external

MODELS = "from django.db import models\n\n\nclass Order(models.Model):\n    total = models.IntegerField()\n"
LARGE = "\n    @classmethod\n    def large(cls):\n        return cls.objects.filter(total__gte=100)\n"
TEST = """import pytest
from orders.models import Order


@pytest.mark.django_db
def test_{}():
    Order.objects.bulk_create([Order(total=99), Order(total=100)])
    assert {}
"""
FILES = {
    ".gitignore": ".venv/\n",
    "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\n",
    "settings.py": """import os

SECRET_KEY = "for tests"
INSTALLED_APPS = ["orders"]
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "postgres",
                         "HOST": os.environ["DB_HOST"], "PORT": os.environ["DB_PORT"]}}
""",
    "orders/__init__.py": "",
    "orders/models.py": MODELS,
    "orders/tests/__init__.py": "",
    "orders/tests/test_orders.py": TEST.format("count", "Order.objects.count() == 2"),
}


@pytest.fixture
def socket_folder(program, free_port):
    """Starts PostgreSQL on a free port, and gives the folder of its Unix socket."""
    tools = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or Path(shutil.which("initdb")).parent
    as_owner = ["runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if as_owner:
            shutil.chown(folder, "postgres")
        Path(folder).chmod(0o755)
        program(*as_owner, tools / "initdb", "-N", "-A", "trust", "-U", "postgres", f"{folder}/data", cwd=folder)
        control = [*as_owner, tools / "pg_ctl", "-D", f"{folder}/data", "-l", f"{folder}/log"]
        program(*control, "-o", f"-p {free_port} -k {folder} -h 127.0.0.1 -F", "start", cwd=folder)
        yield folder
        program(*control, "-m", "immediate", "stop", cwd=folder)


@pytest.mark.parametrize("setting", ["ports", "sockets"])
def test_django_on_postgresql(repo, each_sandbox, program, free_port, socket_folder, setting):
    program("uv", "venv", "-q", cwd=repo.root)
    program(
        "uv", "pip", "install", "-qp", ".venv", "--compile", "django", "psycopg[binary]", "pytest-django", cwd=repo.root
    )
    host, opening = ("127.0.0.1", free_port) if setting == "ports" else (socket_folder, repr(socket_folder))
    repo.commit(FILES)
    assert "tests.env" in repo.planlock("doctor").stdout
    variables = f"[tests.env]\nDB_HOST = '{host}'\nDB_PORT = '{free_port}'\n"
    repo.commit({"planlock.toml": variables})
    assert f"sandbox.{setting}" in repo.planlock("doctor").stdout

    repo.commit({"planlock.toml": f"{variables}[sandbox]\n{setting} = [{opening}]\n"})
    assert repo.planlock("trust", "--yes").code == 0
    repo.git("switch", "-qc", "work")
    repo.write({"orders/tests/test_large.py": TEST.format("large", "[o.total for o in Order.large()] == [100]")})
    assert list(repo.report("lock", "orders/tests/test_large.py").json["lock"]["checks"].values()) == ["new"]
    repo.write({"orders/models.py": MODELS + LARGE.replace("gte", "gt")})
    assert repo.report("verify").rules == {"check-failed"}
    repo.write({"orders/models.py": MODELS + LARGE})
    assert repo.report("verify").json["verdict"] == "passed"
    if setting == "ports":
        assert {mutant["outcome"] for mutant in repo.report("mutate").json["mutants"]} == {"killed"}
