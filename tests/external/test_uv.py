"""Projects as uv really installs them, and planlock as users install it."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.external.conftest import MACHINE
from tests.support import shop
from tests.support.shop import AFTER, BEFORE, CHECKS, CHECKS_TEXT, DONE, TASK, write
from tests.support.vendor import answer

pytestmark = pytest.mark.external

ROOT = Path(__file__).parents[2]
MEMBER = '[project]\nname = "{}"\nversion = "1"\n[build-system]\nrequires = ["{}"]\nbuild-backend = "{}"\n'
WORKSPACE = {
    ".gitignore": ".venv/\nuv.lock\n*.egg-info/\n",
    "pyproject.toml": """[project]
name = "all"
version = "1"
dependencies = ["shop", "rates", "pytest"]
[tool.uv.workspace]
members = ["packages/*"]
[tool.uv.sources]
shop = { workspace = true }
rates = { workspace = true }
""",
    "packages/shop/pyproject.toml": MEMBER.format("shop", "hatchling", "hatchling.build"),
    "packages/shop/src/shop/__init__.py": "",
    "packages/shop/src/shop/fees.py": "from rates import shipping, tax\n",
    "packages/shop/tests/test_fees.py": shop.FILES[shop.OLD_TESTS],
    "packages/rates/pyproject.toml": MEMBER.format("rates", "setuptools", "setuptools.build_meta"),
    "packages/rates/rates/__init__.py": BEFORE,
}


def test_a_uv_workspace(repo, each_sandbox, program):
    repo.commit(WORKSPACE)
    program("uv", "sync", "-q", "--compile-bytecode", cwd=repo.root)
    repo.git("switch", "-qc", "work")
    repo.write({f"packages/shop/{CHECKS}": CHECKS_TEXT, "packages/rates/rates/__init__.py": AFTER})
    locked = repo.report("lock", f"packages/shop/{CHECKS}")
    assert list(locked.json["lock"]["checks"].values()) == ["new", "kept"]  # red, though the checkout has the fix
    assert repo.report("verify").json["verdict"] == "passed"
    assert {mutant["outcome"] for mutant in repo.report("mutate").json["mutants"]} == {"killed"}


def test_a_real_dependency_is_installed_for_the_run(project, each_sandbox, vendor):
    command = ["uv", "pip", "install", "--python", "{python}", "--target", "{target}", "{packages}"]
    passed = {
        name: value
        for name, value in MACHINE.items()
        if name.startswith(("UV_INDEX", "UV_DEFAULT", "SSL_", "PYENV_ROOT"))
    }
    project.commit({"planlock.toml": f"[setup]\ncommand = {json.dumps(command)}\npass_env = {list(passed)}\n"})
    project.planlock("trust", "--yes")
    vendor.script["plan"] = [answer(plan=shop.plan(dependencies=[{"package": "roman>=4", "reason": "Numerals."}]))]
    vendor.script["implement"] = [write("import roman\n" + AFTER.replace("100", "roman.fromRoman('C')")), DONE]
    result = project.report("run", TASK, "--approve", "roman", "--until", "verify", env=passed)
    assert (result.json["error"], result.json["run"]["stage"]) == (None, "review-diff")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_planlock_runs_the_demo(repo, program, tmp_path, source):
    if source == "wheel":
        program("uv", "build", "-q", "--out-dir", tmp_path / "dist", ROOT)
    package = next((tmp_path / "dist").glob("*.whl")) if source == "wheel" else f"git+file://{ROOT}"
    program("uv", "venv", "-q", tmp_path / "tool")
    program("uv", "pip", "install", "-qp", tmp_path / "tool", package)
    for arguments, expected in (["demo", "--dir", tmp_path / "demo"], "\npassed"), (["init"], "wrote planlock.toml"):
        command = [tmp_path / "tool/bin/planlock", *arguments]
        done = subprocess.run(command, cwd=repo.root, env=repo.env, capture_output=True, text=True)
        assert expected in done.stdout, done.stdout + done.stderr
