"""The mutants on chosen lines of a file."""

import difflib
import io
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from pipeline.core.findings import MutantOutcome, MutantResult
from pipeline.mutation.operators import variants

_WRAPPER = "if 1:\n"  # lets an indented method parse alone, with its indentation kept


@dataclass(frozen=True)
class Mutant:
    path: str
    line: int
    original: list[str]
    mutated: list[str]

    @property
    def content(self) -> bytes:
        return "".join(self.mutated).encode()

    def result(self, outcome: MutantOutcome) -> MutantResult:
        rows = list(difflib.unified_diff(self.original, self.mutated, f"a/{self.path}", f"b/{self.path}"))
        patch = "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)
        before, after = (" ".join(row[1:].strip() for row in rows[2:] if row[0] == sign) for sign in "-+")
        return MutantResult(self.path, self.line, outcome, patch, before, after)


def mutants_on(path: str, content: bytes, wanted: set[int]) -> list[Mutant]:
    lines = _lines(content.decode())
    mutants = []
    for statement in _statements(Parser(Language(tree_sitter_python.language())).parse(content).root_node):
        start, end = statement.start_point.row, statement.end_point.row + 1
        if wanted.isdisjoint(range(start + 1, end + 1)):
            continue
        wrapper = _WRAPPER if lines[start][0].isspace() else ""
        code = wrapper + "".join(lines[start:end])
        for variant in dict.fromkeys(variants(code)):
            if variant == code or not variant.startswith(wrapper) or (_compiles(code) and not _compiles(variant)):
                continue
            mutated = [*lines[:start], *_lines(variant[len(wrapper) :]), *lines[end:]]
            line = next((n for n in range(start, end) if lines[n : n + 1] != mutated[n : n + 1]), end - 1) + 1
            if line in wanted and "pragma: no mutate" not in lines[line - 1]:
                mutants.append(Mutant(path, line, lines, mutated))
    return mutants


def _lines(text: str) -> list[str]:
    return list(io.StringIO(text, newline="\n"))


def _statements(block: Node) -> Iterator[Node]:
    """Top-level statements, and those of classes: parsing only these keeps a large file quick."""
    for statement in block.named_children:
        definition = statement.child_by_field_name("definition") or statement
        body = definition.child_by_field_name("body")
        if definition.type == "class_definition" and body and body.start_point.row > definition.start_point.row:
            yield from _statements(body)
        elif statement.type != "comment":
            yield statement


def _compiles(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code.encode(), "<mutant>", "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True
