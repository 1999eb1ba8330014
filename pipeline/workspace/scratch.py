"""Temporary folders that outlive no process, even one that was killed."""

import atexit
import fcntl
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

_PREFIX = "planlock-tmp."
_creating = threading.Lock()


def new_folder() -> Path:
    """An empty private folder, removed at exit."""
    with _creating:
        return Path(tempfile.mkdtemp(prefix="", dir=_process_folder()))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    folder = new_folder()
    try:
        yield folder
    finally:
        remove(folder)


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # tests leave folders without write permission
        for parent, names, _ in os.walk(folder):
            for child in (Path(parent, name) for name in names):
                if not child.is_symlink():
                    with suppress(OSError):
                        child.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)


@cache
def _process_folder() -> Path:
    """This process holds a lock on its folder, so a folder whose lock is free belongs to a dead one."""
    for other in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            _sweep(other)
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        with suppress(FileNotFoundError):  # another process swept it before it was locked
            lock = os.open(folder, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            folder.stat()
            atexit.register(remove, folder)
            return folder


def _sweep(folder: Path) -> None:
    lock = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(lock).st_uid == os.getuid():
            remove(folder)
    finally:
        os.close(lock)
