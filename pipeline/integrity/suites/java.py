"""JUnit 3, 4 and 5, and TestNG."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import folding
from pipeline.integrity.evaluation.errors import expect_error
from pipeline.integrity.evaluation.evaluator import Evaluator
from pipeline.integrity.evaluation.scopes import Class, Closure
from pipeline.integrity.evaluation.statements import SELF
from pipeline.integrity.lookup import names_in
from pipeline.integrity.patterns import lazy
from pipeline.integrity.suites.base import UNCOLLECTED, Run, Suite, Test, expect_failure
from pipeline.integrity.terms import (
    FALSE,
    NONE,
    Term,
    called_name,
    last_name,
    literal,
    op,
    sequence,
    split_arguments,
    term,
)

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

_TEST_MARK = lazy(rb"@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory|Theory|Property)\b")
_TESTS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "Theory", "Property"}
_BEFORE = {"Before", "BeforeEach", "BeforeAll", "BeforeClass", "BeforeMethod"}
_INJECTED = lazy(r"@(?:Parameterized\.)?Parameter\b(?:\(\D{0,12}(\d{1,3})\))?[^;(]{1,200}?(\w+);")
_COLLECTED = lazy(r"/(Test\w*|\w*(Tests?|TestCase|IT|Spec))\.java$")


def _marks(value: Term) -> dict[str, Term]:
    return {called_name(mark): mark for mark in value.value.definition.header.decorators}


def _methods(owner: Class) -> dict[str, Term]:
    members = {key: v for ancestor in reversed(list(owner.lineage())) for key, v in ancestor.members.names.items()}
    return {key: v.parts[0] if v.is_op("overloads") else v for key, v in members.items() if v.live}


class JavaSuite(Suite):
    def locate(self, module: "Module", source: str) -> tuple[list[str], str]:
        package = re.search(rb"^package ([\w.]+)", module.source, re.MULTILINE)
        root = module.folder.removesuffix(package[1].decode().replace(".", "/")) if package else f"{module.folder}/"
        is_library = source.startswith(("java.", "org.junit.", "org.assertj."))
        return [] if is_library else [f"{root}{source.replace('.', '/')}.java"], source.rpartition(".")[2]

    def imported(self, module: "Module", name: str) -> Term | None:
        main = module.scope.names.get(module.path.rpartition("/")[2].removesuffix(".java"))
        return main.value.find(name) if name and main and main.kind == "class" else main

    def neighbour(self, module: "Module", name: str) -> Term | None:
        program = module.program
        if not name[:1].isupper():
            return None
        if module.folder not in program.folder_indexes:
            files = names_in(program.tree, module.folder)
            program.folder_indexes[module.folder] = {f.removesuffix(".java"): f"{module.folder}/{f}" for f in files}
        home = program.folder_indexes[module.folder].get(name, module.path)
        other = program.module(home) if home != module.path else None
        return other.scope.names.get(name) if other else None

    def is_test_method(self, name: str, member: Term) -> bool:
        return member.kind == "closure" and (
            name.startswith("test") or bool(_TEST_MARK.search(member.value.definition.source))
        )

    def collect(self, module: "Module") -> Iterator[Test]:
        for name, value in list(module.scope.names.items()):
            if value.kind == "class":
                yield from self._tests(module, name, [value], _COLLECTED.search(f"/{module.path}") is not None)

    def _tests(self, module: "Module", prefix: str, classes: list[Term], runs: bool) -> Iterator[Test]:
        owner: Class = classes[-1].value
        by_name = any(last_name(base).endswith("TestCase") for base in owner.outside_bases())
        for name, member in _methods(owner).items():
            if member.kind == "class" and member.value.scope is owner.members:
                nested = not {"Nested", "static"}.isdisjoint(_marks(member))
                yield from self._tests(module, f"{prefix}::{name}", [*classes, member], runs and nested)
            elif self.is_test_method(name, member) and (
                (by_name and not member.value.definition.header.parameters) or not _TESTS.isdisjoint(_marks(member))
            ):
                test = Test(module, f"{prefix}::{name}", member.value, partial(_runs, member, classes), uses=classes)
                hidden = not {"private", "static"}.isdisjoint(_marks(member)) or "abstract" in _marks(classes[-1])
                test.guards = () if runs and not hidden else (UNCOLLECTED,)
                yield test


def _runs(function: Term, classes: list[Term], state: Evaluator) -> Iterator[Run]:
    closure: Closure = function.value
    rows: list[Sequence[Term]] = []
    for called, mark in _marks(function).items():
        if called.endswith("Source"):
            positional, named = split_arguments(state.value(part, closure.scope) for part in mark.parts[1:])
            values = [*positional, *(value for key, value in named.items() if not key.startswith("delimiter"))]
            rows += _rows(state, called, values[0] if values else NONE, closure)
    for fields in _class_rows(state, classes[-1].value) or [()]:
        for row in rows or [()]:
            yield partial(_run, function, classes, fields, row)


def _class_rows(state: Evaluator, owner: Class) -> list[Sequence[Term]]:
    """JUnit 4's Parameterized runner builds the class once for each row."""
    methods = (member for member in _methods(owner).values() if member.kind == "closure")
    factories = [m for m in methods if b"Parameters" in m.value.definition.source[:200] and "Parameters" in _marks(m)]
    return _spread(_items(state, factories))


def _items(state: Evaluator, factories: Iterable[Term]) -> list[Term]:
    tables = (state.call(factory, ()) for factory in factories)
    tables = (t.parts[0] if t.kind == "list" and len(t.parts) == 1 and _is_table(t.parts[0]) else t for t in tables)
    return [row for table in tables for row in folding.items_of(table) or [op("item", table)]]


def _is_table(value: Term) -> bool:
    return value.kind == "list" and bool(value.parts) and all(row.kind == "list" for row in value.parts)


def _spread(items: list[Term]) -> list[Sequence[Term]]:
    return [item.parts if item.kind == "list" else [item] for item in items]


def _rows(state: Evaluator, source: str, given: Term, test: Closure) -> list[Sequence[Term]]:
    items = list(given.parts) if given.kind == "list" else [given]
    if source == "CsvSource":
        lines = [line for item in items for line in str(item.value).splitlines() if line.strip()]
        return [[_cell(cell.strip()) for cell in re.split(r"[,|;](?=(?:[^']*'[^']*')*[^']*$)", line)] for line in lines]
    if source == "MethodSource":
        factories = (test.scope.find(item.value or test.definition.name) for item in items)
        items = _items(state, (f.parts[0] if f.parts else f for f in factories if f and f.live))
    elif source not in ("ValueSource", "NullSource"):
        items = [op("item", literal(source), given)]
    return _spread(items)


def _cell(text: str) -> Term:
    if re.fullmatch(r"-?\d{1,30}(\.\d+)?", text):
        return literal(float(text) if "." in text else int(text))
    return literal({"true": True, "false": False, "": None}.get(text, text.strip("'")))


def _run(function: Term, classes: list[Term], fields: Sequence[Term], row: Sequence[Term], state: Evaluator) -> None:
    state.instances[SELF] = classes[-1].value
    state.row = state.plain(sequence((*fields, *row))) if fields or row else None
    if classes[-1].value.find("constructor"):
        state.call(state.member(SELF, "constructor"), fields)
    elif fields:
        injected = _INJECTED.findall(classes[-1].value.definition.source.decode(errors="replace"))
        state.fields |= {(SELF, name): fields[int(at or 0)] for at, name in injected if int(at or 0) < len(fields)}
    expected = None
    for value in (*classes, function):
        state.place = (value.value.scope.module.path, value.value.definition.node)
        for called, mark in _marks(value).items():
            options = split_arguments(mark.parts[1:])[1]
            if called in ("Disabled", "Ignore") or options.get("enabled") is FALSE:
                state.skip()
            elif called in ("Tag", "Category") and mark.parts[1:]:
                tag = last_name(mark.parts[1]) or str(mark.parts[1].value)
                if state.module.program.selection.deselects_tag(tag, state.module.path):
                    state.skip(op("deselected", literal(tag)))
            elif called.startswith(("Disabled", "Enabled")):
                state.skip(op(called, *(state.plain(state.value(p, function.value.scope)) for p in mark.parts[1:])))
            elif written := options.get("expected") or options.get("expectedExceptions"):
                expected = state.value(written, function.value.scope)
    for owner in classes:
        for name, member in _methods(owner.value).items():
            if member.kind == "closure" and (
                name == "setUp"
                or (b"Before" in member.value.definition.source[:200] and not _BEFORE.isdisjoint(_marks(member)))
            ):
                state.call(term("closure", member.value._replace(instance=SELF)), ())
    state.last_value = NONE
    test = partial(state.call, term("closure", function.value._replace(instance=SELF)), row)
    if expected is None:
        test()
        if state.expected_error:
            expect_error(state, state.plain(state.last_value), *state.expected_error)
    else:
        expect_failure(state, test, [expected])


SUITE = JavaSuite()
