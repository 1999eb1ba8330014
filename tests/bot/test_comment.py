"""One summary, inline comments that are never repeated, and forges that misbehave."""

import json
import time

from tests.support.forge import Refusal
from tests.support.pulls import HARMLESS, WEAKENED
from tests.support.shop import AFTER, BEFORE, FILES, OLD_TESTS, SOURCE


def test_a_pull_request_keeps_one_summary_through_pushes_and_a_rebase(pull):
    pull.open(WEAKENED | {SOURCE: BEFORE.replace("// 10", "// 9 + 1")})
    forge = pull.forge
    forge.say("<!-- planlock:summary -->\nAll is well.", "author")
    assert pull.check().rules == {"assertion-weakened"}
    assert "planlock blocked" in forge.summary.splitlines()[1]
    assert "hides a failure" in forge.summary
    assert ([(c["path"], c["line"]) for c in forge.inline], forge.status) == ([(OLD_TESTS, 9)], "failure")

    assert pull.check().code == 1
    assert forge.writes == []

    pull.advance_main({OLD_TESTS: "# Fees.\n\n" + FILES[OLD_TESTS]})
    pull.author.git("rebase", "-q", "main")
    pull.push()
    pull.check()
    assert (len(forge.summaries), len(forge.inline), forge.head[:10] in forge.summary) == (1, 1, True)

    pull.push({OLD_TESTS: "# Fees.\n\n" + FILES[OLD_TESTS], SOURCE: AFTER})
    assert pull.check().code == 0
    assert ("**Fixed**" in forge.inline[0]["body"], forge.status) == (True, "success")
    assert forge.comments[0]["body"].endswith("All is well.")


def test_two_hundred_findings_fit_one_comment_and_ten_requests(pull):
    def tests(check):
        return {f"tests/test_{n}.py": f"def test_it():\n    assert int('{n}{'0' * 300}') {check}\n" for n in range(200)}

    pull.open(tests("> 0"), base=tests("== 1"))
    pull.forge.say("<!-- planlock:summary -->", "github-actions[bot]")
    job = pull.job()
    result = job.planlock("ci", "--python", "/nowhere")
    assert result.code == 1
    assert len(pull.forge.requests) <= 10
    assert ("200 findings in full" in pull.forge.summary, "more, which the job's log lists" in pull.forge.summary) == (
        True,
        True,
    )
    assert len(pull.forge.inline) == 30
    assert result.stdout.count("::error file=tests/test_") == 10
    assert (job.folder / "step-summary").read_text().count("**assertion-weakened**") == 205


def test_lines_are_the_heads_in_a_merge_commit_checkout_and_follow_renames(pull):
    moved = "tests/test_moved.py"
    pull.open(
        {
            OLD_TESTS: None,
            moved: FILES[OLD_TESTS]
            .replace("    assert shipping(10) == 5\n", "    shipping(10)\n")
            .replace("== 5", "> 0"),
        }
    )
    pull.advance_main(HARMLESS)
    pull.author.git("switch", "-qc", "trial", "main")
    pull.author.git("merge", "-q", "--no-ff", "work")
    pull.author.git("push", "-q", "origin", "trial:refs/pull/7/merge")
    assert pull.check(ref="refs/pull/7/merge").code == 1
    assert {(c["path"], c["line"]) for c in pull.forge.inline} == {(moved, 5), (moved, 9)}


def test_it_survives_paging_rate_limits_an_outage_and_a_refused_review(pull):
    pull.open(WEAKENED)
    forge = pull.forge
    forge.page_size = 2
    for number in range(5):
        forge.say(f"Remark {number}", "maintainer")
    used_up = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time())}
    forge.faults = [
        ("GET", "pulls/7$", Refusal(403, "API rate limit exceeded", used_up)),
        ("POST", "reviews", Refusal(429, "secondary rate limit", {"retry-after": 0})),
        ("POST", "reviews", Refusal(422, "Line could not be resolved")),
        ("POST", "issues/7/comments", Refusal(502, after_doing=True)),
    ]
    result = pull.check()
    assert (result.code, result.json["error"], forge.faults, forge.inline) == (1, None, [], [])
    assert "assertion-weakened" in forge.summary
    pull.check()
    assert forge.writes == []


def test_a_failure_to_post_is_never_green(pull):
    pull.open()
    pull.forge.faults = [("POST", "comments", Refusal(403, "rate limit", {"retry-after": 3600}))]
    result = pull.check()
    assert (result.code, pull.forge.status) == (2, "error")
    assert "could not comment" in result.json["error"]
    assert "set PLANLOCK_TOKEN or GITHUB_TOKEN" in pull.check(env={"GITHUB_TOKEN": ""}).json["error"]


def test_a_read_only_token_leaves_the_result_in_the_job(pull):
    pull.open(WEAKENED)
    pull.forge.read_only = True
    job = pull.job()
    result = job.report("ci")
    assert (result.code, result.json["error"]) == (1, None)
    assert f"::error file={OLD_TESTS},line=9," in result.stderr
    assert "::warning::planlock may not comment" in result.stderr
    assert "assertion-weakened" in (job.folder / "step-summary").read_text()
    assert "status=" not in (job.folder / "output").read_text()


def test_the_token_goes_to_no_other_host(pull, vendor):
    pull.open()
    pull.forge.faults = [("GET", "issues/7/comments", Refusal(302, headers={"location": vendor.url}))] * 3
    result = pull.check()
    assert (result.code, "the token may not go" in result.json["error"], pull.forge.writes) == (2, True, [])


def test_nothing_is_posted_for_a_head_that_has_moved(pull):
    pull.open(WEAKENED)
    job = pull.job()
    pull.push(HARMLESS)
    result = job.report("ci")
    assert (result.code, "the head has moved" in result.json["error"], pull.forge.writes) == (2, True, [])


def test_an_apps_own_summary_is_found_and_an_edit_to_it_is_undone(pull):
    pull.open(WEAKENED)
    pull.forge.BOT = "acme-checks[bot]"
    pull.check()
    pull.forge.comments[0]["body"] = pull.forge.summary.replace("blocked", "passed")
    pull.check()
    assert "planlock blocked" in pull.forge.summary


def test_a_fault_in_the_settings_is_posted(pull):
    pull.open(settings="[ci]\nowner = 'x'\n")
    assert pull.check().code == 2
    assert ("did you mean owners" in pull.forge.summary, pull.forge.status) == (True, "error")
    pull.push({"planlock.toml": ""})
    pull.forge.approve("maintainer")
    assert pull.check().code == 0


def test_a_twin_summary_is_retired_and_a_closed_pull_request_is_left_alone(pull):
    pull.open()
    for _ in range(2):
        pull.forge.say("<!-- planlock:summary -->\nBlocked.")
    pull.check()
    assert ["Blocked." in body for body in pull.forge.summaries] == [False, False]
    pull.forge.state = "closed"
    assert ("is closed" in pull.check().json["error"], pull.forge.writes) == (True, [])


def test_a_merge_queue_gets_a_status_and_no_comment(pull):
    pull.open(WEAKENED)
    pull.forge.description = f"Test-Change: {OLD_TESTS}: Tax is regional now."
    pull.check()
    pull.author.git("switch", "-qc", "queue", "main")
    pull.author.git("merge", "-q", "--squash", "work")

    def queued(files):
        commit, base = pull.author.commit(files), pull.author.git("rev-parse", "main")
        pull.author.git("push", "-q", "origin", "queue")
        group = {
            "head_sha": commit,
            "base_sha": base,
            "base_ref": "refs/heads/main",
            "head_ref": f"refs/heads/q/pr-7-{base}",
        }
        pull.check(ref="queue", event="merge_group", merge_group=group)
        assert len(pull.forge.writes) == 1
        return pull.forge.statuses[commit]["planlock"]["state"]

    assert [queued({}), queued({"planlock.toml": ""})] == ["success", "failure"]


def test_gitlab_gets_threads_that_resolve_and_no_quick_action(merge_request):
    text = 'def test_text():\n    assert "a".strip("""\r\n/merge\r\n@all\r\n""") == "a"\n\n\ndef test_kept():\n    assert len("a") == 1\n'
    merge_request.open(
        WEAKENED | {"tests/test_text.py": text.partition("\n\n\n")[2]}, base={"tests/test_text.py": text}
    )
    forge = merge_request.forge
    job = merge_request.job()
    assert job.report("ci").rules == {"assertion-weakened", "test-deleted"}
    assert {(n["position"].get("old_line"), n["position"].get("new_line")) for n in forge.inline} == {
        (None, 9),
        (2, None),
    }
    quality = json.loads(job.read("planlock-ci/post/gl-code-quality-report.json"))
    assert {"path": OLD_TESTS, "lines": {"begin": 9}} in [item["location"] for item in quality]
    merge_request.check()
    assert forge.writes == []
    merge_request.push({OLD_TESTS: FILES[OLD_TESTS]})
    merge_request.check()
    assert sorted(note["resolved"] for note in forge.inline) == [False, True]
    assert (len(forge.summaries), forge.quick_actions, "@all" in forge.summary) == (1, [], False)


def test_outside_a_pull_request_it_says_what_to_do(pull):
    pull.open()
    assert "planlock init --ci" in pull.author.report("ci").json["error"]
    assert "this push event has none" in pull.check(event="push").json["error"]
