"""What a lock covers, and how its commit message says so."""

import json
import re
import shlex
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError
from pipeline.core.text import one_line
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import split_id
from pipeline.workspace.trees import Tree

Kind = Literal["new", "kept"]

_FORMAT = 1
_LINE = re.compile(r"^Planlock-([A-Za-z]+): (.*)$", re.MULTILINE)  # a squash indents them, and ends the lock
_TABLES = {"Check": "checks", "File": "files", "Loads": "support", "Settings": "harness", "Edits": "edits"}
_LISTS = {"Subject": "subjects", "Command": "commands", "Supersedes": "supersedes", "Reason": "reasons"}


@dataclass(frozen=True)
class Lock:
    checks: dict[str, Kind] = field(default_factory=dict)  # by id, a parametrised row each
    files: dict[str, str] = field(default_factory=dict)  # the checks' files -> blob
    support: dict[str, str] = field(default_factory=dict)  # helpers, conftests and data -> blob
    harness: dict[str, str] = field(default_factory=dict)  # files of test settings -> digest of those settings
    edits: dict[str, str] = field(default_factory=dict)  # files that existed -> their old blob:digest of the edit
    subjects: list[str] = field(default_factory=list)  # files that the checks load and the work may change
    commands: list[str] = field(default_factory=list)  # criteria that no test can show
    supersedes: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)

    @property
    def digest(self) -> str:
        """The lock's identity, whatever commit carries it."""
        return digest([_FORMAT, asdict(self)])

    @property
    def covered(self) -> dict[str, str]:
        return self.support | self.files

    @property
    def check_files(self) -> list[str]:
        return sorted({split_id(check)[0] for check in self.checks})

    def message(self, title: str) -> str:
        lines = [f"Planlock-Lock: {_FORMAT} {self.digest}"]
        for word, name in _TABLES.items():
            lines += [f"Planlock-{word}: {value} {json.dumps(key)}" for key, value in getattr(self, name).items()]
        for word, name in _LISTS.items():
            lines += [f"Planlock-{word}: {json.dumps(item)}" for item in getattr(self, name)]
        return "\n".join([plain_prose(one_line(f"Lock checks: {title}", 72)), "", *lines, ""])


def read_lock(message: str) -> tuple[Lock, str] | None:
    """The lock that a commit message describes and the digest that it claims, which an edit may have made false."""
    lines = _LINE.findall(message)
    if not (headers := [text.split() for word, text in lines if word == "Lock"]):
        return None
    if headers[0][0].isdigit() and int(headers[0][0]) > _FORMAT:
        raise PlanlockError("a lock on this branch was made by a newer planlock; upgrade to check it")
    parts: dict[str, Any] = asdict(Lock())
    try:
        for word, text in lines:
            if word in _TABLES:
                value, key = text.split(" ", 1)
                parts[_TABLES[word]][str(json.loads(key))] = value
            elif word in _LISTS:
                parts[_LISTS[word]].append(str(json.loads(text)))
    except ValueError:
        return Lock(), headers[0][-1]
    return Lock(**parts), headers[0][-1]


def plain_prose(text: str) -> str:
    """Free text for a commit message, made unable to pose as a lock or an explanation."""
    return re.sub(r"(?i)(test-change|planlock-[a-z]+):", r"\1", text.replace("\0", ""))


def edit_digest(before: Tree, after: Tree, path: str) -> str:
    """Of the lines removed and added, wherever they are, so that it is the same after a clean rebase."""
    hunks = Change(before, after).diff(path, 0).partition("\n@@")[2].split("\n")[1:]
    return digest([line[:2] if line.startswith("@@") else line for line in hunks])[:16]


def with_edits(lock: Lock, parent: Tree, locked: Tree) -> Lock:
    existing = [path for path in lock.files if path in parent.entries]
    return replace(lock, edits={path: f"{parent.blob(path)}:{edit_digest(parent, locked, path)}" for path in existing})


def command_id(argv: list[str]) -> str:
    return shlex.join(argv)
