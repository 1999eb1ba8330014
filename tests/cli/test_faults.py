"""One quick test for each kind of fault that benchmarks/fault_drills.py drills, and for work that overlaps."""

import errno
import os
import signal
import threading
import time

import pytest

from benchmarks.policy_fuzz import hard_cases
from pipeline.checks.mutating.result import MutationResult
from pipeline.core.errors import PlanlockError
from pipeline.core.patterns import matcher
from pipeline.evidence.audit import audit
from pipeline.policy.reading import examine
from pipeline.record import journal, ledger
from pipeline.record.runs import Record
from pipeline.stages import mutation_pass, sitting
from pipeline.stages.run import Run, Wishes
from pipeline.stages.state import State
from pipeline.workspace import ahead, copies
from pipeline.workspace.commits import create_commit
from pipeline.workspace.git import Repository
from pipeline.workspace.project import Project
from pipeline.workspace.trees import LINK, Entry, Tree
from tests.support import shop
from tests.support.mishaps import UnreliableVendor
from tests.support.repos import finish
from tests.support.vendor import answer

RECEIPT = {"call": "one", "vendor": "author", "usd": 1}


def full_once(monkeypatch, module):
    """The module's next write is torn by a full disk."""
    append = journal.append_durably

    def tear(file, content, after=None):
        monkeypatch.setattr(module, "append_durably", append)
        append(file, content[:9], after)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(module, "append_durably", tear)


@pytest.mark.parametrize("module", [journal, ledger])
def test_a_full_disk_keeps_the_reply_and_ends_the_sitting_soundly(repo, monkeypatch, module):
    record = Record.create(repository := Repository(repo.root))
    with sitting.recorded_ending(repository, record):
        full_once(monkeypatch, module)
        record.journal.append("reply", **RECEIPT)
        pytest.fail("the work went on")
    assert [event.kind for event in Record(record.folder).journal.events] == ["sitting", "reply", "end"]
    assert "No space left" in record.journal.last("end")["error"]
    (record.folder / "pid").unlink()
    assert audit(repository, record).verdict == "passed"


def test_a_crash_between_the_end_and_its_seal_is_not_taken_for_tampering(repo, monkeypatch):
    record = Record.create(repository := Repository(repo.root))
    (record.folder / "pid").unlink()
    for seal, verdict in [(sitting.seal, "passed"), (lambda *_: None, "incomplete"), (sitting.seal, "passed")]:
        monkeypatch.setattr(sitting, "seal", seal)
        with sitting.recorded_ending(repository, record):
            record.journal.append("reply", **RECEIPT)
        assert audit(repository, record).verdict == verdict


def test_no_outcome_from_a_full_disk_is_believed(repo, monkeypatch):
    tree = Tree.of_commit(Repository(repo.root), repo.commit(shop.FILES))
    with (
        pytest.raises(OSError, match="No space left"),
        copies.throwaway_copy(tree, copies.Extras([], []), matcher(())) as copy,
    ):
        monkeypatch.setattr(copies, "_LEAST_FREE_BYTES", 1 << 60)
    assert not copy.room.exists()


def test_a_commit_that_git_cannot_write_is_an_error_and_not_a_crash(repo):
    tree = Tree.of_commit(Repository(repo.root), repo.commit(shop.FILES))
    with pytest.raises(PlanlockError, match="cannot commit"):
        create_commit(tree, "1" * 40, "Lost")


def test_what_a_killed_process_left_is_swept_however_far_it_had_got(repo, tmp_path):
    (tmp_path / "tmp/planlock-tmp.dead/half-removed").mkdir(parents=True)
    repo.commit(shop.FILES)
    assert repo.planlock("scan", env={"TMPDIR": str(tmp_path / "tmp")}).code == 0
    assert list((tmp_path / "tmp").iterdir()) == []


def test_a_kill_while_git_moves_a_ref_leaves_no_lock(project, tmp_path):
    for pipe in (reached := tmp_path / "reached", released := tmp_path / "released"):
        os.mkfifo(pipe)
    hook = project.root / ".git/hooks/reference-transaction"
    hook.write_text(f"#!/bin/sh\nrm $0; echo > {reached}; cat {released}\n")
    hook.chmod(0o755)
    process = project.start("run", shop.TASK, start_new_session=True)
    reached.read_text()
    os.killpg(process.pid, signal.SIGKILL)
    finish(process)
    os.close(os.open(released, os.O_RDWR))
    assert project.report("resume", "last", "--until", "lock").json["verdict"] == "paused"


def test_rubbish_neither_crashes_nor_refunds_and_keep_alives_do_not_outlast_the_time_limit(project):
    project.commit({"planlock.toml": "[limits]\nsilence_seconds = 1\nminutes = 0.05\n"})
    with UnreliableVendor() as vendor:
        vendor.script["plan"] = [answer(plan=None)]
        project.set_policy(shop.policy(vendor.url, "openai-chat"))
        vendor.mishaps = ["negative counts", "huge counts", "half a character", "trickle"]
        error, calls = None, 0
        while vendor.mishaps:  # on a slow machine, the time may run out sooner
            report = project.report(*(("resume", "last") if error else ("run", shop.TASK))).json
            error, calls = report["error"], report["run"]["spending"]["calls"]
        vendor.shutdown()
    assert ("limits.minutes" in error, calls, 0 < report["run"]["spending"]["usd"] < 1) == (True, 3, True)


@pytest.mark.parametrize(
    "name",
    [
        "deep lists",
        "a merge of itself",
        "an alias bomb of long text",
        "a deep expression",
        "nested repeats",
        "many stars in a path",
    ],
)
def test_a_policy_that_would_hang_or_crash_is_refused(name):
    assert examine(hard_cases()[name]).file is None


def test_a_copy_that_was_made_ahead_equals_a_fresh_one(repo, tmp_path, monkeypatch):
    def contents(folder):
        return {p.relative_to(folder): (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in folder.rglob("*")}

    monkeypatch.setattr(ahead, "_AMPLE_BYTES", 0)
    base = Tree.of_commit(Repository(repo.root), repo.commit(shop.FILES))
    blob = base.entries[shop.SOURCE].blob
    edits = [{}, {}, {shop.SOURCE: b"new", "a/b\n*": b"c"}, {shop.SOURCE: None}, {shop.SOURCE: Entry("100755", blob)}]
    edits += [{shop.SOURCE: Entry(LINK, blob)}, {".gitattributes": b"* text eol=crlf"}, {}]
    with ahead.COPIER.working_ahead():
        for number, tree in enumerate(map(base.edited, edits)):
            tree.write_to(fresh := tmp_path / f"fresh{number}")
            with copies.throwaway_copy(tree, copies.Extras([], []), matcher(())) as copy:
                assert contents(copy.root) == contents(fresh)
                (copy.root / "pyproject.toml").write_text("spoiled")
    assert not copy.room.exists()


def test_mutation_runs_beside_the_reviewers_and_is_called_off_if_the_work_goes_back(project, vendor, monkeypatch):
    both, passes = threading.Barrier(2, timeout=60), []

    def mutate(bench, change, withholds):
        passes.append(change.head.text(shop.SOURCE))
        both.wait()
        while len(passes) == 1:
            bench.time_left()
            time.sleep(0.01)
        return MutationResult("", (1, 1))

    def review(asked):
        both.wait()
        return answer(findings=[shop.remark(quote="if total >= 100:", path=shop.SOURCE)] * (len(passes) == 1))

    revised = f'"""Fees."""\n{shop.AFTER}'
    vendor.script |= {"review_diff": [review], "rule": [shop.ruling("accept")]}
    vendor.script["implement"] += [shop.write(revised), shop.DONE]
    project.set_policy(shop.policy(vendor.url, "openai-chat"))
    monkeypatch.setattr(mutation_pass, "mutate", mutate)
    monkeypatch.setattr("pipeline.models.providers._STARTING_ENVIRONMENT", project.env)
    state = State(task=shop.TASK, base=project.git("rev-parse", "HEAD"), python=shop.PYTHON[1])
    assert sitting.sit(Run.open(Project(project.root), state, None, Wishes(yes=True))).verdict == "passed"
    assert passes == [shop.AFTER, revised]
