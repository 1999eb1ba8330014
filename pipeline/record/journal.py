"""A run's one record: an append-only file in which each line holds the digest of the one before."""

import errno
import json
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError
from pipeline.record.spare import release_spare

FORMAT = 1


class AlteredError(PlanlockError):
    def __init__(self, file: Path, line: int) -> None:
        super().__init__(f"{file} was altered at line {line}; restore it, or start a new run")
        self.line = line


@dataclass(frozen=True)
class Event:
    format: int
    time: str
    kind: str
    data: dict[str, Any]
    previous: str
    digest: str


class Journal:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.events: list[Event] = []
        self.listeners: list[Callable[[Event], None]] = []
        self._writing = threading.RLock()
        content = file.read_bytes() if file.exists() else b""
        self._whole_length = content.rfind(b"\n") + 1  # a crash can leave half a line, which never counted
        for number, line in enumerate(content[: self._whole_length].split(b"\n")[:-1], 1):
            self.events.append(self._parse(line, number))

    @property
    def digest(self) -> str:
        return self.events[-1].digest if self.events else ""

    def append(self, kind: str, /, **data: Any) -> Event:
        """On disk before this returns. One that takes the spare space is kept, but raises, so that work stops."""
        with self._writing:
            time = datetime.now(UTC).isoformat(timespec="milliseconds")
            body = {"format": FORMAT, "time": time, "kind": kind, "data": data, "previous": self.digest}
            line = json.dumps({**body, "digest": digest(body)}).encode() + b"\n"
            disk_full = self._write(line)
            event = Event(**json.loads(line))
            self.events.append(event)
            self._whole_length += len(line)
            for listener in self.listeners:
                listener(event)
        if disk_full:
            raise disk_full
        return event

    def all(self, kind: str) -> list[dict[str, Any]]:
        return [event.data for event in self.events if event.kind == kind]

    def last(self, kind: str) -> dict[str, Any] | None:
        return next((event.data for event in reversed(self.events) if event.kind == kind), None)

    def _write(self, line: bytes) -> OSError | None:
        try:
            append_durably(self.file, line, after=self._whole_length)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not release_spare(self.file.parent):
                raise
            append_durably(self.file, line, after=self._whole_length)
            return error
        return None

    def _parse(self, line: bytes, number: int) -> Event:
        try:
            body = json.loads(line)
            if body["format"] > FORMAT and number == 1:
                raise PlanlockError(f"{self.file} was written by a newer planlock; upgrade to open it")
            claimed = body.pop("digest")
            if claimed == digest(body) and body["previous"] == self.digest:
                return Event(**body, digest=claimed)
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise AlteredError(self.file, number)


def append_durably(file: Path, content: bytes, after: int | None = None) -> None:
    """`after` is the length to keep; anything beyond it is what an interrupted write left."""
    with open(file, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as stream:
        if after is not None:
            stream.truncate(after)
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
