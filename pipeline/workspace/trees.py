"""A set of files that never changes: a commit's, the index's or the working tree's, held as a git tree."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from pipeline.core.errors import PlanlockError
from pipeline.workspace.git import Repository

FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"
PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")


class Entry(NamedTuple):
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode not in (LINK, SUBMODULE)


Edits = Mapping[str, bytes | Entry | None]  # new content, an existing entry, or None to delete


class Tree:
    def __init__(self, repository: Repository, tree_id: str) -> None:
        self.repository = repository
        self.id = tree_id

    @classmethod
    def of_commit(cls, repository: Repository, revision: str) -> "Tree":
        found = repository.read_object(f"{repository.commit(revision)}^{{tree}}")
        assert found
        return cls(repository, found[0])

    @classmethod
    def empty(cls, repository: Repository) -> "Tree":
        return cls(repository, repository.lines("mktree")[0])

    @classmethod
    def of_checkout(cls, repository: Repository, *, staged: bool = False) -> "Tree":
        """The working tree with its untracked files, or only what is staged. The real index is not touched."""
        import shutil

        if repository.bare:
            raise PlanlockError("a bare repository has no working tree; name the change with --base and --head")
        with _private_index() as env:
            if repository.index_file.exists():
                shutil.copy2(repository.index_file, env["GIT_INDEX_FILE"])  # git judges staleness by its mtime
            if not staged:
                _distrust_index_flags(repository, env)
                repository.run("-c", "core.safecrlf=false", "add", "--all", env=env)
            return cls(repository, repository.run("write-tree", env=env).decode().strip())

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return _entries(self.repository, self.id)

    def blob(self, path: str) -> str | None:
        entry = self.entries.get(path)
        return entry.blob if entry else None

    def read(self, path: str) -> bytes | None:
        """A file's content, or None. It does not list the tree, so it is quick in a large one."""
        unusual_name = "\n" in path or path.endswith("\r")
        found = self.repository.read_object((self.blob(path) or "\n") if unusual_name else f"{self.id}:{path}")
        return found[2] if found and found[1] == "blob" else None

    def text(self, path: str) -> str:
        return (self.read(path) or b"").decode("utf-8-sig", errors="replace")

    def edited(self, edits: Edits) -> "Tree":
        if not edits:
            return self
        rows = []
        for path, edit in edits.items():
            if isinstance(edit, bytes):
                blob = self.repository.run("hash-object", "-w", "--no-filters", "--stdin", stdin=edit).decode().strip()
                old = self.entries.get(path)
                edit = Entry(old.mode if old and old.is_file else FILE, blob)
            rows.append(f"{edit.mode} {edit.blob}\t{path}\0" if edit else f"0 {'0' * len(self.id)}\t{path}\0")
        with self._as_index() as env:
            self.repository.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), env=env)
            return Tree(self.repository, self.repository.run("write-tree", env=env).decode().strip())

    def importers_of(self, module: str) -> list[str]:
        """The Python files with an import line that holds this name."""
        pattern = rf"^[[:space:]]*(from|import)[[:space:]](.*[^[:alnum:]_])?{module}([^[:alnum:]_]|$)"
        found = self.repository.fields("grep", "-lzE", "-e", pattern, self.id, ok=(0, 1, 128))
        return [name.removeprefix(f"{self.id}:") for name in found if name.endswith(".py")]

    def patched(self, patch: str) -> "Tree":
        with self._as_index() as env:
            self.repository.run("apply", "--cached", "--whitespace=nowarn", stdin=patch.encode(), env=env)
            return Tree(self.repository, self.repository.run("write-tree", env=env).decode().strip())

    def write_to(self, folder: Path, only: Sequence[str] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        which = ["--all"] if only is None else ["-z", "--stdin"]
        paths = os.fsencode("".join(f"{path}\0" for path in only or ()))
        with self._as_index() as env:
            self.repository.run(f"--work-tree={folder}", "checkout-index", "--force", *which, stdin=paths, env=env)

    @contextmanager
    def _as_index(self) -> Iterator[dict[str, str]]:
        with _private_index() as env:
            self.repository.run("-c", "core.splitIndex=false", "read-tree", "--no-sparse-checkout", self.id, env=env)
            yield env


@lru_cache(maxsize=8)  # a run makes many a `Tree` of the same few ids
def _entries(repository: Repository, tree_id: str) -> dict[str, Entry]:
    rows = (row.partition("\t") for row in repository.fields("ls-tree", "-rz", "--full-tree", tree_id))
    return {path: Entry(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in rows}


@contextmanager
def _private_index() -> Iterator[dict[str, str]]:
    from pipeline.workspace.scratch import scratch_folder

    with scratch_folder() as folder:
        yield {"GIT_INDEX_FILE": str(folder / "index")}


def _distrust_index_flags(repository: Repository, env: dict[str, str]) -> None:
    """`git update-index --assume-unchanged` and `--skip-worktree` would hide an edit from `git add`."""
    rows = repository.run("ls-files", "-vz", env=env).split(b"\0")
    flagged = [row[2:] for row in rows if row[:1] in b"hsS" and (repository.root / os.fsdecode(row[2:])).is_file()]
    for flag in ("--no-assume-unchanged", "--no-skip-worktree") if flagged else ():
        repository.run("update-index", flag, "-z", "--stdin", stdin=b"\0".join(flagged) + b"\0", env=env)
