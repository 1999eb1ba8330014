"""Explanations and approvals: whose word counts, and for what."""

import pytest

from pipeline.bot.directives import directives_in
from tests.support.pulls import HARMLESS, NO_MUTATION, WEAKENED
from tests.support.shop import FILES, OLD_TESTS, policy

NO_RUNNER = ("--python", "/nowhere")  # what is tested here needs no test to run
WEAKER = {OLD_TESTS: FILES[OLD_TESTS].replace("tax(50) == 5", "tax(50) is not None")}


def test_a_writers_comment_explains_without_a_rerun_and_covers_no_later_edit(pull):
    pull.open(WEAKENED)
    pull.forge.description = f"<!-- For example\r\nTest-Change: {OLD_TESTS}: why\r\n-->"
    pull.check()
    line = f"`Test-Change: {OLD_TESTS}::test_tax: Tax is regional now.`\r\n"
    assert pull.check_after_comment(line, "stranger").code == 1
    assert "does not count" in pull.forge.summary
    (finding,) = pull.check_after_comment(line, "maintainer").json["findings"]
    assert (finding["explanation"], pull.forge.status) == ("Tax is regional now. (maintainer)", "success")
    assert finding["message"].endswith("[still passes]")
    assert "**Settled:**" in pull.forge.inline[0]["body"]
    pull.push(WEAKER)
    assert pull.check(*NO_RUNNER).code == 1


def test_a_path_in_the_description_may_come_before_the_change(pull):
    pull.forge.description = f"Test-Change: {OLD_TESTS}: Regional."
    pull.open()
    assert "names nothing" in pull.check().json["notes"][0]
    pull.push(WEAKENED)
    assert pull.check(*NO_RUNNER).code == 0


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("**Test-Change:** `0123456789`: Why not.", ("Test-Change", "0123456789", "Why not.")),
        ("- test-change: 0123456789 why", ("Test-Change", "0123456789", "why")),
        ("```\r\nTest-Change: a.py::b: c: d\r\n```", ("Test-Change", "a.py::b", "c: d")),
        (f"LGTM. Planlock-Approve: `{'A' * 40}`.", ("Planlock-Approve", "a" * 40, "")),
        (f"```\nPlanlock-Approve: {'a' * 40}\n```", ("Planlock-Approve", "a" * 40, "")),
        (f"Do not post this yet:\n```\nPlanlock-Approve: {'a' * 40}\n```", None),
        (f"Please write Planlock-Approve: {'a' * 40}", None),
        (f"> Fine. Planlock-Approve: {'a' * 40}", None),
        ("Test-Change: 0123456789: <your reason>", None),
        ("Planlock-Dismiss: 0123456789", None),
    ],
)
def test_lines_count_as_people_type_them_and_examples_do_not(typed, meant):
    assert [line[:3] for line in directives_in(typed) if not line.fault] == [meant] * bool(meant)


def test_a_protected_file_needs_another_writers_approval_of_this_head(pull):
    settings = f"protected = ['deploy/']\n[tests]\nverify = './check.sh'\n{NO_MUTATION}"
    changed = ["deploy/x", "check.sh", "planlock.toml", "prompts/planlock/plan.md", ".github/workflows/mine.yml"]
    pull.open(dict.fromkeys(changed, "# planlock") | {".github/workflows/other.yml": ""}, settings, {"check.sh": ""})
    forge = pull.forge
    forge.writers.add("helper[bot]")
    for login in ("author", "stranger", "helper[bot]"):
        forge.approve(login)
    assert {finding["path"] for finding in pull.check().json["findings"] if finding["blocking"]} == set(changed)
    forge.approve("maintainer")
    assert pull.check(event="pull_request_review").code == 0
    pull.push(HARMLESS)
    assert pull.check().rules == {"protected-path"}
    forge.approve("maintainer")
    forge.approve("maintainer", "CHANGES_REQUESTED")
    assert pull.check().code == 1


def test_a_sole_maintainer_approves_as_a_named_owner_but_is_no_second_person(pull):
    pull.open(
        WEAKENED | {".gitmodules": ""},
        f"second_approval = true\n{NO_MUTATION}owners = ['@Author']\n",
        message=f"Loosen\n\nTest-Change: {OLD_TESTS}: Regional.",
    )
    forge = pull.forge
    edited = forge.say("Looks fine.", "maintainer")
    forge.edit("issues", edited["id"], f"Planlock-Approve: {forge.head}")
    assert pull.check(*NO_RUNNER).rules == {"protected-path", "assertion-weakened"}
    assert pull.check_after_comment(f"Planlock-Approve: {forge.head}", "author").rules == {"assertion-weakened"}
    assert pull.check_after_comment(f"Planlock-Approve: {forge.head}", "maintainer").code == 0


def test_gitlab_counts_only_an_approval_that_came_after_the_push(merge_request):
    merge_request.open({".gitmodules": ""})
    merge_request.forge.approve("maintainer")
    assert merge_request.check().code == 0
    merge_request.push({".gitmodules": "# more"})
    assert merge_request.check().rules == {"protected-path"}


def test_a_policy_change_is_put_in_words_and_a_broken_one_cannot_be_approved(pull):
    before = policy("http://127.0.0.1:1")
    pull.open({"policy/vendors.yaml": before.replace('".env*", ', "")}, base={"policy/vendors.yaml": before})
    assert pull.check().rules == {"protected-path", "policy-widened"}
    assert ".env*" in pull.forge.summary
    pull.push({"policy/vendors.yaml": before.replace("allow", "alow"), "planlock.toml": "[ci]\nx = 1\n"})
    pull.forge.approve("maintainer")
    assert pull.check().rules == {"policy", "check-failed"}


def test_a_secret_blocks_and_is_never_quoted(pull):
    secret = "sk-ant-" + "a1B2c3D4e5" * 4
    pull.open({OLD_TESTS: FILES[OLD_TESTS].replace("tax(50) == 5", f"tax(50) == len('{secret}')")})
    pull.forge.description = f"Test-Change: {OLD_TESTS}: A path explains no secret."
    job = pull.job()
    result = job.report("ci")
    assert result.rules == {"secret-added"}
    written = [file.read_text() for file in (job.folder / "planlock-ci").rglob("*.*")]
    assert secret not in repr([pull.forge.requests, result, written])
    pull.push({OLD_TESTS: FILES[OLD_TESTS]})
    assert pull.check().rules == {"secret-added"}  # a merge would still carry it


def test_report_only_blocks_nothing_and_says_so(pull):
    pull.open(WEAKENED, f"{NO_MUTATION}report_only = true\n")
    assert (pull.check(*NO_RUNNER).code, pull.forge.status) == (0, "success")
    assert "would be blocked" in pull.forge.summary
    pull.push({OLD_TESTS: FILES[OLD_TESTS]})
    assert (pull.check("post").code, pull.forge.status, "would be incomplete" in pull.forge.summary) == (
        0,
        "success",
        True,
    )
