"""The locks in a change's history, and this machine's memory of them, which exposes one that was rewritten."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pipeline.checks.locks.lock import Lock, read_lock
from pipeline.record.journal import append_durably
from pipeline.workspace.change import Change
from pipeline.workspace.git import Repository


@dataclass(frozen=True)
class LockCommit:
    commit: str
    lock: Lock
    claimed_digest: str

    @property
    def name(self) -> str:
        return f"lock {self.claimed_digest[:10]}"


@dataclass(frozen=True)
class Remembered:
    digest: str
    branch: str | None
    commit: str
    files: dict[str, str]


def lock_commits(change: Change) -> list[LockCommit]:
    return [LockCommit(commit.id, *found) for commit in change.commits if (found := read_lock(commit.message))]


def in_force(commits: list[LockCommit]) -> list[LockCommit]:
    ended = superseded(commits)
    return [found for found in commits if found.claimed_digest not in ended]


def superseded(commits: list[LockCommit]) -> set[str]:
    """Only an intact lock that gives its reason can end another."""
    valid = (found.lock for found in commits if found.lock.digest == found.claimed_digest and found.lock.reasons)
    return {digest for lock in valid for digest in lock.supersedes}


def remember(repository: Repository, lock: Lock, commit: str, branch: str | None) -> None:
    _memory(repository).parent.mkdir(exist_ok=True)
    entry = Remembered(lock.digest, branch, commit, lock.files)
    append_durably(_memory(repository), b"\n" + json.dumps(vars(entry)).encode())


def vanished(change: Change, branch: str | None) -> list[Remembered]:
    """Locks that were made here for this work, and are absent from it."""
    commits = lock_commits(change)
    memory = _remembered(change.repository)
    known = {entry.digest for entry in memory}
    # A lock that this machine never made, on the same files, is a replacement even under another branch name.
    strangers = {path for found in commits if found.claimed_digest not in known for path in found.lock.files}
    ours = [entry for entry in memory if (branch and entry.branch == branch) or strangers.intersection(entry.files)]
    missing = absent(change, ours)
    if branch and change.repository.is_default(branch):
        return [entry for entry in missing if not _is_on_a_branch(entry, change.repository)]  # moved to one of its own
    return missing


def absent(change: Change, expected: Iterable[Remembered]) -> list[Remembered]:
    """Those that are neither in the change's history, superseded nor merged."""
    commits = lock_commits(change)
    present = {found.claimed_digest for found in commits} | superseded(commits)
    return [entry for entry in expected if entry.digest not in present and not _is_merged(entry, change)]


def before_open_locks(repository: Repository, base: str) -> str:
    """With no remote, a lock made on the default branch is never merged. It stays open until `verify` passes there."""
    default, closed = (
        repository.default_branch,
        _closed(repository).read_text().split() if _closed(repository).exists() else [],
    )
    for entry in _remembered(repository):
        is_open = f"refs/heads/{entry.branch}" == default and entry.digest not in closed
        if is_open and repository.find_commit(entry.commit) and repository.is_ancestor(entry.commit, base):
            base = repository.commit(f"{entry.commit}^")
    return base


def close_locks(change: Change) -> None:
    """After `verify` has passed on the default branch."""
    if _memory(change.repository).exists():
        append_durably(
            _closed(change.repository), "".join(f"{found.claimed_digest}\n" for found in lock_commits(change)).encode()
        )


def advice(change: Change, branch: str | None) -> str:
    """What to do when no lock was found."""
    for entry in reversed(_remembered(change.repository)):
        if (
            entry.branch == branch
            and _is_on_a_branch(entry, change.repository)
            and change.base_commit == change.head_commit
        ):
            return f"for the one made on this branch, add --base {entry.commit[:10]}^"
    return "make one with `planlock lock FILE...`, or check --base"


def _is_on_a_branch(entry: Remembered, repository: Repository) -> bool:
    return bool(repository.lines("for-each-ref", f"--contains={entry.commit}", "refs/heads", ok=(0, 129)))


def _is_merged(entry: Remembered, change: Change) -> bool:
    """A squash may drop the message, but the locked content still passed through the base's history."""

    def in_base(option: str) -> bool:
        return bool(change.repository.lines("log", "-1", "--format=%H", "-s", option, str(change.base_commit), "--"))

    return in_base(f"--grep={entry.digest}") or all(in_base(f"--find-object={blob}") for blob in entry.files.values())


def _remembered(repository: Repository) -> list[Remembered]:
    lines = _memory(repository).read_bytes().splitlines() if _memory(repository).exists() else []
    return [Remembered(**json.loads(line)) for line in lines if line.endswith(b"}}")]  # not one torn by a crash


def _closed(repository: Repository) -> Path:
    return _memory(repository).with_name("closed-locks")


def _memory(repository: Repository) -> Path:
    return repository.git_folder / "planlock" / "locks.jsonl"
