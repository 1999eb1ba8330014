"""A change: two trees and the commits between them."""

import os
import re
from functools import cached_property
from typing import NamedTuple

from pipeline.core.errors import PlanlockError
from pipeline.workspace.git import Repository
from pipeline.workspace.trees import PLAIN_DIFF, Entry, Tree

_HUNK = re.compile(rb"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


class Commit(NamedTuple):
    id: str
    message: str


class ChangedFile(NamedTuple):
    before: Entry | None
    after: Entry | None


class Change:
    def __init__(self, base: Tree, head: Tree, base_commit: str | None = None, head_commit: str | None = None) -> None:
        """When `head` is the working tree or the index, `head_commit` is the commit beneath it."""
        self.repository = head.repository
        self.base, self.head = base, head
        self.base_commit, self.head_commit = base_commit, head_commit

    @classmethod
    def between(cls, repository: Repository, base: str, head: str) -> "Change":
        return cls(Tree.of_commit(repository, base), Tree.of_commit(repository, head), base, head)

    @classmethod
    def select(cls, repository: Repository, base: str | None, head: str | None, *, staged: bool = False) -> "Change":
        """The change that --base, --head and --staged name, from their merge base."""
        if staged and head:
            raise PlanlockError("--staged and --head both name the new side; give only one")
        tip = repository.commit(head or "HEAD")
        start = merge_base(repository, base, tip)
        if head:
            return cls.between(repository, start, tip)
        repository.keep_new_objects_out()
        return cls(Tree.of_commit(repository, start), Tree.of_checkout(repository, staged=staged), start, tip)

    @cached_property
    def files(self) -> dict[str, ChangedFile]:
        """Every path that differs. A rename is a deletion and an addition."""
        fields = self.repository.fields("diff-tree", "-r", "-z", "--no-renames", self.base.id, self.head.id)
        files = {}
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, status = facts[1:].split()
            files[path] = ChangedFile(
                None if status == "A" else Entry(old_mode, old_blob),
                None if status == "D" else Entry(new_mode, new_blob),
            )
        return files

    @cached_property
    def commits(self) -> list[Commit]:
        """Oldest first."""
        if self.base_commit is None or self.head_commit in (None, self.base_commit):
            return []
        header, _, message = (self.repository.read_object(str(self.head_commit)) or ("", "", b""))[2].partition(b"\n\n")
        if re.findall(rb"^(?:parent|encoding) (.*)", header, re.MULTILINE) == [self.base_commit.encode()]:
            return [Commit(str(self.head_commit), os.fsdecode(message))]  # one commit needs no further process
        options = ("-z", "--reverse", "--topo-order", "--no-show-signature", "--format=%H%n%B")
        rows = self.repository.fields("log", *options, f"{self.base_commit}..{self.head_commit}", "--")
        return [Commit(*row.split("\n", 1)) for row in rows]

    def diff(self, path: str, context: int = 3) -> str:
        return self._diff(path, context).decode(errors="replace")

    def added_lines(self, path: str) -> set[int]:
        hunks = _HUNK.findall(self._diff(path, 0))
        return {int(start) + offset for start, length in hunks for offset in range(int(length or 1))}

    def _diff(self, path: str, context: int) -> bytes:
        # --text, because a "-diff" attribute would otherwise hide the change.
        options = ("-p", "--text", f"-U{context}", *PLAIN_DIFF)
        return self.repository.run("diff-tree", *options, self.base.id, self.head.id, "--", path)


def merge_base(repository: Repository, base: str | None, tip: str) -> str:
    if (base := base or repository.default_branch) is None:
        raise PlanlockError("cannot tell which branch is the default one; name it with --base")
    start, described = repository.commit(base), repository.read_object(tip)
    if start == tip or (
        described and f"\nparent {start}\n".encode() in described[2].partition(b"\nauthor ")[0] + b"\n"
    ):
        return start  # the usual cases need no further process
    if found := repository.lines("merge-base", start, tip, ok=(0, 1)):
        return found[0]
    raise PlanlockError(f"{base} shares no history with this change; in a shallow clone, run `git fetch --unshallow`")
