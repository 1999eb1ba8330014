"""Parses and lowers test files, doing nothing twice for the two sides of a change."""

from functools import cached_property, lru_cache

from tree_sitter import Tree

from pipeline.integrity.languages import extension_of, reader_for
from pipeline.integrity.syntax import Block

_RECENT_FILES = 16


class ParsedFile:
    def __init__(self, path: str, source: bytes, earlier: "ParsedFile | None") -> None:
        self._reader, self._source = reader_for(extension_of(path)), source
        tree = self._reader.tree(source, earlier._edited_to(source)) if earlier else None
        self._tree: Tree = self._reader.tree(source) if tree is None or tree.root_node.has_error else tree
        self.root = self._tree.root_node

    @cached_property
    def block(self) -> Block:
        return self._reader.block(self.root)

    def _edited_to(self, new: bytes) -> Tree:
        """This tree, told which bytes differ, so that the parser keeps the rest."""
        old = self._source
        start = _common_length(old, new)
        tail = _common_length(old[start:][::-1], new[start:][::-1])
        old_end, new_end = len(old) - tail, len(new) - tail
        tree = self._tree.copy()
        tree.edit(start, old_end, new_end, _point(old, start), _point(old, old_end), _point(new, new_end))
        return tree


def parsed(path: str, source: bytes) -> ParsedFile:
    source, versions = source.replace(b"\r\n", b"\n"), _versions(path)
    if source not in versions:
        made = ParsedFile(path, source, next(reversed(versions.values()), None))
        if len(versions) > 1:
            del versions[next(iter(versions))]
        versions[source] = made
    return versions[source]


@lru_cache(_RECENT_FILES)
def _versions(path: str) -> dict[bytes, ParsedFile]:
    return {}


def _common_length(first: bytes, second: bytes) -> int:
    size = min(len(first), len(second))
    differences = int.from_bytes(first[:size], "big") ^ int.from_bytes(second[:size], "big")
    return size - (differences.bit_length() + 7) // 8


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1
