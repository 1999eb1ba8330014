"""Rust's #[test] functions, in test files and in the test modules of source files."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pipeline.core.layout import is_test_side
from pipeline.integrity.evaluation.evaluator import Evaluator
from pipeline.integrity.evaluation.scopes import Closure, Scope
from pipeline.integrity.patterns import lazy
from pipeline.integrity.suites.base import Run, Suite, Test, ancestors, expect_failure
from pipeline.integrity.syntax import Block, Definition, Header, Statement
from pipeline.integrity.terms import Term, called_name, literal, op, term, written_values

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

_TEST_MARK = lazy(rb"#\[(?:\w+::)*(?:\w*test|test_case|quickcheck)\b|cfg\((?:all\()?test\b")


class RustSuite(Suite):
    def holds_tests(self, path: str, source: bytes) -> bool:
        return _TEST_MARK.search(source) is not None

    def test_part(self, module: "Module", block: Block) -> Block:
        if is_test_side(module.path):
            return _macros_as_tests(block)
        return [s for s in block if s.terms and s.terms[-1].live and _is_for_tests(s.terms[-1])]

    def locate(self, module: "Module", source: str) -> tuple[list[str], str]:
        words = [word for word in source.split("::") if word not in ("crate", "super", "self", "")]
        folders = [folder for folder in ancestors(module.folder) if is_test_side(f"{folder}any.rs")]
        stems = [folder + "/".join(words) for folder in folders if words]
        return [stem + ending for stem in stems for ending in (".rs", "/mod.rs")], ".".join(words)

    def locate_inner(self, module: "Module", source: str, name: str) -> Term | None:
        return self.first_module(module, f"{source}::{name}")

    def is_shared(self, module: "Module") -> bool:
        return is_test_side(module.path)

    def is_test_method(self, name: str, member: Term) -> bool:
        return (
            member.kind == "closure"
            and _TEST_MARK.search(member.value.definition.prefix.replace(b"cfg", b"")) is not None
        )

    def collect(self, module: "Module") -> Iterator[Test]:
        return self._tests(module, module.scope, "", [])

    def _tests(self, module: "Module", scope: Scope, prefix: str, outer: list[Term]) -> Iterator[Test]:
        if whole_file := scope.names.get("#!cfg"):
            outer = [*outer, term("call", None, (term("name", "cfg"), whole_file))]
        for name, value in list(scope.names.items()):
            if value.kind == "class" and value.value.scope is scope:
                marks = [*outer, *value.value.definition.header.decorators]
                yield from self._tests(module, value.value.members, f"{prefix}{name}::", marks)
            elif self.is_test_method(name, value):
                yield Test(module, prefix + name, value.value, partial(_runs, value.value, outer), uses=outer)


def _is_for_tests(value: Term) -> bool:
    if value.kind == "import":
        return True
    definition = value.value
    return isinstance(definition, Definition) and bool(
        _TEST_MARK.search(definition.source if value.kind == "classdef" else definition.prefix)
    )


def _macros_as_tests(block: Block) -> Block:
    """A macro among the items may define tests, so it is compared as a test of its own."""
    return [
        _as_test(statement)
        if statement.kind == "do" and not all(p.kind == "bool" for p in statement.terms[0].parts[1:])
        else statement
        for statement in block
    ]


def _as_test(statement: Statement) -> Statement:
    invocation = statement.terms[0]
    title = (
        f"{called_name(invocation)}{''.join(written_values(invocation.parts[1], 1)) if invocation.parts[1:] else ''}"
    )
    check = statement._replace(kind="assert")
    definition = Definition(title, statement.node, Header, lambda: [check])
    definition.prefix = b"#[test]"
    return Statement("let", statement.node, (term("name", title), term("function", definition)))


def _runs(function: Closure, outer: list[Term], state: Evaluator) -> Iterator[Run]:
    marks = [*outer, *function.definition.header.decorators]
    rows = [
        mark.parts[1:] for mark in marks if called_name(mark) == "test_case" or "case" in mark.parts[0].value.split(".")
    ]
    for row in rows or [()]:
        yield partial(_run, function, marks, [state.value(value, function.scope) for value in row])


def _run(function: Closure, marks: list[Term], row: Sequence[Term], state: Evaluator) -> None:
    state.place = (function.scope.module.path, function.definition.node)
    state.row = state.plain(term("list", None, tuple(row))) if row else None
    panics: list[Term] | None = None
    for mark in marks:
        called, given = called_name(mark), mark.parts[-1]
        if called == "ignore":
            state.skip()
        elif called == "cfg_attr" and re.search(r",ignore\b", given.value):
            state.skip(op("built with", literal(given.value.partition(",ignore")[0])))
        elif called == "cfg":
            for part in _conjuncts(given.value):
                state.skip(op("unless built with", literal(part)))
        elif called == "should_panic":
            panics = [value for value in (given, *given.parts) if value.kind == "str"]
    parameters = function.definition.header.parameters[len(row) :]
    arguments = [*row, *(op("fixture", literal(str(parameter.target.value))) for parameter in parameters)]
    if panics is None:
        state.call(term("closure", function), arguments)
    else:
        expect_failure(state, lambda: state.call(term("closure", function), arguments), panics)


def _conjuncts(condition: str) -> list[str]:
    inner = condition[4:-1] if condition.startswith("all(") else condition
    return [part for part in re.findall(r"(?:\((?:\([^()]*\)|[^()])*\)|[^,])+", inner) if part != "test"]


SUITE = RustSuite()
