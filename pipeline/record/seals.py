"""The digests of a record's files, kept outside its folder. A chain alone cannot show that its own end is missing."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from pipeline.record.journal import append_durably
from pipeline.record.spare import SPARE
from pipeline.workspace.git import Repository

PAGE = "evidence.html"
_NOT_EVIDENCE = ("pid", ".gitignore", PAGE, SPARE)
_OPEN = b"open"


class Extent(NamedTuple):
    """A file only grows, so a seal holds for its start even after a later sitting was cut off."""

    size: int
    sha256: str

    @classmethod
    def of(cls, content: bytes) -> "Extent":
        return cls(len(content), hashlib.sha256(content).hexdigest())


def files_of(folder: Path) -> dict[str, bytes]:
    return {
        file.name: file.read_bytes()
        for file in sorted(folder.glob("*"))
        if file.is_file() and file.name not in _NOT_EVIDENCE
    }


def unseal(repository: Repository, folder: Path) -> None:
    """A sitting's end and its seal are two writes. This tells a crash between them from a later addition."""
    _append(repository, folder.name, _OPEN)


def seal(repository: Repository, folder: Path) -> None:
    extents = {name: Extent.of(content) for name, content in files_of(folder).items()}
    _append(repository, folder.name, json.dumps(extents).encode())


def seals_of(repository: Repository, run: str) -> list[dict[str, Extent]]:
    """Oldest first. All of them count, so resuming a record that was altered does not make it sound."""
    lines = (line for line in _lines(repository, run) if line != _OPEN)
    return [{name: Extent(*extent) for name, extent in json.loads(line).items()} for line in lines]


def is_unsealed(repository: Repository, run: str) -> bool:
    return _lines(repository, run)[-1:] == [_OPEN]


def sealed_runs(repository: Repository) -> list[str]:
    return sorted(file.name for file in _file(repository, "").glob("*"))


def _append(repository: Repository, run: str, line: bytes) -> None:
    (file := _file(repository, run)).parent.mkdir(parents=True, exist_ok=True)
    append_durably(file, b"\n" + line)


def _lines(repository: Repository, run: str) -> list[bytes]:
    """Without those that a crash tore."""
    lines = file.read_bytes().splitlines() if (file := _file(repository, run)).exists() else []
    return [line for line in lines if line == _OPEN or line.endswith(b"}")]


def _file(repository: Repository, run: str) -> Path:
    return repository.git_folder / "planlock" / "seals" / run
