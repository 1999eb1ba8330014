import json
import subprocess

import pytest

from tests.support.sandboxes import skip_unless_it_starts
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, OLD_TESTS, SOURCE
from tests.support.vendor import answer

LOOSE = CHECKS_TEXT.replace("    assert shipping(100) == 0\n", "") + "\n\ndef test_idle():\n    shipping(500)\n"
EDGE = "from shop.fees import shipping\n\n\ndef test_edge():\n    assert shipping(100) == 0\n"


@pytest.fixture
def change(project):
    project.write({SOURCE: AFTER, CHECKS: LOOSE})
    return project


def escaped(result):
    return sorted(m["after"] for m in result.json["mutants"] if m["outcome"] in ("survived", "not-covered"))


def files_of(repo):
    return {path: path.is_file() and path.read_bytes() for path in repo.root.rglob("*")}


def test_survivors_are_grouped_by_line_with_the_tests_that_let_them_through(change):
    before = files_of(change)
    result = change.planlock("mutate")
    assert (result.code, files_of(change)) == (1, before)
    assert result.stdout == f"""error[mutant-survived] shop/fees.py:2  the tests still pass with 2 edits
  - if total >= 100:
  + if total > 100:
  | also: if total >= 101:
  | ran it and passed: {OLD_TESTS}::test_shipping, {CHECKS}::test_free, {CHECKS}::test_small and 1 more
  fix: add a test that fails on it

new or changed tests that killed nothing: {CHECKS}::test_idle
mutants: 4 killed, 2 survived
blocked: 1 blocking finding
"""  # fmt: skip
    patch = change.report("mutate").json["mutants"][0]["patch"]
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=change.root, check=True)
    assert "total > 100" in change.read(SOURCE)


def test_only_what_an_edit_can_affect_runs_again(change):
    def notes():
        result = change.report("mutate")
        return escaped(result), " ".join(result.json["notes"])

    survivors, _ = notes()
    assert "nothing has changed since the last pass" in notes()[1]
    change.write({"README.md": "Shipping."})
    again, said = notes()
    assert (again, "6 verdicts of the last pass still stood" in said) == (survivors, True)
    change.write({"tests/test_other.py": "def test_other():\n    assert 1 + 1 == 2\n"})
    again, said = notes()
    assert (again, "4 verdicts" in said) == (survivors, True)
    change.write({SOURCE: AFTER.replace("total // 10", "total // 10  # rounded down")})
    assert "4 verdicts" in notes()[1]
    change.write({"tests/test_edge.py": EDGE})
    assert notes()[0] == ["return total / 10  # rounded down"]
    change.write({CHECKS: None, "tests/test_edge.py": None})
    assert "return 1" in notes()[0]


def test_a_change_that_only_weakens_tests_mutates_what_they_ran(project):
    project.write({OLD_TESTS: project.read(OLD_TESTS).replace("tax(50) == 5", "tax(50)")})
    result = project.report("mutate")
    assert {mutant["before"] for mutant in result.json["mutants"]} == {"return total // 10"}
    assert escaped(result) == ["return total / 10", "return total // 11"]


def test_paths_mutate_whole_files(project):
    assert {m["line"] for m in project.report("mutate", "shop").json["mutants"]} == {2, 6}
    assert "does not exist" in project.report("mutate", "absent.py").json["error"]


def test_what_is_not_mutated_is_named(project):
    project.write({"app.ts": "let a = 1;\n", "broken.py": "def f(:\n", "quiet.py": "A = 1  # pragma: no mutate\n"})
    result = project.report("mutate")
    assert sorted(item["path"] for item in result.json["not_checked"]) == ["app.ts", "broken.py", "quiet.py:1"]


def test_a_broken_suite_is_never_a_pass(change):
    change.write({"tests/test_broken.py": "import absent\n"})
    result = change.report("mutate")
    assert (result.code, result.json["mutants"]) == (2, [])
    assert "tests/test_broken.py cannot be collected" in result.json["error"]


def test_the_budget_ends_early_and_names_what_was_not_run(change):
    change.write({"tests/test_slow.py": "import time\n\n\ndef test_slow():\n    time.sleep(600)\n"})
    result = change.report("mutate", "--budget", "5s")
    assert (result.code, escaped(result)) == (2, [])
    assert "not judged in time, on lines 2" in result.json["not_checked"][0]["reason"]


def test_shards_merge_into_the_whole_and_a_missing_one_is_incomplete(change, tmp_path):
    files = [tmp_path / f"{index}.json" for index in (1, 2)]
    for index, file in enumerate(files, 1):
        file.write_text(change.report("mutate", "--shard", f"{index}/2").stdout)
    merged, whole = change.report("mutate", "--merge", *files).json, change.report("mutate").json
    for key in ("verdict", "findings", "not_checked", "idle_tests"):
        assert merged[key] == whole[key]
    assert [m["patch"] for m in merged["mutants"]] == [m["patch"] for m in whole["mutants"]]
    partial = change.report("mutate", "--merge", files[1], tmp_path / "lost.json")
    assert (partial.code, "shard 1/2" in partial.json["error"]) == (2, True)
    files[0].write_text(json.dumps({**json.loads(files[0].read_text()), "change": "other"}))
    assert "another change" in change.report("mutate", "--merge", *files).json["error"]


def test_strengthen_keeps_only_tests_that_kill(change, vendor):
    change.write({SOURCE: AFTER.replace("return 0", "return 0 * 1")})
    extras = "\n\ndef test_red():\n    assert shipping(100) == 5\n\n\nclass TestIdle:\n    def test_it(self):\n        assert shipping(1) == 5\n"

    def rule_the_rest_equivalent(asked):
        assert "test_red fails on the code" in asked.prompt
        names = [part.split('"')[0] for part in asked.prompt.split('<mutant id="')[1:]]
        return answer(test_files=[], equivalent=[{"mutant": name, "reason": "Zero times anything."} for name in names])

    first = answer(test_files=[{"path": "tests/test_edge.py", "content": EDGE + extras}], equivalent=[])
    vendor.script["strengthen"] = [first, rule_the_rest_equivalent]
    result = change.report("mutate", "--strengthen")
    assert (result.code, escaped(result)) == (0, ["return 0 * 2", "return 0 / 1"])
    assert [f["explanation"] for f in result.json["findings"]] == ["equivalent, says the model: Zero times anything."]
    assert not (change.root / "tests/test_edge.py").exists()
    change.git("apply", result.json["tests_patch"])
    assert [line for line in change.read("tests/test_edge.py").splitlines() if "def " in line] == ["def test_edge():"]
    assert escaped(change.report("mutate")) == ["return 0 * 2", "return 0 / 1"]


def test_the_same_verdicts_under_landlock(change):
    skip_unless_it_starts("landlock")
    assert escaped(change.report("mutate", env={"PLANLOCK_SANDBOX": "landlock"})) == [
        "if total > 100:",
        "if total >= 101:",
    ]
