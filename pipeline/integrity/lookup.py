"""Looks into a tree without listing all of it, which would be slow in a large repository."""

from collections.abc import Iterable

from pipeline.workspace.trees import Tree

TEST_GLOBS = ("*[Tt]est*", "*spec*", "*e2e*")  # these spare git from searching the source


def names_in(tree: Tree, folder: str) -> list[str]:
    """The entries of one folder."""
    found = tree.repository.read_object(f"{tree.id}:{folder}")
    if found is None or found[1] != "tree":
        return []
    names, content, at = [], found[2], 0
    while at < len(content):
        end = content.index(b"\0", at)
        names.append(content[at:end].partition(b" ")[2].decode(errors="surrogateescape"))
        at = end + 1 + len(tree.id) // 2
    return names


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
