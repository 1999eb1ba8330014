"""Questions about a Python file's shape. tree-sitter answers them, so the project's Python may be newer than ours."""

import re
from collections.abc import Iterator
from functools import cached_property

import tree_sitter_python
from tree_sitter import Language, Node, Parser

from pipeline.core.digests import digest

_LANGUAGE = Language(tree_sitter_python.language())
_PRAGMA = re.compile(rb"#.*\bpragma: no mutate\b[: ]*(\w*)")
_CONTAINERS = {"module", "block", "decorated_definition", "class_definition", "if_statement", "try_statement"}
_CONTAINERS |= {"elif_clause", "else_clause", "except_clause", "finally_clause", "with_statement"}


def text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def lines_of(node: Node) -> range:
    return range(node.start_point.row + 1, node.end_point.row + 2)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def whole(definition: Node) -> Node:
    """With its decorators."""
    return definition.parent if definition.parent and definition.parent.type == "decorated_definition" else definition


class Source:
    def __init__(self, path: str, content: bytes) -> None:
        self.path, self.content = path, content
        self.root = Parser(_LANGUAGE).parse(content).root_node

    @cached_property
    def functions(self) -> list[tuple[str, Node]]:
        """Functions and methods, but not those inside others, named as pytest would: `Class::method`."""
        return list(_functions(self.root, ""))

    def functions_on(self, lines: set[int]) -> list[tuple[str, Node]]:
        return [(name, node) for name, node in self.functions if not lines.isdisjoint(lines_of(whole(node)))]

    def names_leading_to(self, lines: set[int]) -> set[str]:
        """What a test would mention to reach these lines: their functions and classes, and callers in this file."""
        own = {name for name, _ in self.functions_on(lines)}
        called = {name.rpartition("::")[2] for name in own if not name.endswith("__")}
        pattern = re.compile(rf"\b({'|'.join(map(re.escape, called))})\b")
        callers = {name for name, node in self.functions if called and pattern.search(text(node))}
        top_level = (node for node in self.root.children if not lines.isdisjoint(lines_of(node)))
        constants = {found[0] for node in top_level if (found := re.match(r"\w+(?= *[:=])", text(node)))}
        return {part for name in own | callers for part in name.split("::") if not part.endswith("__")} | constants

    @cached_property
    def digests(self) -> dict[str, str]:
        """Of each function's body by name, and under "" of all that lies between the bodies."""
        parts: dict[str, list[str]] = {"": []}
        end = 0
        for name, node in self.functions:
            body = node.child_by_field_name("body") or node
            # Whether a function is a generator shows without its body running.
            parts[""].append(f"{self.content[end : body.start_byte].hex()} {'yield' in text(body)}")
            parts.setdefault(name, []).append(text(body))
            end = body.end_byte
        parts[""].append(self.content[end:].hex())
        return {name: digest(texts)[:16] for name, texts in parts.items()}

    @cached_property
    def exempt(self) -> dict[int, int]:
        """Lines under a `# pragma: no mutate`, in mutmut's three forms, each with the line of its pragma."""
        exempt: dict[int, int] = {}
        lines = self.content.split(b"\n") if b"no mutate" in self.content else []
        for number, line in enumerate(lines, 1):
            if not (found := _PRAGMA.search(line)) or not (comment := self._comment_at(number, len(line.rstrip()) - 1)):
                continue
            last = number
            if found[1] == b"start":
                later = (n for n in range(number, len(lines)) if b"no mutate end" in lines[n - 1])
                last = next(later, len(lines))
            elif found[1] == b"block" and comment.parent:
                last = lines_of(comment.parent)[-1]
            exempt |= dict.fromkeys(range(number, last + 1), number)
        return exempt

    def _comment_at(self, line: int, column: int) -> Node | None:
        node = self.root.descendant_for_point_range((line - 1, column), (line - 1, column))
        return node if node and node.type == "comment" else None

    def alone(self, function: Node, edit: tuple[int, int, str] = (0, 0, "")) -> str:
        """Just this function, on its own lines and inside its classes, ready to compile."""
        node = whole(function)
        lines = [""] * node.start_point.row
        for outer in ancestors(node):
            if outer.type not in ("block", "module", "decorated_definition") and not outer.type.endswith("_clause"):
                name = text(outer.child_by_field_name("name"))
                lines[outer.start_point.row] = self._indent(outer) + (f"class {name}:" if name else "if 1:")
        for future in (child for child in self.root.children if child.type == "future_import_statement"):
            lines[future.start_point.row] = " ".join(text(future).split())
        start, end, replacement = edit if edit[1] else (node.end_byte, node.end_byte, "")
        own = self.content[node.start_byte : start].decode() + replacement + self.content[end : node.end_byte].decode()
        return "\n".join([*lines, self._indent(node) + own, ""])

    def _indent(self, node: Node) -> str:
        return self.content[node.start_byte - node.start_point.column : node.start_byte].decode().lstrip("\ufeff")


def _functions(parent: Node, prefix: str) -> Iterator[tuple[str, Node]]:
    for node in parent.named_children:
        if node.type == "function_definition":
            yield prefix + text(node.child_by_field_name("name")), node
        elif node.type in _CONTAINERS:
            inner = f"{text(node.child_by_field_name('name'))}::" if node.type == "class_definition" else ""
            yield from _functions(node, prefix + inner)
