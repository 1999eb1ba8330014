"""Keeps one mutant's files from the next."""

from __future__ import annotations

import os
import re
import shutil
import stat
from contextlib import suppress
from hashlib import sha1

_NOISE = (".hypothesis", ".pytest_cache", ".benchmarks", "pytest-of-")
_RANDOM_NAME = re.compile(r"/tmp[a-z0-9_]{8}")
_MOST_KEPT, _MOST_KEPT_FILES = 8 * 2**20, 1000


class Room:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.clean: dict[str, tuple[int, int] | None] = {}
        self.clean = self._survey()
        self.kept: dict[str, tuple[bytes, int]] = {}

    def overwrite(self, file: str, content: bytes) -> None:
        with open(file, "r+b") as source:  # emptying it first would make some file systems flush it
            source.write(content)
            source.truncate()
        stamp = os.stat(file)
        os.utime(file, ns=(0, stamp.st_mtime_ns))
        self.clean[file] = stamp.st_mtime_ns, stamp.st_size

    def differences(self) -> list[bytes]:
        """The names and contents of what has been added, changed or removed."""
        now = self._survey()
        changed = [path for path in {*now, *self.clean} if now.get(path, 0) != self.clean.get(path, 0)]
        paths = [path for path in changed if not os.path.basename(path).startswith(_NOISE)]
        paths += [
            os.path.join(top, n) for path in paths for top, folders, names in os.walk(path) for n in folders + names
        ]
        return sorted(
            os.fsencode(_RANDOM_NAME.sub("/tmp", path[len(self.folder) :])) + _content(path) for path in paths
        )

    def tidy(self) -> bool:
        """Remove what is new, and put back what was rewritten. False if that does not make it as it was."""
        now = self._survey()
        for path in now.keys() - self.clean.keys():
            with suppress(OSError):
                shutil.rmtree(path) if now[path] is None else os.unlink(path)
            if os.path.lexists(path):
                return False
        return all(self._restore(path) for path, _ in self.clean.items() - now.items())

    def keep_data_files(self) -> None:
        """The content and mode of the smallest. A test that rewrites one would otherwise cost a new worker."""
        room = _MOST_KEPT
        files = sorted((stamp[1], path) for path, stamp in self.clean.items() if stamp and not path.endswith(".py"))
        for size, path in files[:_MOST_KEPT_FILES]:
            if (room := room - size) >= 0 and stat.S_ISREG(mode := os.lstat(path).st_mode):
                with suppress(OSError), open(path, "rb") as file:
                    self.kept[path] = file.read(), mode

    def _restore(self, path: str) -> bool:
        with suppress(OSError):
            if path in self.kept and (stamp := self.clean[path]) and os.lstat(path).st_mode == self.kept[path][1]:
                with open(path, "wb") as file:
                    file.write(self.kept[path][0])
                os.utime(path, ns=(stamp[0], stamp[0]))
                return True
        return False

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
