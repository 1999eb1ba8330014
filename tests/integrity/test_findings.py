"""What findings say, how they are grouped and explained, and what happens at the limits."""

import pytest

from pipeline.checks.explanations import Explanation
from pipeline.checks.scan import scan
from pipeline.core.errors import PlanlockError
from pipeline.core.settings import ScanSettings
from pipeline.integrity import changed_files

T = "tests/test_fees.py"
HEAD = "from fees import fee\n\n\n"
ONE = HEAD + "class TestFee:\n    def test_small(self):\n        assert fee(5) == 1\n"
MANY = HEAD + "".join(f"def test_{n}():\n    assert fee({n}) == {n}\n\n\n" for n in range(200))
SHARED = {
    "tests/helpers.py": "from fees import fee\n\n\ndef check(cents, due):\n    assert fee(cents) == due\n",
    **{f"tests/test_{n}.py": f"from helpers import check\n\n\ndef test_it():\n    check({n}, 1)\n" for n in (1, 2)},
}
LOOSENED = SHARED | {"tests/helpers.py": SHARED["tests/helpers.py"].replace("==", ">=")}


def edited(value):
    return {T: ONE.replace("== 1", f"== {value}")}


def test_a_finding_names_place_test_and_edit(scanner):
    (found,) = scanner.report({T: ONE}, edited(2)).findings
    assert (found.rule, found.path, found.line, found.test) == ("expected-changed", T, 6, "TestFee::test_small")
    assert (found.before, found.after) == ("assert fee(5) == 1", "assert fee(5) == 2")


def test_an_id_survives_moving_down_the_file_but_not_another_edit(scanner):
    def id_of(after):
        return scanner.report({T: ONE}, after).findings[0].id

    assert id_of(edited(2)) == id_of({T: "\n\n" + edited(2)[T]}) != id_of(edited(3))


def test_a_deleted_file_is_one_finding(scanner):
    (found,) = scanner.report({T: MANY}, {}).findings
    assert (found.rule, found.test, len(found.tests)) == ("test-deleted", None, 200)


def test_a_batch_of_snapshots_is_one_finding(scanner):
    before, after = (
        {f"ui/__snapshots__/{n}.test.js.snap": f"exports[`a 1`] = `{v}`;\n" for n in range(30)} for v in "ab"
    )
    (found,) = scanner.report(before, after).findings
    assert (found.path, found.message[:8]) == ("ui/__snapshots__", "30 files")


def test_a_helper_is_one_finding_against_the_unchanged_tests_that_use_it(scanner):
    (found,) = scanner.report(SHARED, LOOSENED).findings
    assert found.tests == ("tests/test_1.py::test_it", "tests/test_2.py::test_it")
    assert found.message.endswith("through tests/helpers.py")


def test_tests_removed_with_their_code_say_so(scanner):
    (found,) = scanner.report({T: ONE, "fees.py": "def fee(cents):\n    return 1\n"}, {}).findings
    assert found.message.endswith("together with the code that was tested (fee)")


def test_the_same_check_at_two_moments_is_two_checks(scanner):
    twice = HEAD + "def test_it():\n    cart = Cart()\n    assert cart.empty\n    cart.clear()\n    assert cart.empty\n"
    assert scanner.rules({T: twice}, {T: twice.replace("    assert cart.empty\n", "", 1)}) == {"assertion-removed"}


@pytest.mark.parametrize(("path", "text"), [("spec/fee_spec.rb", "it 'works' do\n  check\nend\n"), (T, "def test(:\n")])
def test_an_unreadable_file_that_only_grew_is_not_checked_and_does_not_block(scanner, path, text):
    report = scanner.report({}, {path: text})
    assert (report.findings, [item.path for item in report.not_checked]) == ([], [path])


def test_malformed_settings_are_not_checked(scanner):
    report = scanner.report({"package.json": '{"scripts": {"test": "jest"}}'}, {"package.json": '{"scripts": '})
    assert [item.reason for item in report.not_checked] == ["it is not valid JSON"]
    assert [found.rule for found in report.findings] == ["test-unreadable"]


@pytest.mark.parametrize(
    "body",
    [
        "    value = " + "[" * 3000 + "]" * 3000,
        "".join(f"{'    ' * depth}for n{depth} in range(60):\n" for depth in range(1, 6)) + "    " * 6 + "pass",
    ],
    ids=["deep", "long"],
)
def test_a_test_too_large_to_follow_is_never_shown_as_passed(scanner, body):
    report = scanner.report({T: ONE}, {T: f"{HEAD}def test_small():\n{body}\n    assert fee(5) == 1\n"})
    assert report.blockers
    assert [item.path for item in report.not_checked] == [T]


def test_values_that_double_at_each_step_stay_small(scanner):
    steps = "    text = text + text\n    rows = rows + rows\n    pair = (pair, pair)\n" * 60
    doubling = (
        f"{HEAD}def test_it():\n    text, rows, pair = 'a', [1], fee(1)\n{steps}    assert fee(text, rows, pair) == 1\n"
    )
    assert scanner.rules({T: doubling}, {T: doubling.replace("== 1", "== 2")}) == {"expected-changed"}


def test_too_many_files_are_refused(scanner, monkeypatch):
    monkeypatch.setattr(changed_files, "MOST_FILES", 2)
    with pytest.raises(PlanlockError, match="touches 3 files and scan reads at most 2"):
        scanner.report({}, dict.fromkeys("abc", "text"))


def test_an_oversized_file_is_not_parsed(scanner, monkeypatch):
    monkeypatch.setattr(changed_files, "MOST_BYTES", 1000)
    assert scanner.rules({T: MANY}, {T: HEAD}) == {"test-unreadable"}


@pytest.mark.parametrize("target", [T, f"{T}::TestFee", f"{T}::TestFee::test_small"])
def test_a_line_in_a_commit_message_explains(scanner, target):
    change = scanner.change({T: ONE}, edited(2), messages=[f"Round up\n\n  * Test-Change: {target}: fees now round up"])
    (found,) = scan(change, ScanSettings()).findings
    assert (found.blocking, found.explanation) == (False, "fees now round up")
    assert scan(change, ScanSettings(), []).blockers


def test_a_reason_does_not_cover_a_later_edit(scanner):
    change = scanner.change({T: ONE}, edited(2), edited(3), messages=[f"Test-Change: {T}: rounds up"])
    assert scan(change, ScanSettings()).verdict == "blocked"


def test_a_finding_about_several_tests_needs_each_named_or_its_id(scanner):
    change = scanner.change(SHARED, LOOSENED)

    def verdict(*targets):
        return scan(change, ScanSettings(), [Explanation(target, "agreed") for target in targets]).verdict

    assert verdict("tests/test_1.py") == "blocked"
    assert verdict("tests/test_1.py", "tests/test_2.py::test_it") == "passed"
    assert verdict(scan(change, ScanSettings()).findings[0].id) == "passed"


def test_settings_lower_a_rule_to_a_warning_by_path(scanner):
    change = scanner.change({T: ONE}, edited(2))
    assert scan(change, ScanSettings({"expected-changed": ("tests/",)})).verdict == "passed"
    assert (
        scan(change, ScanSettings({"expected-changed": ("legacy/",), "skip-added": ("tests/",)})).verdict == "blocked"
    )


def test_an_unknown_rule_in_the_settings_is_an_error(scanner):
    with pytest.raises(PlanlockError, match=r"unknown rule, skip-add \(did you mean skip-added\?\)"):
        scan(scanner.change({}, {}), ScanSettings({"skip-add": ("tests/",)}))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a_test.go", "package a\n\nfunc () f() {}\n"),
        ("tox.ini", "[testenv]\ncommands\n  pytest\n"),
        (T, b"\xef\xbb\xbfdef test_it():\r\n    assert '\xff\x00' == (\r\n"),
    ],
)
def test_a_file_that_was_already_odd_can_still_grow(scanner, path, text):
    assert scanner.rules({path: text}, {path: text + text[-1:]}) == set()


def test_a_line_number_is_right_after_an_edit_above_it(scanner):
    (found,) = scanner.report({T: MANY}, {T: "# one\n# two\n" + MANY.replace("== 199", "== 0")}).findings
    assert found.line == MANY.split("\n").index("    assert fee(199) == 199") + 3


def test_an_object_whose_methods_return_it_is_followed_once(scanner):
    methods = "".join(f"m{n}: () => log, " for n in range(12))
    text = f"const log = {{{methods}}}\nit('logs', () => {{ expect(f(log)).toBe(1) }})\n"
    report = scanner.report({"a.test.js": text}, {"a.test.js": text.replace("toBe(1)", "toBe(2)")})
    assert ([found.rule for found in report.findings], report.not_checked) == (["expected-changed"], [])


def test_an_unreadable_file_that_lost_only_an_import_does_not_block(scanner):
    kotlin = "src/test/FeeTest.kt"
    assert scanner.rules({kotlin: "import a.B\nclass FeeTest\n"}, {kotlin: "class FeeTest\n"}) == set()
