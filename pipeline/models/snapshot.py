"""The one filtered view of a repository that models get: no links, submodules or withheld content under any name."""

from pipeline.core.patterns import matcher
from pipeline.workspace.change import Change
from pipeline.workspace.trees import Tree


class Snapshot:
    """Tools work on trees that lack what is withheld, so none of them has to remember to filter."""

    def __init__(self, base: Tree, head: Tree, never_send: tuple[str, ...]) -> None:
        self._named = matcher(never_send)
        trees = {tree.id: tree for tree in (base, head)}.values()
        empty = base.repository.run("hash-object", "--stdin").decode().strip()
        named = {entry.blob for tree in trees for path, entry in tree.entries.items() if self._named(path)}
        secret_blobs = named - {empty}
        self._hidden = {
            path
            for tree in trees
            for path, entry in tree.entries.items()
            if not entry.is_file or entry.blob in secret_blobs or self._named(path)
        }
        self._hidden |= self._renamed_from_hidden(base, head) if named else set()
        self.base = self._filtered(base)
        self.head = self.base if head.id == base.id else self._filtered(head)
        self.shown: set[str] = set()  # for the ledger

    @property
    def change(self) -> Change:
        return Change(self.base, self.head)

    def withholds(self, path: str) -> bool:
        return path in self._hidden or self._named(path)

    def _filtered(self, tree: Tree) -> Tree:
        return tree.edited(dict.fromkeys(self._hidden.intersection(tree.entries)))

    def _renamed_from_hidden(self, base: Tree, head: Tree) -> set[str]:
        """Edited copies, which git recognises by likeness."""
        options = ("-r", "-z", "--name-status", "--find-copies-harder", "--diff-filter=RC", "-l0")
        fields = base.repository.fields("diff-tree", *options, base.id, head.id)
        return {new for old, new in zip(fields[1::3], fields[2::3], strict=True) if self._named(old)}
