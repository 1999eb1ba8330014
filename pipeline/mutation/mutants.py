"""A mutant: one small edit to one file."""

import io
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from pipeline.core.digests import digest
from pipeline.mutation.syntax import Source, whole


@dataclass(frozen=True, eq=False)
class Mutant:
    source: Source
    start: int  # bytes
    end: int
    text: str
    operator: str
    function: tuple[str, Node] | None  # None if the edit takes effect during import
    tripwire: tuple[int, int, str] | None = None  # another edit, which ends any program that gets this far

    @property
    def path(self) -> str:
        return self.source.path

    @cached_property
    def line(self) -> int:
        return self.source.content.count(b"\n", 0, self.start) + 1

    @property
    def content(self) -> bytes:
        return self.source.content[: self.start] + self.text.encode() + self.source.content[self.end :]

    @cached_property
    def key(self) -> str:
        """The same after edits to other functions of the file."""
        name, offset = (self.function[0], whole(self.function[1]).start_byte) if self.function else ("", 0)
        context = self.source.digests[name] if name else digest(self.source.digests)
        namesakes = [node.id for other, node in self.source.functions if other == name]
        which = namesakes.index(self.function[1].id) if self.function else 0
        return digest([self.path, name, which, context, self.start - offset, self.end - offset, self.text])[:16]

    @cached_property
    def sides(self) -> tuple[str, str]:
        """The whole lines that it touches, before and after."""
        content = self.source.content
        head = content[content.rfind(b"\n", 0, self.start) + 1 : self.start].decode()
        tail = content[self.end : (content.find(b"\n", self.end) + 1 or len(content))].decode()
        return head + content[self.start : self.end].decode() + tail, head + self.text + tail

    @property
    def patch(self) -> str:
        lines, (before, after) = _lines(self.source.content.decode()), map(_lines, self.sides)
        first = max(self.line - 4, 0)
        above, below = lines[first : self.line - 1], lines[self.line - 1 + len(before) :][:3]
        rows = [f" {row}" for row in above] + [f"-{row}" for row in before] + [f"+{row}" for row in after]
        rows += [f" {row}" for row in below]
        old, new = (f"{first + 1},{len(above) + len(side) + len(below)}" for side in (before, after))
        body = "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)
        return f"--- a/{self.path}\t\n+++ b/{self.path}\t\n@@ -{old} +{new} @@\n{body}"


def _lines(text: str) -> list[str]:
    return list(io.StringIO(text, newline="\n"))
