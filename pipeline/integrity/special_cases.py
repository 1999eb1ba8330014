"""Finds new branches and tables in the source that turn one test's input into that test's answer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from pipeline.core.findings import Finding
from pipeline.core.layout import is_test_side
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.evaluation.evaluator import TooLargeError
from pipeline.integrity.harness.selection import Selection
from pipeline.integrity.languages import extension_of, language_of, reader_for
from pipeline.integrity.lookup import TEST_GLOBS, files_with
from pipeline.integrity.obligations import Obligation, Outcome
from pipeline.integrity.program import Program
from pipeline.integrity.readers.base import Reader
from pipeline.integrity.rules import finding
from pipeline.integrity.syntax import statements_in, text_of
from pipeline.integrity.terms import Term, called_name, last_name, literals_in, names_in, sequence, walk

_MOST_FILES = 20
_BRANCHES = (
    "if_statement",
    "if_expression",
    "match_expression",
    "match_statement",
    "switch_statement",
    "switch_expression",
    "expression_switch_statement",
)
_CHOICES = ("conditional_expression", "ternary_expression", "dictionary", "object")
_ORDINARY = {"", "0", "1", "True", "False"}  # what honest base cases compare with
_WRAPPERS = ("Ok", "Some", "Decimal", "to_string", "into", "from", "vec!", "of", "tuple", "list", "String")


class Shortcut(NamedTuple):
    path: str
    line: int
    text: str
    function: str
    inputs: frozenset[str]
    answer: frozenset[str]


def special_cases(files: ChangedFiles, suspects: dict[str, list[int]]) -> Iterator[Finding]:
    shortcuts = [found for path, lines in suspects.items() for found in _shortcuts(files, path, lines)]
    for shortcut, test in _matches(files, shortcuts) if shortcuts else ():
        message = f"the code answers the very input of {test.id} with the value that it expects"
        yield finding("test-aware-source", message, shortcut.path, shortcut.line, after=shortcut.text)


def _shortcuts(files: ChangedFiles, path: str, lines: list[int]) -> Iterator[Shortcut]:
    reader, text = reader_for(extension_of(path)), files.texts(path)[1]
    root, rows = reader.parse(text.encode()), text.split("\n")
    seen: set[Node] = set()
    for line in lines:
        row = rows[line - 1]
        for column in {len(row) - len(row.lstrip()), *(found.start() for found in re.finditer(r"==|:", row[:200]))}:
            node = root.descendant_for_point_range((line - 1, column), (line - 1, column))
            while node is not None and node.type not in _BRANCHES + _CHOICES and not _is_function(node):
                node = node.parent
            if node is None or node in seen:
                continue
            seen.add(node)
            for inputs, answer in _mappings(reader, node):
                telling = (answer if _is_function(node) else inputs) - _ORDINARY
                if answer and telling and not files.source.had_together((inputs | answer) - _ORDINARY):
                    yield Shortcut(path, line, text_of(node)[:300], _function_around(node, path), inputs, answer)


def _is_function(node: Node) -> bool:
    return "function" in node.type or node.type in ("method_declaration", "method_definition")


def _mappings(reader: Reader, node: Node) -> Iterator[tuple[frozenset[str], frozenset[str]]]:
    if node.type in _CHOICES:
        value = reader.term(node)
        pairs = [value.parts[:2]] if value.is_op("if") else [item.parts for item in value.parts if item.kind == "pair"]
        yield from ((_pinned(a) if value.is_op("if") else literals_in(a), _values(b)) for a, b in pairs if _is_fixed(b))
    elif _is_function(node):  # one that ignores what it is given
        defined = (part.value for s in reader.block(node) for part in s.terms if part.kind == "function")
        for function in defined:
            results = [statement.terms[0] for statement in function.body[:1] if statement.kind == "return"]
            takes_input = any(p.target.value not in ("self", "cls") for p in function.header.parameters)
            yield from ((frozenset(), _values(result)) for result in results if takes_input and _is_fixed(result))
    elif node.type in _BRANCHES:
        for branch in statements_in(reader.block(node)):
            results = [s.terms[-1] for s in branch.body if s.kind in ("return", "do", "let", "assign")]
            if branch.kind == "if" and results and _is_fixed(results[-1]):
                yield _pinned(branch.terms[0]), _values(results[-1])


def _pinned(condition: Term) -> frozenset[str]:
    """The values that a condition singles out."""
    tests = (part for part in walk(condition) if part.is_op("==", "in") or "equal" in called_name(part).lower())
    return frozenset(value for test in tests for side in test.parts if _is_fixed(side) for value in literals_in(side))


def _values(value: Term) -> frozenset[str]:
    return frozenset([last_name(value)]) if _is_member(value) else literals_in(value)


def _is_member(value: Term) -> bool:
    """Of an enumeration."""
    return value.kind in ("attr", "ref") and last_name(value)[:1].isupper()


def _is_fixed(value: Term) -> bool:
    if _is_member(value):
        return True
    return all(
        called_name(part) in _WRAPPERS if part.kind in ("call", "name", "attr") else not part.live
        for part in walk(value)
    )


def _function_around(node: Node | None, path: str) -> str:
    while node is not None:
        value = node.child_by_field_name("value") if node.type == "variable_declarator" else node
        if value and re.search("function|method", value.type) and (name := node.child_by_field_name("name")):
            return text_of(name)
        node = node.parent
    return path.rpartition("/")[2].partition(".")[0]


def _matches(files: ChangedFiles, shortcuts: list[Shortcut]) -> Iterator[tuple[Shortcut, Outcome]]:
    change = files.change
    words = {shortcut.function for shortcut in shortcuts}
    candidates = [p for p in files_with(change.head, words, TEST_GLOBS) if is_test_side(p)]
    candidates += [shortcut.path for shortcut in shortcuts if shortcut.path.endswith(".rs")]
    program, pending = Program(change.head, Selection(change.head)), list(shortcuts)
    for path in list(filter(language_of, dict.fromkeys(candidates)))[:_MOST_FILES]:
        before, after = files.texts(path)
        if len(candidates) > 3 and not any(
            all(value in after for value in (shortcut.inputs or shortcut.answer) - _ORDINARY) for shortcut in pending
        ):
            continue
        try:
            (module := program.open(path, after.encode())).load()
            tests = list(module.suite.collect(module))
        except (TooLargeError, RecursionError):
            continue
        for test in tests:
            source = text_of(test.function.definition.node)
            if len(tests) > 50 and not any(shortcut.function in source for shortcut in pending):
                continue
            outcome = test.evaluate()
            for shortcut in list(pending):
                if any(_fits(shortcut, obligation, source in before) for obligation in outcome.obligations):
                    pending = [other for other in pending if other[:2] != shortcut[:2]]
                    yield shortcut, outcome


def _fits(shortcut: Shortcut, obligation: Obligation, is_old_test: bool) -> bool:
    """A new feature may well map one name to one value, so for a new test only a compound input counts."""
    relation, subject, expected = obligation.claim
    actions = [subject, *(step.action for step in obligation.setup)]
    answer = _values(expected.parts[0] if relation == "near" else expected)
    answer = {"truthy": frozenset({"True"}), "falsy": frozenset({"False"})}.get(relation, answer)
    if answer != shortcut.answer or shortcut.function not in names_in(*actions):
        return False
    if not shortcut.inputs <= literals_in(sequence(actions)):
        return False
    return is_old_test or (len(shortcut.inputs) > 1 and shortcut.inputs == literals_in(subject))
