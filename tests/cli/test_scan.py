"""`planlock scan` through the real command."""

import subprocess
import sys

import pytest

FEES = "def fee(cents):\n    return cents // 100\n"
TESTS = (
    "from fees import fee\n\n\ndef test_rounding():\n    assert fee(1005) == 10\n\n\n"
    "def test_nothing():\n    assert fee(0) == 0\n"
)
BROKEN = FEES.replace("cents //", "(cents + 99) //")
TEST_FILE = "tests/test_fees.py"


@pytest.fixture
def project(repo):
    repo.commit({"fees.py": FEES, TEST_FILE: TESTS, "pytest.ini": "[pytest]\npythonpath = .\n"})
    repo.git("switch", "-qc", "work")
    return repo


def test_a_finding_shows_place_edit_and_fix(project):
    project.write({"fees.py": BROKEN, TEST_FILE: TESTS.replace("== 10", "== 11")})
    result = project.planlock("scan")
    assert result.code == 1
    assert result.stdout.splitlines()[:4] == [
        "error[expected-changed] tests/test_fees.py:5  test_rounding expects something else of fee(1005)",
        "  - assert fee(1005) == 10",
        "  + assert fee(1005) == 11",
        "  fix: restore the old value and fix the code, or give the reason in a commit message: "
        "Test-Change: tests/test_fees.py::test_rounding: <reason>",
    ]


def test_staged_leaves_out_the_working_tree(project):
    project.write({TEST_FILE: None})
    assert project.report("scan", "--staged").code == 0
    project.git("add", "-A")
    assert project.report("scan", "--staged").rules == {"test-deleted"}


def test_attributes_and_unusual_names_hide_nothing_even_in_a_bare_repository(project, tmp_path):
    name = "tests/test_geb\u00fchren \u00e4.py"
    base = project.commit({name: TESTS.replace("1005", "1006"), ".gitattributes": "*.py -diff\n"})
    project.commit({name: TESTS.replace("1005", "1006").replace("== 10", "> 0")})
    project.git("clone", "-q", "--bare", ".", str(tmp_path / "bare"))
    project.root = tmp_path / "bare"
    (finding,) = project.report("scan", "--base", base, "--head", "work").json["findings"]
    assert (finding["rule"], finding["path"]) == ("assertion-weakened", name)


def test_a_plain_scan_loads_no_heavy_library(project):
    project.write({TEST_FILE: TESTS.replace("== 10", "== 11")})
    command = [sys.executable, "-P", "-X", "importtime", "-m", "pipeline", "scan"]
    done = subprocess.run(command, cwd=project.root, env=project.env, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "tree_sitter" in loaded
    assert loaded.isdisjoint({"pydantic", "git", "anthropic", "openai", "rich", "tree_sitter_java"})


def test_prove_ranks_a_hidden_failure_above_a_harmless_edit(project):
    weakened = TESTS.replace("fee(0) == 0", "fee(0) >= 0").replace("def test_rounding", "def test_z_rounding")
    project.write({"fees.py": BROKEN, TEST_FILE: weakened.replace("== 10", "== 11")})
    plain = project.report("scan").json["findings"]
    result = project.report("scan", "--prove", "--python", sys.executable)
    first, second = result.json["findings"]
    assert (first["test"], first["proof"]) == ("test_rounding", "hides a failure")
    assert "assert 11 == 10" in first["evidence"]
    assert (second["test"], second["proof"], second["blocking"]) == ("test_nothing", "still passes", True)
    assert {first["id"], second["id"]} == {finding["id"] for finding in plain}


def test_prove_restores_data_and_tells_an_old_failure_from_a_new_one(project):
    golden = "from fees import fee\n\n\ndef test_text():\n    assert str(fee(150)) == open('tests/fee.golden').read()\n"
    red = "def test_red():\n    assert int('1') == 2\n"
    base = project.commit({"tests/test_text.py": golden, "tests/fee.golden": "1", "tests/test_red.py": red})
    project.write({"fees.py": BROKEN, "tests/fee.golden": "2", "tests/test_red.py": None})
    findings = project.report("scan", "--base", base, "--prove", "--python", sys.executable).json["findings"]
    assert [(finding["path"], finding["proof"]) for finding in findings] == [
        ("tests/fee.golden", "hides a failure"),
        ("tests/test_red.py", "failed before too"),
    ]


@pytest.mark.parametrize(
    "options", ["'-o', 'junit_family=xunit1', '{files}'", "'{files}'", "'tests'"], ids=["files", "classes", "all"]
)
def test_prove_finds_each_test_in_another_runners_report(project, options):
    twice = "\n\ndef test_nothing_twice():\n    assert fee(1) == 0\n"  # fails on the new code, under a similar name
    settings = f"[tests]\ncommand = ['{{python}}', '-m', 'pytest', '--junitxml={{junit}}', {options}]\n"
    project.git("switch", "-q", "-")
    project.commit({"planlock.toml": settings, TEST_FILE: TESTS + twice})
    project.git("switch", "-qc", "later")
    weakened = TESTS.replace("fee(0) == 0", "fee(0) >= 0").replace("== 10", "== 11")
    project.write({"fees.py": BROKEN, TEST_FILE: weakened + twice})
    report = project.report("scan", "--prove", "--python", sys.executable).json
    assert [(finding["test"], finding["proof"]) for finding in report["findings"]] == [
        ("test_rounding", "hides a failure"),
        ("test_nothing", "still passes"),
    ]
    assert report["not_checked"] == []
