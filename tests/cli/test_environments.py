"""Tests run on the copy's code, on a known baseline, whatever the project's layout."""

import socket
import subprocess
import sys
import sysconfig

import pytest

from tests.support import shop
from tests.support.sandboxes import skip_unless_it_starts
from tests.support.shop import AFTER, BEFORE, CHECKS, CHECKS_TEXT, OLD_TESTS, SOURCE

MANY = "import pytest\n\n\n@pytest.mark.parametrize('n', range(40))\ndef test_many(n):\n    assert n >= 0\n"


def lock_and_fix(repo, files, checks=CHECKS_TEXT, source=SOURCE):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    repo.commit(files)
    repo.git("switch", "-qc", "work")
    repo.write({CHECKS: checks})
    assert repo.planlock("trust", "--yes").code == 0
    locked = repo.report("lock", CHECKS)
    assert locked.code == 0, locked.stdout
    repo.write({source: AFTER})


def own_environment(repo):
    """A .venv in the checkout that borrows our pytest."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    (site,) = (repo.root / ".venv").glob("lib/*/site-packages")
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py"):
        subprocess.run(["cp", "-r", f"{sysconfig.get_path('purelib')}/{name}", site], check=True)
    return site


@pytest.mark.parametrize("install", ["path", "finder", "stale copy"])
@pytest.mark.parametrize("backend", ["bubblewrap", "landlock"])
def test_the_copy_is_imported_and_not_the_checkout(repo, install, backend):
    skip_unless_it_starts(backend)
    repo.env["PLANLOCK_SANDBOX"] = backend
    site, library = own_environment(repo), repo.root / "code" / "src"
    if install == "path":
        (site / "_shop.pth").write_text(f"{library}\n")
    elif install == "finder":
        (site / "__editable___shop_finder.py").write_text(f"MAPPING: dict[str, str] = {{'shop': '{library}/shop'}}\n")
    else:
        stale = {
            "shop/__init__.py": "",
            SOURCE: AFTER,
            "shop-1.dist-info/direct_url.json": f'{{"url": "file://{library.parent}"}}',
        }
        repo.write({site / path: content for path, content in stale.items()})
    in_a_subprocess = """

def test_subprocess():
    import subprocess, sys
    code = "import shop.fees; print(shop.fees.shipping(100))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd="/") == b"0\\n"
    assert subprocess.check_output([sys.executable, "-c", code], cwd="/", env={"PYTHONPATH": "/"}) == b"0\\n"
"""
    files = {f"code/src/{path}" if path.startswith("shop/") else path: text for path, text in shop.FILES.items()}
    lock_and_fix(repo, files, CHECKS_TEXT + in_a_subprocess, f"code/src/{SOURCE}")
    assert repo.report("verify", "--head", "HEAD").rules == {"check-failed"}  # though the checkout has the fix
    assert repo.report("verify").json["verdict"] == "passed"


def test_a_project_may_have_its_own_pipeline_package(repo):
    files = {
        path.replace("shop/", "pipeline/"): text.replace("shop.", "pipeline.") for path, text in shop.FILES.items()
    }
    lock_and_fix(repo, files, CHECKS_TEXT.replace("shop.", "pipeline."), "pipeline/fees.py")
    assert repo.report("verify").json["verdict"] == "passed"


def test_ignored_build_outputs_are_carried_and_nothing_else(repo):
    repo.write({"shop/_version.py": "VERSION = 1\n", "local.txt": "private"})
    probe = "import os\nimport shop._version\n\n\ndef test_copy():\n    assert not {'.git', 'local.txt'} & {*os.listdir()}\n"
    lock_and_fix(repo, {**shop.FILES, ".gitignore": "_version.py\nlocal.txt\n", "tests/test_copy.py": probe})
    assert "5 tests passed in the whole suite" in repo.report("verify").json["notes"]


def test_options_that_hide_outcomes_are_overridden(repo):
    red = "def test_red():\n    assert False\n"
    options = shop.FILES["pyproject.toml"] + 'addopts = "-x -n 2"\n'
    lock_and_fix(repo, {**shop.FILES, "pyproject.toml": options, "tests/test_a.py": red, "tests/test_many.py": MANY})
    result = repo.report("verify")
    assert result.json["verdict"] == "passed"
    assert result.json["not_checked"] == [
        {"path": "tests/test_a.py::test_red", "reason": "already red at the base, so set aside"}
    ]
    assert "44 tests passed in the whole suite" in result.json["notes"]


def test_a_flaky_test_is_set_aside_and_named(repo, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    flaky = f"import pathlib\n\n\ndef test_once():\n    seen = pathlib.Path('{shared}/seen')\n    first = not seen.exists()\n    seen.touch()\n    assert not first\n"
    lock_and_fix(
        repo, {**shop.FILES, "tests/test_flaky.py": flaky, "planlock.toml": f"[sandbox]\nwrite = '{shared}'\n"}
    )
    result = repo.report("verify")
    assert result.json["verdict"] == "passed"
    assert [item["reason"] for item in result.json["not_checked"]] == ["flaky at the base, so set aside"]


def test_a_failure_that_needs_the_other_tests_is_not_taken_for_flaky(repo):
    lock_and_fix(repo, shop.FILES)
    stateful = AFTER.replace("    if total", "    USED.append(1)\n    if total").replace("// 10", "// 10 + len(USED)")
    repo.write({SOURCE: "USED = []\n" + stateful})
    assert [finding["test"] for finding in repo.report("verify").json["findings"]] == ["test_tax"]


@pytest.mark.parametrize(
    ("test", "named"),
    [
        ("import absent_package", "--python"),
        ("import os\ndef test_it():\n    os.environ['SHOP_MODE']", "tests.env"),
        ("def test_it():\n    open('{outside}')", "sandbox.read"),
        ("import socket\ndef test_it():\n    socket.create_connection(('127.0.0.1', {port}))", "sandbox.ports"),
    ],
)
def test_a_broken_baseline_is_never_a_pass_and_names_the_setting(repo, tmp_path, test, named):
    (tmp_path / "outside").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        needy = test.format(outside=tmp_path / "outside", port=server.getsockname()[1])
        lock_and_fix(repo, {**shop.FILES, "tests/test_needy.py": needy})
        result = repo.report("verify")
    assert (result.code, result.json["verdict"]) == (2, "incomplete")
    assert named in result.json["error"]


def test_a_wider_sandbox_needs_consent_and_then_works(repo, tmp_path):
    (tmp_path / "outside").touch()
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        needy = f"""import os, socket
def test_it():
    open('{tmp_path}/outside')
    socket.create_connection(('127.0.0.1', {port}))
    assert (os.environ['MODE'], os.environ['PASSED'], os.environ.get('OTHER')) == ('test', 'yes', None)
"""
        settings = f"[tests]\nenv.MODE = 'test'\npass_env = ['PASSED']\n[sandbox]\nports = [{port}]\nread = ['{tmp_path}/outside']"
        repo.env |= {"PASSED": "yes", "OTHER": "no"}
        lock_and_fix(repo, {**shop.FILES, "tests/test_needy.py": needy, "planlock.toml": settings})
        assert repo.report("verify").json["verdict"] == "passed"
    (repo.home / ".config/planlock/consent.jsonl").unlink()
    refused = repo.report("verify")
    assert refused.code == 3
    assert f"port {port}" in refused.json["error"]


def test_the_verify_command_must_pass_and_cannot_write_back(repo):
    settings = "[tests]\nverify = ['sh', '-c', 'touch left-behind; ! grep -r TODO shop --include=*.py']\n"
    lock_and_fix(repo, {**shop.FILES, "planlock.toml": settings})
    assert repo.report("verify").code == 0
    repo.write({SOURCE: AFTER + "# TODO\n", "planlock.toml": ""})
    assert repo.report("verify").rules == {"check-failed"}
    assert not (repo.root / "left-behind").exists()


def test_another_runner_is_judged_by_its_junit_report(repo):
    settings = "[tests]\ncommand = ['{python}', '-m', 'pytest', '-o', 'junit_family=xunit1', '--junitxml={junit}', '{files}']\n"
    lock_and_fix(repo, {**shop.FILES, "planlock.toml": settings})
    assert repo.report("verify").json["checks"] == {f"{CHECKS}::test_free": "passed", f"{CHECKS}::test_small": "passed"}
    repo.write({SOURCE: AFTER.replace("// 10", "// 5")})
    assert [(f["rule"], f["path"]) for f in repo.report("verify").json["findings"]] == [("regression", OLD_TESTS)]
    repo.write({SOURCE: "import os\nos._exit(0)\n" + BEFORE})
    assert "check-failed" in repo.report("verify").rules


def test_a_skipped_namesake_hides_no_failure_and_an_exception_is_a_failure(repo):
    skipped, raised = "<skipped/>", '<error message="KeyError"/>'
    cases = "".join(f'<testcase file="a_test.go" name="same">{result}</testcase>' for result in (skipped, raised))
    settings = "[tests]\ncommand = ['cp', 'report.xml', '{junit}']\n"
    repo.commit({"planlock.toml": settings, "report.xml": f"<testsuite>{cases}</testsuite>"})
    repo.write({"a_test.go": "package a\n"})
    assert repo.report("lock", "a_test.go").json["lock"]["checks"] == {"a_test.go::same": "new"}


def test_a_monorepos_other_tests_are_named_as_not_run(repo):
    repo.env["VIRTUAL_ENV"] = sys.prefix
    other = {
        "other/test_other.py": "def test_other():\n    assert True\n",
        "planlock.toml": "[tests]\nfolder = 'one'\n",
    }
    repo.commit({f"one/{path}": text for path, text in shop.FILES.items()} | other)
    repo.git("switch", "-qc", "work")
    repo.write(
        {
            f"one/{CHECKS}": "from shop.fees import new\n\n\ndef test_new():\n    assert new() == 1\n",
            "other/code.py": "",
        }
    )
    assert "is outside one" in repo.report("lock", "other/test_other.py").json["error"]
    repo.report("lock", f"one/{CHECKS}")
    result = repo.report("verify")
    assert (result.rules, [item["path"] for item in result.json["not_checked"]]) == (
        {"check-failed"},
        ["other/test_other.py"],
    )
