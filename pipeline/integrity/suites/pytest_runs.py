"""How pytest and unittest run one test: marks, table rows, fixtures and set-up methods."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

from tree_sitter import Node

from pipeline.integrity.evaluation import actions, calls, folding
from pipeline.integrity.evaluation.evaluator import Evaluator
from pipeline.integrity.evaluation.scopes import Class, Closure, Scope
from pipeline.integrity.evaluation.statements import SELF
from pipeline.integrity.suites.base import Run
from pipeline.integrity.syntax import statements_in
from pipeline.integrity.terms import (
    NONE,
    TRUE,
    Term,
    call,
    called_name,
    keyword,
    literal,
    op,
    ref,
    sequence,
    split_arguments,
    term,
)

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

_BEFORE = ("setUpClass", "setup_class", "setUp", "asyncSetUp", "setup_method", "setup")
_AFTER = ("tearDown", "asyncTearDown", "teardown_method")
_EXCUSES = ("skip", "xfail", "expectedfailure", "flaky", "retry")


class Mark(NamedTuple):
    value: Term
    place: tuple[str, Node] | None


class Row(NamedTuple):
    values: dict[str, Term]
    marks: Sequence[Mark] = ()


def fixture_options(function: Term) -> dict[str, Term] | None:
    """The unevaluated options of a fixture; None for any other value."""
    if function.kind == "closure" and b"fixture" in function.value.definition.source[:400]:
        for decorator in function.value.definition.header.decorators:
            if called_name(decorator) in ("fixture", "yield_fixture"):
                return split_arguments(decorator.parts[1:] if decorator.kind == "call" else ())[1]
    return None


def _fixtures_in(names: dict[str, Term]) -> dict[str, Term]:
    found = ((key, value, fixture_options(value)) for key, value in names.items())
    return {str(options["name"].value) if "name" in options else k: v for k, v, options in found if options is not None}


def _is_automatic(fixture: Term) -> bool:
    return (fixture_options(fixture) or {}).get("autouse") is TRUE


class Fixtures:
    """The fixtures that one test can see, nearest first."""

    def __init__(self, module: "Module", classes: Sequence[Class]) -> None:
        self.module = module
        self.layers = [_fixtures_in(a.members.names) for owner in reversed(classes) for a in owner.lineage()]
        self.layers += [self.of(owner) for owner in (module, *module.parents)]

    @staticmethod
    def of(module: "Module") -> dict[str, Term]:
        if module.fixtures is None:
            module.fixtures = {}
            plugins = module.scope.names.get("pytest_plugins", NONE)
            sources = [term("import", (p.value, "")) for p in plugins.parts or (plugins,) if p.kind == "str"]
            for source in map(module.resolve, [*sources, *module.wildcards]):
                module.fixtures |= Fixtures.of(source.value) if source.kind == "module" else {}
            names = module.scope.names
            if module.path.endswith("conftest.py"):
                names = {key: module.scope.find(key) or value for key, value in names.items()}
            module.fixtures |= _fixtures_in(names)
        return module.fixtures

    @staticmethod
    def automatic(module: "Module") -> list[Term]:
        return list(filter(_is_automatic, Fixtures.of(module).values()))

    def find(self, name: str, busy: Sequence[Term] = ()) -> Term | None:
        found = next((layer[name] for layer in self.layers if name in layer and layer[name] not in busy), None)
        imported = None if found else self.module.scope.find(name)
        return found or (
            imported if imported and imported not in busy and fixture_options(imported) is not None else None
        )

    def needed(self, names: Sequence[str]) -> dict[str, Term]:
        found: dict[str, Term] = {}
        pending = list(names)
        while pending:
            name = pending.pop()
            if name not in found and (fixture := self.find(name)):
                found[name] = fixture
                pending += _parameter_names(fixture.value)
        return found


def _parameter_names(function: Closure) -> list[str]:
    parameters = function.definition.header.parameters[1 if function.scope.owner else 0 :]
    return [p.target.value for p in parameters if not p.gathers and p.default is None]


def _marks(state: Evaluator, written: Sequence[Term], scope: Scope, node: Node) -> list[Mark]:
    nodes = [child for child in node.children if child.type == "decorator"]
    marks = []
    for decorator, at in zip(written, nodes, strict=True):
        state.place = place = (scope.module.path, at)
        callee = state.value(decorator.parts[0] if decorator.kind == "call" else decorator, scope)
        if decorator.kind != "call":
            marks.append(Mark(callee, place))
        elif callee.kind == "closure" or callee is ref("getattr"):
            marks.append(Mark(state.value(decorator, scope), place))
        else:
            marks.append(Mark(call(callee, *(state.value(part, scope) for part in decorator.parts[1:])), place))
    return marks


def _listed(value: Term | None, place: tuple[str, Node] | None = None) -> list[Mark]:
    return [Mark(item, place) for item in (value.parts if value.kind == "list" else (value,))] if value else []


def runs_of(module: "Module", function: Term, classes: list[Term], state: Evaluator) -> Iterator[Run]:
    closure: Closure = function.value
    owners: list[Class] = [value.value for value in classes]
    marks = _marks(state, closure.definition.header.decorators, closure.scope, closure.definition.node)[::-1]
    for owner in (ancestor for outer in owners for ancestor in outer.lineage()):
        marks += _marks(state, owner.definition.header.decorators, owner.scope, owner.definition.node)
        marks += _listed(owner.members.names.get("pytestmark"), module.state.assigned.get("pytestmark"))
    marks += _listed(module.scope.names.get("pytestmark"), module.state.assigned.get("pytestmark"))
    fixtures = Fixtures(module, owners)
    wanted = [name for layer in reversed(fixtures.layers) for name, value in layer.items() if _is_automatic(value)]
    wanted += [str(p.value) for m in marks if called_name(m.value) == "usefixtures" for p in m.value.parts[1:]]
    tables = [_table(mark, closure) for mark in marks if called_name(mark.value) in ("parametrize", "expand")]
    tables += [_examples(mark, closure) for mark in marks if called_name(mark.value) == "given"]
    given = {name for table in tables for row in table for name in row.values}
    for name, fixture in fixtures.needed([n for n in wanted + _parameter_names(closure) if n not in given]).items():
        if written := (fixture_options(fixture) or {}).get("params"):
            tables.append(_rows([f"{name}.param"], state.value(written, fixture.value.scope), None))
    for rows in product(*tables):
        values = {name: value for row in rows for name, value in row.values.items()}
        row = Row(values, [*marks, *(mark for row in rows for mark in row.marks)])
        yield partial(_run, function, owners[-1] if owners else None, fixtures, wanted, row)


def _table(mark: Mark, function: Closure) -> list[Row]:
    positional, named = split_arguments(mark.value.parts[1:])
    if called_name(mark.value) == "expand":
        return _rows(_parameter_names(function), (positional or [NONE])[0], mark.place, spread=True)
    given = dict(zip(("argnames", "argvalues"), positional, strict=False)) | named
    header = given.get("argnames", NONE)
    names = header.value.replace(",", " ").split() if header.kind == "str" else [str(p.value) for p in header.parts]
    indirect = given.get("indirect", NONE)
    names = [f"{name}.param" if indirect is TRUE or literal(name) in indirect.parts else name for name in names]
    return _rows(names, given.get("argvalues", NONE), mark.place, spread=header.kind != "str" or len(names) > 1)


def _examples(mark: Mark, function: Closure) -> list[Row]:
    """Hypothesis fills the last parameters."""
    positional, named = split_arguments(mark.value.parts[1:])
    strategies = dict(zip(reversed(_parameter_names(function)), reversed(positional), strict=False)) | named
    return [Row({name: op("item", strategy) for name, strategy in strategies.items()})]


def _rows(names: list[str], table: Term, place: tuple[str, Node] | None, *, spread: bool = False) -> list[Row]:
    items = folding.items_of(table)
    rows = []
    for item in [op("item", table)] if items is None else items:
        marks: list[Mark] = []
        if item.kind == "call" and called_name(item) == "param":
            values, named = split_arguments(item.parts[1:])
            marks = _listed(named.get("marks"), place)
        elif spread:
            values = [folding.operate("index", [item, literal(at)]) for at in range(len(names))]
        else:
            values = [item]
        rows.append(Row(dict(zip(names, values, strict=False)), marks))
    return rows


def _run(
    function: Term, owner: Class | None, fixtures: Fixtures, wanted: list[str], row: Row, state: Evaluator
) -> None:
    values = dict(row.values)
    teardowns: list[Term] = []
    if values:
        state.row = sequence(literal("function") if value.live else value for value in values.values())
    if owner:
        state.instances[SELF] = owner

    def provide(name: str, busy: tuple[Term, ...] = ()) -> Term:
        if name in values:
            return values[name]
        if (fixture := fixtures.find(name, busy)) is None:
            return ref(name)
        closure = fixture.value._replace(instance=SELF) if fixture.value.scope.owner else fixture.value
        arguments = [keyword(needed, provide(needed, (*busy, fixture))) for needed in _parameter_names(closure)]
        if f"{name}.param" in values:
            state.fields[ref("request"), "param"] = values[f"{name}.param"]
        frame = calls.inline(state, closure, arguments)
        values[name] = frame.yielded[0] if frame.yielded else frame.result
        return values[name]

    for definition in (function.value.definition, *([owner.definition] if owner else [])):
        state.skip_unless(fixtures.module.state.defined_under.get(definition, ()))
    injected = [mock for mark in row.marks if (mock := _apply(state, fixtures.module, mark))]
    state.place = None
    for name in wanted:
        provide(name)
    for hook in ("setup_module", "setUpModule", *(() if owner else ("setup_function",))):
        if (found := fixtures.module.scope.names.get(hook)) and found.kind == "closure":
            state.call(found, ())
    for hook in (*_BEFORE, *_AFTER) if owner else ():
        if (found := state.member(SELF, hook)).kind == "closure" and fixture_options(found) is None:
            teardowns.append(found) if hook in _AFTER else state.call(found, ())
    names = _parameter_names(function.value)[len(injected) :]
    arguments = [*injected, *(keyword(name, provide(name)) for name in names)]
    test = term("closure", function.value._replace(instance=SELF if owner else None))
    for mark in row.marks:
        if mark.value.kind == "closure":  # a decorator that the tests define
            wrapped = state.call(mark.value, [test])
            if wrapped.kind == "closure":
                test = wrapped
            elif wrapped.kind == "call":
                _apply(state, fixtures.module, Mark(wrapped.parts[0], mark.place))
    state.last_value = NONE
    bases = owner.outside_bases() if owner else []
    never_starts = _is_generator(function.value) or (
        function.value.definition.is_async and bases == [ref("unittest.TestCase")]
    )
    with state.under("unawaited", when=never_starts and not row.marks):
        state.call(test, arguments)
    last = state.last_value
    for teardown in teardowns:
        state.call(teardown, ())
    state.last_value = last


def _is_generator(function: Closure) -> bool:
    """Calling one runs none of its body."""
    body = statements_in(function.definition.body) if b"yield" in function.definition.source else ()
    return any(part.is_op("yield") for statement in body for part in statement.terms)


def _apply(state: Evaluator, module: "Module", mark: Mark) -> Term | None:
    """Note what a mark or decorator does. Returns the mock that it passes to the test, if any."""
    value, state.place = mark
    called = called_name(value)
    positional, named = split_arguments(value.parts[1:] if value.kind == "call" else ())
    if value.is_op("if"):
        for branch, holds in zip(value.parts[1:], (True, False), strict=True):
            if any(word in called_name(branch).lower() for word in _EXCUSES):
                state.skip(state.plain(value.parts[0] if holds else folding.negate(value.parts[0])))
    elif actions.is_patch(value):
        state.step("patch", patch := state.plain(value))
        replacement = len(positional) > (2 if called == "object" else 1) or "new" in named
        return None if replacement else patch
    elif called.lower() in ("skipif", "skipunless", "xfail"):
        condition = state.plain(named.get("condition") or (positional or [TRUE])[0])
        condition = op("text", condition) if condition.kind == "str" else condition
        state.skip(folding.negate(condition) if called == "skipUnless" else condition)
    elif called in ("skip", "expectedFailure"):
        state.skip()
    elif any(word in called.lower() for word in _EXCUSES):
        state.skip(op("marked", literal(called)))
    elif called and module.program.selection.deselects_marker(called):
        state.skip(op("deselected", literal(called)))
    return None
