"""The one filtered view of a repository that models get: no links, submodules or withheld content."""

from copy import copy

from pipeline.workspace.change import Change
from pipeline.workspace.trees import Tree
from pipeline.workspace.withholding import Withholding


class Snapshot:
    """Tools work on trees that lack what is withheld, so none of them has to remember to filter."""

    def __init__(self, base: Tree, head: Tree, withholding: Withholding) -> None:
        self._is_named = withholding.names
        self._hidden = {path for tree in (base, head) for path, entry in tree.entries.items() if not entry.is_file}
        self._hidden |= {*withholding.paths_in(base), *withholding.paths_in(head)}
        self.base = self._filtered(base)
        self.head = self.base if head.id == base.id else self._filtered(head)
        self.shown: set[str] = set()  # for the ledger

    @property
    def change(self) -> Change:
        return Change(self.base, self.head)

    def afresh(self) -> "Snapshot":
        """The same view, for another conversation."""
        (other := copy(self)).shown = set()
        return other

    def withholds(self, path: str) -> bool:
        return path in self._hidden or self._is_named(path)

    def _filtered(self, tree: Tree) -> Tree:
        return tree.edited(dict.fromkeys(self._hidden.intersection(tree.entries)))
