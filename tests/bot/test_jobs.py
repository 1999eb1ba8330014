"""Locks, mutation, and the three jobs apart."""

import json
import shutil

from pipeline.checks.locks.lock import Lock
from tests.support.pulls import HARMLESS, NO_MUTATION, WEAKENED
from tests.support.shop import AFTER, CHECKS, CHECKS_TEXT, SOURCE


def locked_and_done(pull):
    pull.open()
    pull.author.write({CHECKS: CHECKS_TEXT})
    assert pull.author.report("lock", CHECKS).code == 0
    pull.push({SOURCE: AFTER})


def test_a_lock_is_proved_again_and_may_not_vanish(pull):
    locked_and_done(pull)
    assert pull.check().code == 0
    assert "2 of 2 pass" in pull.forge.summary
    pull.author.git("reset", "-q", "--soft", "main")
    pull.push({CHECKS: CHECKS_TEXT.replace("    assert shipping(250) == 0\n", "")})
    assert pull.check().rules == {"lock-changed"}
    pull.push({"more.txt": ""})
    (finding,) = pull.check().json["findings"]
    assert pull.check_after_comment(f"Planlock-Dismiss: {finding['id']}: Another approach.", "maintainer").code == 0


def test_a_lock_that_no_summary_saw_is_found_in_the_previous_push(pull):
    locked_and_done(pull)
    previous = pull.forge.head
    pull.author.git("reset", "-q", "--soft", "main")
    pull.push({"more.txt": ""})
    assert pull.check(before=previous).rules == {"lock-changed"}


def test_a_lock_that_was_never_red_or_is_not_green_blocks(pull):
    pull.open()
    pull.author.write({CHECKS: CHECKS_TEXT})
    lock = Lock(
        {f"{CHECKS}::test_free": "new", f"{CHECKS}::test_small": "new"},
        {CHECKS: pull.author.git("hash-object", CHECKS)},
    )
    pull.push({CHECKS: CHECKS_TEXT}, lock.message("forged"))
    assert {f["message"] for f in pull.check().json["findings"] if f["rule"] == "check-failed"} == {
        "test_small is meant to show new behaviour, but passes on the base",
        "the locked check test_free fails",
    }


def test_shards_fan_out_survivors_warn_and_a_missing_shard_is_incomplete(pull):
    pull.open({SOURCE: AFTER + "# padding\n" * 150}, settings="")
    review = pull.job("main")
    assert review.report("ci", "review").code == 0
    assert (review.folder / "output").read_text() == 'shards=["1/2", "2/2"]\n'
    results = ("--results", review.folder / "planlock-ci")

    def execute(shard):
        assert pull.check("execute", "--shard", shard, *results, env={"GITHUB_TOKEN": ""}).code == 0
        assert pull.forge.requests == []
        return pull.check("post", *results, ref="main")

    assert "shard 2/2 gave no result" in execute("1/2").json["error"]
    result = execute("2/2")
    assert (result.code, {finding["rule"] for finding in result.json["findings"]}) == (0, {"mutant-survived"})
    assert {comment["line"] for comment in pull.forge.inline} == {2, 3}
    later = pull.job("main", action="edited")
    later.report("ci", "review")
    assert (later.folder / "output").read_text() == "shards=[]\n"


def test_a_forks_results_are_self_reported_and_clear_nothing(pull):
    pull.open(WEAKENED)
    pull.forge.fork = True
    theirs = pull.job()
    theirs.report("ci", "execute", env={"GITHUB_TOKEN": ""})
    file = theirs.folder / "planlock-ci/execute/shard-1.json"
    shard = json.loads(file.read_text())
    (name,) = shard["tested"]["proofs"]
    shard["tested"]["findings"] = [{"rule": "assertion-weakened", "message": "fine", "key": name, "blocking": False}]
    first = {"head_sha": pull.forge.head, "head_repository": {"full_name": "other/shop"}, "pull_requests": []}

    def trusted(*args):
        file.write_text(json.dumps(shard))
        job = pull.job("main", "workflow_run", workflow_run=first)
        shutil.copytree(file.parent, job.folder / "planlock-ci/execute")
        return job.report("ci", *args)

    assert trusted().rules == {"assertion-weakened"}
    assert "self-reported" in pull.forge.summary
    assert "runs no code" in trusted("execute").json["error"]
    shard["tested"]["findings"][0]["rule"] = "<img>"
    assert "not a result" in trusted("post").json["error"]


def test_results_that_are_committed_or_missing_never_pass(merge_request):
    merge_request.open(HARMLESS, NO_MUTATION)
    assert "no test results have come" in merge_request.check("post").json["error"]
    merge_request.push({"planlock-ci/execute/shard-1.json": "{}"})
    assert "must not be committed" in merge_request.check("post").json["error"]
