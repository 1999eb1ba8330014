"""Which files hold `never_send` content, under whatever name. Models' tools and test copies both lack them."""

import os
from functools import cached_property

from pipeline.core.patterns import matcher
from pipeline.workspace.change import Change
from pipeline.workspace.trees import FILE, SUBMODULE, Entry, Tree

_SHORTEST_CONTENT = 4  # an empty file, or "{}", is no one's secret
_LARGEST_IGNORED = 5_000_000


class Withholding:
    def __init__(self, never_send: tuple[str, ...], base: Tree, history: str | None = None) -> None:
        """`history` is a range of commits, in which a withheld file may have come and gone."""
        self.patterns = never_send
        self.names = matcher(never_send)
        self._base, self._history = base, history
        self._by_tree: dict[str, dict[str, str]] = {}

    def paths_in(self, tree: Tree) -> dict[str, str]:
        """Each with the withheld file that it is or came from. A submodule is another repository, so it is too."""
        if tree.id not in self._by_tree:
            found = self._find(tree) if self.patterns else {}
            has_submodules = tree.read(".gitmodules") is not None
            found |= (
                {path: path for path, entry in tree.entries.items() if entry.mode == SUBMODULE}
                if has_submodules
                else {}
            )
            self._by_tree[tree.id] = found
        return self._by_tree[tree.id]

    def without(self, tree: Tree) -> Tree:
        return tree.edited(dict.fromkeys(self.paths_in(tree)))

    def _find(self, tree: Tree) -> dict[str, str]:
        named = {path: path for path in tree.entries if self.names(path)}
        origins = self._elsewhere | self._worth_hiding({tree.entries[path].blob: path for path in named})
        copies = {path: origins[entry.blob] for path, entry in tree.entries.items() if entry.blob in origins}
        return (self._edited_copies(tree, origins) if origins else {}) | copies | named

    @cached_property
    def _elsewhere(self) -> dict[str, str]:
        """The blobs of withheld files in the base and in the history, by their names."""
        blobs = {entry.blob: path for path, entry in self._base.entries.items() if self.names(path)}
        options = ("log", "-z", "-m", "--raw", "--no-abbrev", "--no-renames", "--format=")
        fields = self._base.repository.fields(*options, self._history, "--") if self._history else []
        return self._worth_hiding(
            blobs
            | {
                facts.split()[3]: path
                for facts, path in zip(fields[::2], fields[1::2], strict=True)
                if self.names(path)
            }
        )

    def add_ignored_files(self) -> None:
        """Such as `.env`, which no tree holds but a change may copy. It writes objects, so keep those out first."""
        repository = self._base.repository
        listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        places = [repository.root / path for path in repository.fields(*listing) if self.names(path)]
        files = [file for place in places for file in (place, *place.rglob("*")) if file.is_file()][:1000]
        for file in (file for file in files if file.stat().st_size <= _LARGEST_IGNORED):
            blob = repository.run("hash-object", "-w", "--no-filters", "--", str(file)).decode().strip()
            self._elsewhere.update(self._worth_hiding({blob: os.path.relpath(file, repository.root)}))

    def _worth_hiding(self, blobs: dict[str, str]) -> dict[str, str]:
        objects = ((blob, self._base.repository.read_object(blob)) for blob in blobs)
        return {b: blobs[b] for b, it in objects if it and it[1] == "blob" and len(it[2].strip()) >= _SHORTEST_CONTENT}

    def _edited_copies(self, tree: Tree, origins: dict[str, str]) -> dict[str, str]:
        """git recognises these by likeness, given one tree of the secrets and one of the change's files."""
        changed = {path: file.after for path, file in Change(self._base, tree).files.items() if file.after}
        if not changed:
            return {}
        repository = tree.repository
        empty = Tree(repository, repository.run("mktree").decode().strip())
        secrets = empty.edited({blob: Entry(FILE, blob) for blob in origins})
        options = ("-r", "-z", "--name-status", "--find-copies", "--diff-filter=RC", "-l0")
        fields = repository.fields("diff-tree", *options, secrets.id, empty.edited(changed).id)
        return {path: origins[blob] for blob, path in zip(fields[1::3], fields[2::3], strict=True)}


def withholding_for(change: Change, never_send: tuple[str, ...]) -> Withholding:
    """For a change that someone else made, in a repository that keeps new objects out."""
    withholding = Withholding(never_send, change.base, f"{change.base_commit}..{change.head_commit}")
    if never_send and not change.repository.bare:
        withholding.add_ignored_files()
    return withholding
