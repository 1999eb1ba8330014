"""Throwaway copies of a tree, with the ignored build outputs that tests need."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.patterns import PathTest, matcher
from pipeline.workspace.ahead import COPIER
from pipeline.workspace.git import GitError, Repository
from pipeline.workspace.scratch import new_folder
from pipeline.workspace.trees import SUBMODULE, Tree

_BUILD_OUTPUTS = ("_version.py", "__version__.py", "version.py", "*.so", "*.dylib", "*.mo", "*.egg-info/")
_LEAST_FREE_BYTES = 1 << 20


@dataclass(frozen=True)
class Extras:
    """What a checkout has beyond its tree."""

    files: list[str]
    node_modules: list[str]

    @classmethod
    def of(cls, repository: Repository, carry: tuple[str, ...]) -> "Extras":
        if repository.bare:
            return cls([], [])
        ignored = repository.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        wanted = matcher((*_BUILD_OUTPUTS, *carry))
        files = [path for path in ignored if not path.endswith("/") and wanted(path)]
        for folder in (path for path in ignored if path.endswith("/")):
            if wanted(folder) or any(pattern.lstrip("/").startswith(folder) for pattern in carry):
                files += filter(wanted, _files_under(repository.root, folder))
        packages = [path.rstrip("/") for path in ignored if Path(path).name == "node_modules"]
        return cls(files, packages)


@dataclass(frozen=True)
class Copy:
    room: Path  # all that the sandbox may write: the copy, a home folder and a temporary folder

    @property
    def root(self) -> Path:
        return self.room / "project"

    def read(self, path: Path) -> bytes | None:
        """A plain file that sandboxed code left. It may have left a link or a pipe in its place."""
        return path.read_bytes() if path.resolve() == path and path.is_file() else None

    def forget_reads(self, paths: list[str]) -> None:
        for file in (self.root / path for path in paths):
            os.utime(file, ns=(0, file.lstat().st_mtime_ns), follow_symlinks=False)

    def was_read(self, path: str) -> bool:
        """Since `forget_reads`, by any process. Never, on a file system that keeps no access times."""
        return os.path.lexists(file := self.root / path) and file.lstat().st_atime_ns != 0

    def files(self) -> list[str]:
        return _files_under(self.root, ".") if not self.root.is_symlink() else []


@contextmanager
def throwaway_copy(tree: Tree, extras: Extras, hidden: PathTest, added_packages: Path | None = None) -> Iterator[Copy]:
    checkout = tree.repository.root
    with _room() as room:
        copy = Copy(room)
        COPIER.write(tree, copy.root)
        for name in ("home", "tmp"):
            (room / name).mkdir()
        _add_submodules(tree, copy.root, hidden)
        for path in extras.files:
            if not hidden(path) and _make_room(copy.root / path):
                shutil.copy2(checkout / path, copy.root / path, follow_symlinks=False)
        if added_packages and (added_packages / "node_modules").is_dir():
            _link_packages(added_packages / "node_modules", copy.root / "node_modules")
        for folder in extras.node_modules:
            _link_packages(checkout / folder, copy.root / folder)
        yield copy


@contextmanager
def _room() -> Iterator[Path]:
    """A test that fails on a full disk says nothing about the code, so no outcome from one is believed."""
    room = new_folder()
    try:
        yield room
    except GitError:
        _require_space(room)
        raise
    else:
        _require_space(room)
    finally:
        COPIER.discard(room)


def _require_space(room: Path) -> None:
    disk = shutil.disk_usage(room.parent)
    if disk.total and disk.free < _LEAST_FREE_BYTES:  # some file systems report no size
        raise OSError(errno.ENOSPC, "No space left for the tests; free some, or set TMPDIR", str(room.parents[1]))


def _add_submodules(tree: Tree, folder: Path, hidden: PathTest, prefix: str = "") -> None:
    """Each at the commit that the tree names, where the checkout has it."""
    for path, entry in tree.entries.items() if tree.read(".gitmodules") else ():
        if entry.mode == SUBMODULE and (tree.repository.root / path / ".git").exists():
            inner = Repository(tree.repository.root / path)
            inner.keep_new_objects_out()
            if inner.find_commit(entry.blob):
                content = Tree.of_commit(inner, entry.blob)
                withheld = [file for file in content.entries if hidden(f"{prefix}{path}/{file}")]
                content.edited(dict.fromkeys(withheld)).write_to(folder / path)
                _add_submodules(content, folder / path, hidden, f"{prefix}{path}/")


def _files_under(root: Path, folder: str) -> list[str]:
    paths = []
    for parent, folders, names in os.walk(root / folder):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        prefix = "" if (place := os.path.relpath(parent, root)) == "." else f"{place}/"
        paths += [prefix + name for name in names if name != ".git"]
    return paths


def _make_room(target: Path) -> bool:
    """Whether the place is free, and not reached through a link that the tree holds."""
    if target.resolve() != target or target.exists():
        return False
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    return True


def _link_packages(source: Path, target: Path) -> None:
    """A real folder of links: tools can write caches in it, and links to workspace packages lead into the copy."""
    for package in source.iterdir():
        if package.name == ".bin" or (package.name.startswith("@") and not package.is_symlink()):
            _link_packages(package, target / package.name)
        elif not package.name.startswith((".vite", ".cache")) and _make_room(target / package.name):
            (target / package.name).symlink_to(package.readlink() if package.is_symlink() else package)
