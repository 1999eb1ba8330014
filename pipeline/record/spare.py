"""Disk space held back during a sitting, so that a full disk still takes a reply that was paid for, and the ending."""

import os
from pathlib import Path

SPARE = "spare"
_BYTES = 1 << 20


def hold_spare(folder: Path) -> None:
    with open(folder / SPARE, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(os.urandom(_BYTES))  # zeros would take no room on a disk that compresses


def release_spare(folder: Path) -> bool:
    """Whether any was held."""
    try:
        (folder / SPARE).unlink()
    except FileNotFoundError:
        return False
    return True
