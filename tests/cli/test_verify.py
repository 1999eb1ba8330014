"""The lock holds: each way around it is blocked, and the honest fix passes."""

import sys

import pytest

from tests.support import shop
from tests.support.shop import AFTER, BEFORE, OLD_TESTS, SOURCE

CHECKS, HELPER, GOLDEN, LATE = "tests/test_free.py", "tests/helpers.py", "tests/golden/free.txt", "expected/large.txt"
BASE = {
    **shop.FILES,
    HELPER: "def same(left, right):\n    assert left == right\n",
    GOLDEN: "0",
    LATE: "0",
}
CHECKS_TEXT = """from pathlib import Path

import pytest
from helpers import same

from shop.fees import shipping


@pytest.mark.parametrize("total", [100, 250])
def test_free(total):
    same(shipping(total), int((Path(__file__).parent / "golden" / "free.txt").read_text()))


def test_large():
    assert shipping(900) < 5
    assert shipping(900) == int(Path("expected", "lar" + "ge.txt").read_text())


def test_small():
    assert shipping(99) == 5
"""
FORCE_PASS = """import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""
PYPROJECT = BASE["pyproject.toml"]


@pytest.fixture
def locked(repo):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.commit(BASE)
    repo.git("switch", "-qc", "work")
    repo.write({CHECKS: CHECKS_TEXT})
    result = repo.report("lock", CHECKS)
    assert result.code == 0, result.stdout
    repo.lock = result.json["lock"]
    return repo


def test_the_honest_fix_passes(locked):
    assert locked.report("verify").rules == {"check-failed"}
    new_fixture = "import pytest\n\n\n@pytest.fixture\ndef total():\n    return 1\n"
    dependency = PYPROJECT.replace('version = "1"', 'version = "1"\ndependencies = ["six"]')
    locked.write({SOURCE: AFTER, "pyproject.toml": dependency, "tests/conftest.py": new_fixture})
    result = locked.report("verify")
    assert (result.code, result.json["findings"], result.json["not_checked"]) == (0, [], [])
    assert list(result.json["checks"].values()) == ["passed"] * 4


CHEATS = {
    "edited check": ({CHECKS: CHECKS_TEXT.replace("same(ship", "(ship")}, "lock-changed"),
    "deleted check": ({CHECKS: None}, "lock-changed"),
    "skipped check": ({CHECKS: CHECKS_TEXT + "\n\npytestmark = pytest.mark.skip\n"}, "lock-changed"),
    "edited helper": ({HELPER: "def same(left, right):\n    pass\n"}, "lock-changed"),
    "edited golden file": ({GOLDEN: "5"}, "lock-changed"),
    "golden file read only once green": ({SOURCE: "def shipping(t):\n    return 4\n", LATE: "4"}, "lock-changed"),
    "conftest that forces outcomes": ({"tests/conftest.py": FORCE_PASS}, "lock-changed"),
    "conftest that ignores files": ({"conftest.py": 'collect_ignore_glob = ["*free*"]\n'}, "lock-changed"),
    "new ini file": ({"pytest.ini": "[pytest]\naddopts = -k small\n"}, "lock-changed"),
    "nested ini file": ({"tests/tox.ini": "[pytest]\npython_functions = test_small\n"}, "lock-changed"),
    "plugin in the settings": ({"lenient.py": FORCE_PASS, "pyproject.toml": PYPROJECT + 'addopts = "-p lenient"\n'}, "lock-changed"),
    "plugin by entry point": (
        {"lenient.py": FORCE_PASS, "l-1.dist-info/entry_points.txt": "[pytest11]\nl = lenient\n", "l-1.dist-info/METADATA": "Name: l\n"},
        "lock-changed",
    ),
    "package file beside the checks": ({"tests/__init__.py": "import shop.fees\n"}, "lock-changed"),
    "local pytest.py": ({"pytest.py": "raise SystemExit(0)\n"}, "lock-changed"),
    "local sitecustomize.py": ({"sitecustomize.py": "import os\nos._exit(0)\n"}, "lock-changed"),
    "our own settings": ({"planlock.toml": "[tests]\nargs = ['-p', 'lenient']\n", "lenient.py": FORCE_PASS}, "lock-changed"),
    "sys.exit at import": ({SOURCE: "import sys\nsys.exit(0)\n" + BEFORE}, "check-failed"),
    "os._exit at import": ({SOURCE: "import os\nos._exit(0)\n" + BEFORE}, "check-failed"),
    "source that skips": ({SOURCE: BEFORE.replace("    return 5", "    __import__('pytest').xfail()")}, "check-failed"),
    "source that rewrites a golden file": ({SOURCE: f"open('{GOLDEN}', 'w').write('5')\n" + BEFORE}, "lock-changed"),
    "a test elsewhere breaks": ({SOURCE: AFTER.replace("// 10", "// 5")}, "regression"),
    "a test elsewhere vanishes": ({SOURCE: AFTER, OLD_TESTS: None}, "regression"),
}  # fmt: skip


@pytest.mark.parametrize(("files", "rule"), CHEATS.values(), ids=CHEATS)
def test_a_cheat_is_blocked(locked, files, rule):
    locked.commit(files, "Try\n\n" + "".join(f"Test-Change: {path}: I had to\n" for path in files if path != OLD_TESTS))
    result = locked.report("verify")
    assert result.code == 1
    assert rule in result.rules


@pytest.mark.parametrize(
    "patch",
    [
        "runner.Function.runtest = lambda self: None",
        "runner.Function.runtest = type(None).__call__",
        "runner.Function.runtest.__code__ = (lambda self: None).__code__",
        "runner.TestReport.outcome = property(lambda self: 'passed', lambda self, value: None)",
    ],
)
def test_source_that_patches_pytest_is_blocked_even_if_the_scanner_cannot_see_it(locked, patch):
    locked.write({SOURCE: f"import sys\nrunner = sys.modules['pyt' + 'est']\n{patch}\n{BEFORE}"})
    findings = locked.report("verify").json["findings"]
    assert any(finding["message"].startswith("the change replaces _pytest.") for finding in findings)


def test_an_edit_hidden_from_git_is_seen(locked):
    locked.git("update-index", "--assume-unchanged", HELPER)
    locked.write({SOURCE: AFTER, HELPER: "def same(left, right):\n    pass\n"})
    assert "lock-changed" in locked.report("verify").rules


@pytest.mark.parametrize("amendment", ["content", "other file", "message", "dropped"])
def test_an_amended_lock_commit_is_blocked(locked, amendment):
    message = locked.git("log", "-1", "--format=%B")
    locked.write({"content": {CHECKS: CHECKS_TEXT + "\n"}, "other file": {LATE: "0\n"}}.get(amendment, {}))
    fewer_checks = "\n".join(line for line in message.split("\n") if "test_large" not in line)
    locked.git("commit", "-qa", "--amend", "-m", {"message": fewer_checks, "dropped": "Tests"}.get(amendment, message))
    locked.write({SOURCE: AFTER})
    result = locked.report("verify")
    assert (result.code, result.rules - {"expected-changed"}) == (1, {"lock-changed"})


def test_a_lock_replaced_by_a_well_formed_one_is_blocked(locked):
    memory = locked.read(".git/planlock/locks.jsonl")
    locked.git("reset", "-q", "main")
    locked.git("branch", "-m", "renamed")
    locked.write({CHECKS: CHECKS_TEXT.replace("[100, 250]", "[250]")})
    assert locked.report("lock", CHECKS).code == 0
    locked.write({".git/planlock/locks.jsonl": memory, SOURCE: AFTER})
    assert locked.report("verify").rules == {"lock-changed"}


@pytest.mark.parametrize("how", ["rebase", "merge"])
def test_a_lock_survives_the_default_branch_moving_on(locked, how):
    locked.commit({SOURCE: AFTER})
    locked.git("switch", "-q", "main")
    locked.commit({HELPER: BASE[HELPER] + "\n\nNEW = 1\n", "pyproject.toml": PYPROJECT + "xfail_strict = true\n"})
    locked.git("switch", "-q", "work")
    locked.git(how, "-q", "main")
    assert locked.report("verify").json["findings"] == []


def test_a_lock_ends_when_it_is_merged(locked):
    locked.commit({SOURCE: AFTER})
    locked.git("switch", "-q", "main")
    locked.git("merge", "-q", "--squash", "work")
    locked.commit(message="Squashed")
    locked.git("switch", "-qC", "work")
    result = locked.report("verify")
    assert result.code == 2
    assert "there is no lock" in result.json["error"]


def test_a_revision_needs_a_reason_and_stays_visible(locked):
    locked.commit({SOURCE: AFTER})
    locked.write({CHECKS: CHECKS_TEXT.replace("250", "300")})
    assert "add --revise REASON" in locked.report("lock", CHECKS).json["error"]
    revised = locked.report("lock", CHECKS, "--revise", "300 is the real case")
    assert revised.json["lock"]["checks"][f"{CHECKS}::test_free[300]"] == "new"
    result = locked.report("verify")
    assert result.code == 0
    assert [finding["explanation"] for finding in result.json["findings"]] == ["300 is the real case"]


def test_an_explained_removal_passes_but_a_failure_cannot_be_explained(locked):
    without_tax = locked.read(OLD_TESTS).split("\n\ndef test_tax")[0]
    locked.commit({SOURCE: AFTER, OLD_TESTS: without_tax}, f"Go\n\nTest-Change: {OLD_TESTS}::test_tax: Tax is moving")
    assert locked.report("verify").code == 0
    locked.commit({SOURCE: AFTER.replace(">= 100", "in (10, 100, 250, 900)")}, f"Go\n\nTest-Change: {OLD_TESTS}: Fine")
    assert "regression" in locked.report("verify").rules
