"""Makes the next copy, and removes the last, while tests and models work. No copy is ever used twice."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from pipeline.core.errors import PlanlockError
from pipeline.core.parallel import in_background
from pipeline.workspace.scratch import new_folder, remove
from pipeline.workspace.trees import Tree

_AMPLE_BYTES = 1 << 30  # with less, an extra copy could fill the disk under the tests


class Copier:
    def __init__(self) -> None:
        self._works_ahead = False
        self._first: Tree | None = None  # in a run, the base, which later trees mostly add to
        self._next: Callable[[], Path] | None = None
        self._chores: list[Callable[[], object]] = []
        self._taking = Lock()

    @contextmanager
    def working_ahead(self) -> Iterator[None]:
        """For a command that makes several copies."""
        self._works_ahead = shutil.disk_usage(new_folder()).free > _AMPLE_BYTES
        try:
            yield
        finally:
            self._works_ahead, self._first, self._next = False, None, None
            while self._chores:
                with suppress(PlanlockError, OSError):
                    self._chores.pop()()

    def write(self, tree: Tree, folder: Path) -> None:
        """`folder` does not exist yet."""
        if not self._works_ahead:
            tree.write_to(folder)
            return
        with self._taking:
            first = self._first = self._first or tree
            changed, ready = _changes(first, tree), None
            if changed is not None:
                ready, self._next = self._next, None
        if ready:
            with suppress(PlanlockError, OSError):  # a fresh copy will say what is wrong
                ready().rename(folder)
        tree.write_to(folder, changed if folder.exists() else None)
        with self._taking:
            if self._works_ahead and not self._next:
                self._next = in_background(lambda: _written(first))
                self._chores.append(self._next)

    def discard(self, folder: Path) -> None:
        if self._works_ahead:
            self._chores.append(in_background(lambda: _remove_outside(folder)))
        else:
            remove(folder)


COPIER = Copier()


def _changes(old: Tree, new: Tree) -> list[str] | None:
    """The files to write over a copy of `old`, or None if that would not equal a fresh copy of `new`."""
    before, after = old.entries, new.entries
    changed = [path for path, entry in after.items() if before.get(path) != entry]
    is_plain = all(after[path].is_file and before.get(path, after[path]).is_file for path in changed)
    affects_others = any(path.lower().endswith(".gitattributes") for path in changed)
    return changed if is_plain and not affects_others and before.keys() <= after.keys() else None


def _written(tree: Tree) -> Path:
    tree.write_to(folder := new_folder() / "next")
    return folder


def _remove_outside(folder: Path) -> None:
    """In a thread of ours, each of thousands of calls would queue for the interpreter."""
    with suppress(OSError):
        subprocess.run(["/bin/rm", "-rf", "--", folder], capture_output=True)
    remove(folder)
