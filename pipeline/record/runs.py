"""The folders under runs/: owner-only, ignored by git, and worked on by one process at a time."""

import fcntl
import os
import secrets
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipeline.core.errors import PlanlockError
from pipeline.core.layout import RUNS_FOLDER
from pipeline.core.text import listing
from pipeline.record.journal import Journal
from pipeline.record.ledger import complete_ledger, keep_ledger
from pipeline.record.seals import sealed_runs
from pipeline.workspace.git import Repository

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Record:
    folder: Path

    @classmethod
    def create(cls, repository: Repository) -> "Record":
        folder = repository.root / RUNS_FOLDER / f"{time.strftime('%y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        if folder.parent.is_file():
            raise PlanlockError(f"{folder.parent} is a file, but run records go in a folder of that name; rename it")
        folder.mkdir(mode=0o700, parents=True)
        (folder / ".gitignore").write_text("*\n")
        record = cls(folder)
        record.claim()
        return record

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def journal(self) -> Journal:
        journal = Journal(self.folder / JOURNAL)
        keep_ledger(journal, self.folder)
        return journal

    def claim(self) -> None:
        """Hold the run until this process ends, however it ends. Call it before reading the journal."""
        lock = os.open(self.folder / "pid", os.O_RDWR | os.O_CREAT, 0o600)
        for _ in range(20):  # another process may be looking, for a moment, at whether the run is held
            if _try_lock(lock, fcntl.LOCK_EX):
                os.pwrite(lock, f"{os.getpid():<12}".encode(), 0)
                complete_ledger(self.journal, self.folder)
                return
            time.sleep(0.02)
        raise PlanlockError(f"run {self.id} is in progress; wait for it, or run `planlock stop {self.id}`")

    def holder(self) -> int | None:
        """The process that is working on this run."""
        if not (file := self.folder / "pid").exists():
            return None
        with file.open() as lock:
            return None if _try_lock(lock.fileno(), fcntl.LOCK_SH) else int(lock.read() or 0) or None


def all_records(repository: Repository) -> list[Record]:
    """Of every worktree, oldest first. A record that is committed came with the clone, and is nobody's own."""
    committed = set(repository.fields("ls-files", "-z", "--", RUNS_FOLDER))
    rows = repository.lines("worktree", "list", "--porcelain")
    roots = {repository.root, *(Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree "))}
    folders = {file.parent for root in roots for file in (root / RUNS_FOLDER).glob(f"*/{JOURNAL}")}
    own = (folder for folder in folders if f"{RUNS_FOLDER}/{folder.name}/{JOURNAL}" not in committed)
    return sorted(map(Record, own), key=lambda record: record.id)


def find_record(repository: Repository, name: str, *, or_lost: bool = False) -> Record:
    """By its id, its branch, any unique part of the id, or "last". A lost one has a seal and no journal."""
    records, part = all_records(repository), Path(name).name
    lost = set(sealed_runs(repository) if or_lost else ()).difference(record.id for record in records)
    records = sorted([*records, *(Record(repository.root / RUNS_FOLDER / run) for run in lost)], key=lambda r: r.id)
    matches = (
        records[-1:] if name == "last" else [r for r in records if part and (part in r.id or part.startswith(r.id))]
    )
    if len(matches) > 1:
        raise PlanlockError(f"{name} could be {listing(record.id for record in matches)}; give more of the id")
    if not matches:
        raise PlanlockError(f"there is no run {name} here; `planlock runs` lists them")
    return matches[0]


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
