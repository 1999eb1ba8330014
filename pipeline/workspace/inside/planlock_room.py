"""Keeps one mutant's files from the next."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from hashlib import sha1

_NOISE = (".hypothesis", ".pytest_cache", ".benchmarks", "pytest-of-")


class Room:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.clean: dict[str, tuple[int, int] | None] = {}
        self.clean = self._survey()

    def overwrite(self, file: str, content: bytes) -> None:
        with open(file, "wb") as source:
            source.write(content)
        stamp = os.stat(file)
        os.utime(file, ns=(0, stamp.st_mtime_ns))
        self.clean[file] = stamp.st_mtime_ns, stamp.st_size

    def tidy(self) -> tuple[str, bool]:
        """Remove new files. Returns a digest of what they held, and whether every old file is still as it was."""
        now, left = self._survey(), []
        for path in now.keys() - self.clean.keys():
            is_folder = now[path] is None
            if not os.path.basename(path).startswith(_NOISE):
                inner = (os.path.join(top, name) for top, _, names in os.walk(path) for name in names)
                left += [_content(file) for file in (inner if is_folder else [path])]
            with suppress(OSError):
                shutil.rmtree(path) if is_folder else os.unlink(path)
            if os.path.lexists(path):
                return "", False
        return sha1(b"".join(sorted(left))).hexdigest(), self.clean.items() <= now.items()

    def _survey(self) -> dict[str, tuple[int, int] | None]:
        """Every path with its time and size, or None for a folder. A new folder's content is not listed."""
        found: dict[str, tuple[int, int] | None] = {}
        pending = [self.folder]
        while pending:
            with suppress(OSError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        stamp = entry.stat(follow_symlinks=False)
                        found[entry.path] = stamp.st_mtime_ns, stamp.st_size
                    elif entry.name != "__pycache__":
                        found[entry.path] = None
                        pending += [entry.path] if not self.clean or entry.path in self.clean else []
        return found


def _content(path: str) -> bytes:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return sha1(file.read()).digest()
    return b""
