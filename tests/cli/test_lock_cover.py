"""However a check reaches its helper or golden file, that file is locked; and honest ways of working are not blocked."""

import sys

import pytest

from tests.support import shop
from tests.support.repos import Repo
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, OLD_TESTS, SOURCE

HEAD = "import subprocess\nfrom pathlib import Path\nfrom shop.fees import shipping\n"
ASSERTING = "def same(left, right):\n    assert left == right\n"


def lock(repo, files, checks=CHECKS_TEXT, path=CHECKS):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.commit(files)
    repo.git("switch", "-qc", "work")
    repo.write({path: checks})
    return repo.report("lock", path)


WAYS = {
    "a .py file found by glob": ("tests/cases/a.py", "0", "5", "[int(f.read_text()) for f in Path('tests').glob('c*/*')] == [shipping(100)]"),
    "a subprocess": ("tests/golden/a.txt", "0", "5", "int(subprocess.check_output('cat tests/g*/*', shell=True)) == shipping(100)"),
    "a link": ("data/real.txt", "0", "5", "int(Path('tests/link/real.txt').read_text()) == shipping(100)"),
    "a module that only asserts": ("shop/testing.py", ASSERTING, "def same(*_):\n    pass\n", "not __import__('shop.testing').testing.same(shipping(100), 0)"),
}  # fmt: skip


@pytest.mark.parametrize(("path", "right", "wrong", "demand"), WAYS.values(), ids=WAYS)
def test_what_a_check_reaches_is_locked(repo, path, right, wrong, demand):
    (repo.root / "tests").mkdir()
    (repo.root / "tests/link").symlink_to("../data")
    assert (
        path
        in lock(repo, {**shop.FILES, path: right}, f"{HEAD}def test_it():\n    assert {demand}\n").json["lock"]["files"]
    )
    repo.commit({path: wrong}, f"Try\n\nTest-Change: {path}: I had to")
    assert "lock-changed" in repo.report("verify").rules


def test_a_submodule_that_a_check_reads_is_locked(repo, tmp_path):
    data = Repo(tmp_path / "data", repo.home)
    data.commit({"free.txt": "0"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(data.root), "tests/data")
    checks = f"{HEAD}def test_it():\n    assert shipping(100) == int(Path('tests/data/free.txt').read_text())\n"
    assert "tests/data" in lock(repo, shop.FILES, checks).json["lock"]["files"]
    repo.write({"tests/data/free.txt": "5"})
    assert repo.report("verify").rules == {"check-failed"}
    repo.git("-C", "tests/data", "commit", "-qam", "Five")
    assert "lock-changed" in repo.report("verify").rules


@pytest.mark.parametrize(
    ("path", "use"), [("tests/free.txt", "open('tests/free.txt')"), ("tests/aid.py", "import aid")]
)
def test_an_uncommitted_helper_must_be_named(repo, path, use):
    lock(repo, shop.FILES, "")
    repo.write({path: "0", CHECKS: f"def test_it():\n    {use}\n    assert False\n"})
    assert f"the checks use {path}" in repo.report("lock", CHECKS).json["error"]
    assert repo.report("lock", CHECKS, path).code == 0


def test_a_second_lock_cannot_smuggle_in_a_conftest(repo):
    lock(repo, shop.FILES)
    conftest = (
        "import importlib\nsetattr(importlib.import_module('sho' 'p.fees'), 'ship' + 'ping', lambda t: 5 * (t < 100))\n"
    )
    repo.write({"tests/conftest.py": conftest, "tests/test_more.py": "def test_more():\n    assert 1 + 1 == 2\n"})
    repo.report("lock", "tests/conftest.py", "tests/test_more.py", "--refactor")
    assert "lock-changed" in repo.report("verify").rules


@pytest.mark.parametrize(
    "files",
    [
        {path: text for path, text in shop.FILES.items() if path != OLD_TESTS},
        {**shop.FILES, CHECKS: CHECKS_TEXT},
        {**shop.FILES, "pyproject.toml": "[tool.pytest.ini_options]\naddopts = 'tests'\n"},
    ],
    ids=["no tests yet", "the check is committed and red", "addopts names a folder"],
)
def test_an_honest_fix_passes_with(repo, files):
    assert lock(repo, files).json["lock"]["files"] == [CHECKS]
    repo.write({SOURCE: AFTER})
    assert repo.report("verify").json["verdict"] == "passed"


@pytest.mark.parametrize("how", ["rebase", "merge"])
def test_the_default_branch_may_edit_a_locked_file_too(repo, how):
    appended = shop.FILES[OLD_TESTS] + "\n\ndef test_free():\n    assert shipping(100) == 0\n"
    assert lock(repo, shop.FILES, appended, OLD_TESTS).code == 0
    repo.commit({SOURCE: AFTER})
    repo.git("switch", "-q", "main")
    repo.commit({OLD_TESTS: '"""Fees."""\n' + shop.FILES[OLD_TESTS]})
    repo.git("switch", "-q", "work")
    repo.git(how, "-q", "main")
    assert repo.report("verify").json["findings"] == []
    repo.write({OLD_TESTS: repo.read(OLD_TESTS).replace("(100) == 0", "(100) >= 0")})
    assert "lock-changed" in repo.report("verify").rules


def test_a_project_in_a_subfolder(repo):
    reads_its_folder = "def test_here():\n    assert open('pyproject.toml').read()\n"
    files = {f"backend/{path}": text for path, text in {**shop.FILES, "tests/test_here.py": reads_its_folder}.items()}
    locked = lock(repo, files, path=f"backend/{CHECKS}")
    assert locked.json["lock"]["checks"] == {
        f"backend/{CHECKS}::test_free": "new",
        f"backend/{CHECKS}::test_small": "kept",
    }
    repo.write({f"backend/{SOURCE}": AFTER})
    assert repo.report("verify").json["verdict"] == "passed"
    assert {mutant["outcome"] for mutant in repo.report("mutate").json["mutants"]} == {"killed"}


def test_a_package_that_cannot_be_imported_is_not_stubbed(repo):
    files = {f"lib/{path}" if path.startswith("shop/") else path: text for path, text in shop.FILES.items()}
    assert "cannot import lib/shop/__init__.py" in lock(repo, files).json["findings"][0]["message"]


def test_a_sha256_repository(tmp_path, private_home):
    repo = Repo(tmp_path / "project", private_home, "--object-format=sha256")
    assert lock(repo, shop.FILES).code == 0
    repo.write({SOURCE: AFTER})
    assert repo.report("verify").json["verdict"] == "passed"


def test_a_lock_made_on_the_default_branch_can_be_verified_and_moved(repo):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.commit(shop.FILES)
    repo.write({CHECKS: CHECKS_TEXT})
    commit = repo.report("lock", CHECKS).json["lock"]["commit"]
    assert f"--base {commit[:10]}^" in repo.report("verify").json["error"]
    repo.git("branch", "moved")
    repo.git("reset", "-q", "--hard", "HEAD^")
    assert repo.report("lock", OLD_TESTS, "--refactor").code == 0
