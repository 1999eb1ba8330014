"""Looks into a tree without listing all of it, which would be slow in a large repository."""

import re
from collections.abc import Iterable

from pipeline.workspace.trees import Tree

TEST_GLOBS = ("*[Tt]est*", "*spec*", "*e2e*")  # these spare git from searching the source


def names_in(tree: Tree, folder: str) -> list[str]:
    """The entries of one folder."""
    found = tree.repository.read_object(f"{tree.id}:{folder}")
    if found is None or found[1] != "tree":
        return []
    names = re.findall(rb"(?s)\d+ ([^\0]*\0).{%d}" % (len(tree.id) // 2), found[2])
    return b"".join(names).decode(errors="surrogateescape").split("\0")[:-1]


class Folders:
    """Says which paths exist. Most places where an import may lead do not, and asking git about each is slow."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._names: dict[str, set[str]] = {}

    def has(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if folder not in self._names:
            self._names[folder] = set(names_in(self._tree, folder) if not folder or self.has(folder) else ())
        return name in self._names[folder]


def files_with(tree: Tree, words: Iterable[str], globs: Iterable[str]) -> list[str]:
    """The files that match a glob and hold any of the words."""
    patterns = "".join(f"{word}\n" for word in sorted(words) if word.strip() and "\n" not in word)
    if not patterns:
        return []
    options = ("grep", "-lzFw", "--text", "--no-color", "--no-recurse-submodules", "-f", "-", tree.id, "--", *globs)
    found = tree.repository.run(
        *options, stdin=patterns.encode(errors="surrogateescape"), env={"GIT_LITERAL_PATHSPECS": "0"}, ok=(0, 1)
    )
    return [row.partition(":")[2] for row in found.decode(errors="surrogateescape").split("\0")[:-1]]
