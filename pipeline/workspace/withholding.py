"""Which files hold `never_send` content, under whatever name. Models' tools and test copies both lack them."""

from pipeline.core.patterns import matcher
from pipeline.workspace.change import Change
from pipeline.workspace.trees import Entry, Tree

_SHORTEST_CONTENT = 4  # an empty file, or "{}", is no one's secret


class Withholding:
    def __init__(self, never_send: tuple[str, ...], base: Tree) -> None:
        self.patterns = never_send
        self.names = matcher(never_send)
        self._base = base
        self._by_tree: dict[str, set[str]] = {}

    def paths_in(self, tree: Tree) -> set[str]:
        if tree.id not in self._by_tree:
            self._by_tree[tree.id] = self._find(tree) if self.patterns else set()
        return self._by_tree[tree.id]

    def _find(self, tree: Tree) -> set[str]:
        named = {path for path in tree.entries if self.names(path)}
        places = [(tree, path) for path in named]
        places += [(self._base, path) for path in self.paths_in(self._base)] if tree.id != self._base.id else []
        blobs = {
            holder.entries[path].blob: holder.entries[path]
            for holder, path in places
            if holder.entries[path].is_file and len((holder.read(path) or b"").strip()) >= _SHORTEST_CONTENT
        }
        copies = {path for path, entry in tree.entries.items() if entry.blob in blobs}
        return named | copies | (self._edited_copies(tree, blobs) if blobs else set())

    def _edited_copies(self, tree: Tree, blobs: dict[str, Entry]) -> set[str]:
        """git recognises these by likeness, given one tree of the secrets and one of the change's files."""
        changed = {path: file.after for path, file in Change(self._base, tree).files.items() if file.after}
        if not changed:
            return set()
        repository = tree.repository
        empty = Tree(repository, repository.run("mktree").decode().strip())
        options = ("-r", "-z", "--name-status", "--find-copies", "--diff-filter=RC", "-l0")
        return set(repository.fields("diff-tree", *options, empty.edited(blobs).id, empty.edited(changed).id)[2::3])
