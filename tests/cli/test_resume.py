"""Nothing is lost, and nothing is paid for twice."""

import os
import pty
import signal
import threading

import pytest

from tests.support import shop
from tests.support.repos import finish
from tests.support.shop import AFTER, CHECKS, DONE, SOURCE, TASK, write
from tests.support.vendor import Raw, answer, call, role_of


def interrupted(project, vendor, role, turn, interrupt):
    """Start a run, and interrupt it while it waits for the given reply."""
    waiting, released = threading.Event(), threading.Event()

    def stall(asked):
        waiting.set()
        released.wait(60)
        return Raw(500)

    vendor.script[role].insert(turn, stall)
    process = project.start("run", TASK, "--format", "json")
    assert waiting.wait(60)
    interrupt(process)
    result = finish(process)
    released.set()
    return result


@pytest.mark.parametrize(
    ("role", "turn", "how", "code"),
    [("plan", 1, signal.SIGINT, 2), ("implement", 1, signal.SIGKILL, -9), ("review_diff", 0, signal.SIGINT, 2)],
)
def test_a_resume_repeats_only_the_call_that_was_cut_off(project, vendor, role, turn, how, code):
    vendor.script["plan"].insert(0, call("read_file", path=SOURCE))
    assert interrupted(project, vendor, role, turn, lambda process: process.send_signal(how)).code == code
    assert project.report("show", "last").json["verdict"] == "incomplete"
    resumed = project.report("resume", "last")
    assert (resumed.json["verdict"], resumed.json["run"]["spending"]["calls"], len(vendor.requests)) == ("passed", 6, 7)
    assert vendor.asked(role)[turn].body == vendor.asked(role)[turn + 1].body
    assert project.git("show", f"{resumed.json['run']['branch']}:{SOURCE}") + "\n" == AFTER


def test_a_run_killed_in_every_stage_still_ends_well(project, vendor, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    project.env["TMPDIR"] = str(scratch)
    vendor.script |= {"implement": [lambda asked: write() if len(asked.said) == 1 else DONE]}
    command = ("run", TASK)
    for stage in ("admit", "plan", "prove-red", "review-plan", "lock", "implement", "verify", "review-diff", "mutate"):
        process = project.start(*command)
        while process.poll() is None and not any(
            f'"name": "{stage}"' in journal.read_text() for journal in project.root.glob("runs/*/journal.jsonl")
        ):
            pass
        process.kill()
        assert finish(process).code == -9
        command = ("resume", "last")
    with next(project.root.glob("runs/*/journal.jsonl")).open("a") as journal:
        journal.write('{"format": 1, "half a li')
    result = project.report(*command)
    assert (result.json["verdict"], result.json["run"]["spending"]["calls"]) == ("passed", 5)
    assert project.git("rev-list", "--count", f"main..{result.json['run']['branch']}") == "2"
    assert list(scratch.iterdir()) == []


def test_stop_ends_a_run_that_nobody_else_may_take(project, vendor):
    def stop(process):
        assert "in progress" in project.report("resume", "last").json["error"]
        assert project.report("runs").json["runs"][0]["verdict"] == "running"
        assert project.planlock("stop", "--all").code == 0

    assert interrupted(project, vendor, "implement", 1, stop).json["error"] == "stopped on request"
    (name,) = [row["id"] for row in project.report("runs").json["runs"]]
    project.git("clean", "-fdxq")
    project.git("gc", "-q", "--prune=now")
    assert project.git("show", f"refs/planlock/work/{name}:{SOURCE}") + "\n" == AFTER


def test_an_outage_and_then_a_spent_budget_can_both_be_resumed(project, vendor):
    vendor.script["review_plan"] = [Raw(503)] * 5 + vendor.script["review_plan"]
    assert project.report("run", TASK).json["run"]["stage"] == "review-plan"
    assert "--budget" in project.report("resume", "last", "--budget", "0.01").json["error"]
    assert project.report("resume", "last", "--budget", "5", "--until", "lock").json["verdict"] == "paused"
    assert len(vendor.asked("plan")) == 1


def test_two_runs_at_once_leave_a_dirty_checkout_as_it_was(project, vendor):
    project.write({SOURCE: "half-written", "staged.txt": "x", "untracked.txt": "y"})
    project.git("add", "staged.txt")
    before = project.git("status", "--porcelain"), (project.root / ".git/index").read_bytes()
    vendor.script["implement"] = [lambda asked: write() if len(asked.said) == 1 else DONE]
    results = [finish(process) for process in [project.start("run", TASK, "--format", "json") for _ in range(2)]]
    assert [result.json["verdict"] for result in results] == ["passed", "passed"]
    assert len({result.json["run"]["branch"] for result in results}) == 2
    assert ((project.root / ".git/index").read_bytes(), project.read(SOURCE)) == (before[1], "half-written")
    assert project.git("status", "--porcelain") == before[0]


def test_a_person_does_the_work_after_the_lock(project, vendor):
    branch = project.report("run", TASK, "--until", "lock").json["run"]["branch"]
    project.git("switch", "-q", branch)
    project.write({SOURCE: AFTER})
    assert "commit it" in project.report("resume", "last").json["error"]

    locked = project.read(CHECKS)
    project.commit({CHECKS: locked.replace("    assert shipping(250) == 0\n", "")})
    assert "lock-changed" in project.report("resume", "last").rules

    head = project.commit({CHECKS: locked})
    result = project.report("resume", "last")
    assert (result.json["verdict"], project.git("rev-parse", result.json["run"]["branch"])) == ("passed", head)
    assert [role_of(asked) for asked in vendor.requests] == ["plan", "review_plan", "review_diff"]


def test_feedback_after_the_hand_over_never_moves_a_branch_in_use(project, vendor):
    first = project.report("run", TASK).json["run"]["branch"]
    project.git("switch", "-q", first)
    head = project.git("rev-parse", "HEAD")
    vendor.script["implement"] = [write('"""Fees."""\n' + AFTER), DONE]
    result = project.report("resume", first, "--feedback", "Add a docstring.")
    assert result.json["verdict"] == "passed"
    assert "Add a docstring." in vendor.asked("implement")[-1].prompt
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, "")
    assert project.git("rev-parse", f"{result.json['run']['branch']}~") == head


def test_on_a_terminal_the_person_comments_and_then_approves(project, vendor):
    vendor.script["plan"].append(answer(plan=shop.plan(approach="Use a constant.")))
    keyboard, terminal = pty.openpty()
    process = project.start("run", TASK, "--until", "lock", "--format", "json", stdin=terminal, stderr=terminal)
    os.close(terminal)
    screen = b""
    for question, typed in [(b"[q]uit", b"c\n"), (b"for the planner", b"Name the limit.\n"), (b"[q]uit", b"a\n")]:
        shown = len(screen)
        while question not in screen[shown:]:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, typed)
    while b"locked on" not in screen:
        screen += os.read(keyboard, 4096)
    assert '"verdict": "paused"' in process.communicate(timeout=60)[0]
    assert b"1. Orders of 100 or more ship free." in screen
    assert "Name the limit." in vendor.asked("plan")[1].prompt
    os.close(keyboard)


def test_an_altered_journal_is_refused(project):
    project.report("run", TASK, "--until", "plan")
    (journal,) = project.root.glob("runs/*/journal.jsonl")
    journal.write_text(journal.read_text().replace('"admitted": false', '"admitted": true', 1))
    assert "was altered at line 1" in project.report("resume", "last").json["error"]
    assert project.report("runs").json["runs"][0]["verdict"] == "unreadable"


def test_a_branch_that_a_person_reset_is_taken_as_they_left_it(project, vendor):
    project.git("switch", "-q", project.report("run", TASK).json["run"]["branch"])
    project.git("reset", "-q", "--hard", "HEAD^")
    head = project.git("rev-parse", "HEAD")
    vendor.script["implement"] = [write(), DONE]
    assert project.report("resume", "last").json["verdict"] == "passed"
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (head, "")


def test_a_run_follows_its_branch_through_a_rebase_in_another_worktree(project, tmp_path):
    project.git("switch", "-qc", "feature")
    branch = project.report("run", TASK, "--until", "lock").json["run"]["branch"]
    project.commit({shop.OLD_TESTS: None}, f"Drop\n\nTest-Change: {shop.OLD_TESTS}: They are moving")
    project.git("worktree", "add", "-q", str(tmp_path / "other"), branch)
    project.root = tmp_path / "other"
    project.git("rebase", "-q", "feature")
    project.commit({SOURCE: AFTER})
    assert project.report("resume", "last").json["verdict"] == "passed"
