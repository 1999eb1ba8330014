"""Finds the mutants on chosen lines: mutmut's, and deleted statements, replaced returns and forced conditions."""

import re
import warnings
from collections.abc import Iterator

from tree_sitter import Node

from pipeline.mutation.mutants import Mutant
from pipeline.mutation.operators import variants
from pipeline.mutation.syntax import Source, ancestors, lines_of, text

Edit = tuple[Node, str, str]  # a node, an operator, and the node's new text

_SIMPLE = {"return_statement", "raise_statement", "assert_statement", "delete_statement", "expression_statement"}
_SIMPLE |= {"break_statement", "continue_statement", "assignment", "augmented_assignment"}
_HEADER_FIELDS = {  # the expressions in a compound statement's own lines
    **dict.fromkeys(("if_statement", "elif_clause", "while_statement"), "condition"),
    **dict.fromkeys(("default_parameter", "typed_default_parameter", "keyword_argument"), "value"),
    "for_statement": "right",
    "match_statement": "subject",
}
_FORCED = {"if_statement": ("True", "False"), "elif_clause": ("True", "False"), "while_statement": ("False",)}
_LITERALS = {"integer", "float", "string", "true", "false"}
_TEACHES_NOTHING = re.compile(
    r"""(await\s+)?(\w+\.)*_*(\w+_)?(?i:log|logger|logging)\.(debug|info|warn|warning|error|exception|critical|log)\(
      | [\w.]+\s*(:[^=]+)?=\s*(\w+\.)*(getLogger|get_logger|TypeVar|NewType|ParamSpec)\(
      | __all__\b | \w+\s*:\s*["']?(\w+\.)?TypeAlias\b
      | if\s+(\w+\.)?TYPE_CHECKING\s*:(?![\s\S]*\belse\b) | @(\w+\.)?overload\b""",
    re.VERBOSE,
)
_MAY_NOT_COMPILE = {"keyword", "match", "pattern", "statement", "assignment", "return"}
_NEVER_FORCED = re.compile(r"TYPE_CHECKING|__name__ *==")


def mutants_on(source: Source, wanted: set[int]) -> list[Mutant]:
    """A SyntaxError if the file cannot be read."""
    if source.root.has_error:
        raise SyntaxError("it has a syntax error")
    wanted = wanted - source.exempt.keys()
    mutants: dict[tuple[int, int, str], Mutant] = {}
    for node, operator, new in _edits(source.root, wanted):
        mutant = _narrowed(source, node, operator, new)
        if mutant and mutant.line in wanted and (operator not in _MAY_NOT_COMPILE or _compiles(mutant)):
            mutants.setdefault((mutant.start, mutant.end, mutant.text), mutant)
    return sorted(mutants.values(), key=lambda mutant: mutant.line)


def _edits(parent: Node, wanted: set[int]) -> Iterator[Edit]:
    done = _header_expressions(parent)
    for node in (child for child in parent.named_children if child not in done):
        if node.type == "type" or wanted.isdisjoint(lines_of(node)) or _TEACHES_NOTHING.match(text(node)[:2000]):
            continue
        if node.type in _SIMPLE:
            yield from _of_statement(node)
            continue
        if node.type == "case_pattern":
            yield from _of_pattern(node)
            continue
        for expression in _header_expressions(node):
            if not wanted.isdisjoint(lines_of(expression)) and not _NEVER_FORCED.search(text(expression)):
                yield from ((expression, *variant) for variant in variants(text(expression), is_statement=False))
                yield from ((expression, "condition", value) for value in _FORCED.get(node.type, ()))
        if node.type == "case_clause" and sum(child.type == "case_clause" for child in parent.children) > 1:
            yield node, "match", ""
        if node.type != "with_item":
            yield from _edits(node, wanted)


def _header_expressions(node: Node) -> list[Node]:
    if node.type in ("decorator", "if_clause", "with_item"):
        inner = node.named_children[0]
        return [inner.named_children[0] if inner.type == "as_pattern" else inner]
    return node.children_by_field_name(_HEADER_FIELDS[node.type]) if node.type in _HEADER_FIELDS else []


def _of_statement(node: Node) -> Iterator[Edit]:
    inner = node.named_children[0] if node.type == "expression_statement" else node
    if inner.type in ("string", "concatenated_string", "ellipsis"):
        return
    yield from ((node, *variant) for variant in variants(text(node), is_statement=True))
    if node.type == "return_statement" and node.named_child_count:
        if node.named_children[0].type not in ("none", "false"):  # None would pass for False
            yield node, "return", "return None"
    elif _is_worth_deleting(node, inner):
        yield node, "statement", "pass"


def _is_worth_deleting(statement: Node, inner: Node) -> bool:
    """Without its first assignment a name is only undefined, and `= None` has asked that question already."""
    if inner.type != "assignment":
        return statement.type != "assert_statement"
    target, owner = inner.child_by_field_name("left"), statement.parent and statement.parent.parent
    is_conditional = owner is not None and not owner.type.endswith("_definition")
    has_value = inner.child_by_field_name("right") is not None
    return has_value and target is not None and (target.type in ("attribute", "subscript") or is_conditional)


def _of_pattern(node: Node) -> Iterator[Edit]:
    if node.type in _LITERALS:
        yield from ((node, "pattern", new) for _, new in variants(text(node), is_statement=False))
    else:
        yield from (edit for child in node.named_children for edit in _of_pattern(child))


def _narrowed(source: Source, node: Node, operator: str, new: str) -> Mutant | None:
    """The edit without the lines that it leaves as they were."""
    old_lines, new_lines, start, end = text(node).split("\n"), new.split("\n"), node.start_byte, node.end_byte
    if old_lines == new_lines:
        return None
    while min(len(old_lines), len(new_lines)) > 1 and old_lines[0] == new_lines[0]:
        start += len(old_lines.pop(0).encode()) + 1
        new_lines.pop(0)
    while min(len(old_lines), len(new_lines)) > 1 and old_lines[-1] == new_lines[-1]:
        end -= len(old_lines.pop().encode()) + 1
        new_lines.pop()
    holders = ((name, f) for name, f in source.functions_on({node.start_point.row + 1}) if _is_in_body(node, f))
    # Losing its only yield changes a function even where that line never runs.
    function = next(holders, None) if text(node).count("yield") == new.count("yield") else None
    stop = "__import__('os')._exit(1)"
    tripwire = None if operator in ("match", "pattern") else (node.start_byte, node.end_byte, stop)
    return Mutant(source, start, end, "\n".join(new_lines), operator, function, tripwire)


def _is_in_body(node: Node, function: Node) -> bool:
    return any(outer == function.child_by_field_name("body") for outer in ancestors(node))


def _compiles(mutant: Mutant) -> bool:
    """True as well if our Python cannot compile the original either; then the tests decide."""

    def compiles(code: str | bytes) -> bool:
        try:
            with warnings.catch_warnings(action="ignore"):
                compile(code, "<mutant>", "exec", dont_inherit=True)
        except SyntaxError:
            return False
        return True

    if not mutant.function:
        return compiles(mutant.content) or not compiles(mutant.source.content)
    source, function = mutant.source, mutant.function[1]
    return compiles(source.alone(function, (mutant.start, mutant.end, mutant.text))) or not compiles(
        source.alone(function)
    )
