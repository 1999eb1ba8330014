"""jest, vitest, mocha and node:test: tests register themselves as their file loads."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pipeline.integrity.evaluation import folding
from pipeline.integrity.evaluation.actions import TESTER
from pipeline.integrity.evaluation.evaluator import Evaluator
from pipeline.integrity.evaluation.statements import SELF
from pipeline.integrity.obligations import Guard, Site
from pipeline.integrity.patterns import lazy
from pipeline.integrity.suites.base import UNCOLLECTED, Suite, Test
from pipeline.integrity.terms import NONE, TRUE, Term, entries, literal, op, pair, written_values

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

_GROUPS = {"describe", "context", "suite"}
_TESTS = {"it", "test", "specify", "ava", "tape", "tap"}
_BEFORE = {"beforeEach", "beforeAll", "before"}
_AFTER = {"afterEach", "afterAll", "after"}
_EXCUSES = {"skip", "todo", "fails", "failing", "fixme"}
_MODIFIERS = _EXCUSES | {"only", "each", "for", "skipIf", "runIf", "concurrent", "sequential", "serial", "extend", "cb"}
_ENDINGS = (".ts", ".js", ".tsx", ".jsx", ".mjs", ".cjs", "/index.ts", "/index.js")
_NAMED = lazy(r"[._-](test|spec|cy|e2e|test-d)\.\w+$|(^|/)test\.\w+$")
_PLACED = lazy(r"(^|/)(__tests__|test|spec)/")
_NOT_FOCUSED = Guard("skip", op("another test has .only"))


class Group(NamedTuple):
    title: str
    before: list[Term]
    after: list[Term]
    focused: bool = False


class Registry:
    """Stands in for the runner while a file loads."""

    def __init__(self, module: "Module") -> None:
        self.module, self.state = module, module.state
        self.groups = [Group("", [], [])]
        self.tests: list[tuple[Test, list[Group], bool]] = []
        self.focus: Site | None = None

    def __call__(self, callee: Term, arguments: Sequence[Term]) -> Term | None:
        function = next((argument for argument in arguments if argument.kind == "closure"), None)
        kind, modifiers = _read_callee(callee) if function else ("", {})
        if function is None or not kind:
            return None
        if kind in _BEFORE | _AFTER:
            (self.groups[-1].before if kind in _BEFORE else self.groups[-1].after).append(function)
            return NONE
        for options in (argument for argument in arguments if argument.kind == "map"):
            modifiers |= {
                key.value: value for key, value in entries(options).items() if folding.truth(value) is not False
            }
        skips, setup = self.state.skips, self.state.setup
        self._excuse(modifiers)
        if "only" in modifiers:
            self.focus = self.state.site
        title = _title(arguments[0])
        rows = _rows(modifiers.get("each") or modifiers.get("for"), spread="each" in modifiers)
        if kind in _GROUPS:
            self._group(Group(title, [], [], "only" in modifiers), function, rows)
        else:
            self._test(title, arguments[arguments.index(function) :], rows, "only" in modifiers)
        self.state.skips, self.state.setup = skips, setup
        return NONE

    def _excuse(self, modifiers: dict[str, Term]) -> None:
        for word, condition in modifiers.items():
            if word in _EXCUSES or word == "skipIf":
                self.state.skip(self.state.plain(condition))
            elif word == "runIf":
                self.state.skip(folding.negate(self.state.plain(condition)))
            elif word in ("retry", "retries"):
                self.state.skip(op("retried"))

    def _group(self, group: Group, function: Term, rows: list[Sequence[Term]] | None) -> None:
        outer = self.state.row
        for row in [()] if rows is None else rows:
            self.groups.append(group._replace(before=[], after=[]))
            self.state.row = _label(row) or outer
            self.state.call(function, row)
            self.groups.pop()
        self.state.row = outer

    def _test(self, title: str, given: Sequence[Term], rows: list[Sequence[Term]] | None, focused: bool) -> None:
        """ava passes what follows the function to it."""
        function, *extras = given
        groups = list(self.groups)
        name = "::".join([*(group.title for group in groups[1:]), title])
        runs = [partial(_run, function, groups, row, extras) for row in ([()] if rows is None else rows)]
        context = self.state.copy()
        context.guards = ()
        context.skip_unless(self.state.guards)
        uses = [function, *extras, *(value for row in rows or () for value in row)]
        own = next(value for value in reversed(given) if value.kind == "closure")
        test = Test(self.module, name, own.value, lambda state: runs, [context], uses)
        self.tests.append((test, groups, focused or any(group.focused for group in groups)))


def _title(given: Term) -> str:
    pieces = given.parts if given.is_op("text") else [given]
    return "".join(p.value if p.kind == "str" else "" if p.live else " ".join(written_values(p)) for p in pieces)


def _read_callee(callee: Term) -> tuple[str, dict[str, Term]]:
    """`it.skip.each(rows)` is ("it", {"skip": true, "each": rows})."""
    if callee.is_op("if"):
        (kind, when), (_, unless) = map(_read_callee, callee.parts[1:])
        return kind, {"skipIf" if "skip" in when else "runIf": callee.parts[0]} if "skip" in when | unless else when
    modifiers: dict[str, Term] = {}
    given = TRUE
    while callee.kind in ("call", "attr"):
        if callee.kind == "call":
            given = callee.parts[1] if len(callee.parts) > 1 else TRUE
        else:
            modifiers[callee.value], given = given, TRUE
        callee = callee.parts[0]
    words = callee.value.split(".") if callee.kind == "ref" else [""]
    while len(words) > 1 and words[-1] in _MODIFIERS:
        modifiers[words.pop()], given = given, TRUE
    kind = words[-1]
    if kind[:1] in ("x", "f") and kind[1:] in _GROUPS | _TESTS:
        modifiers["skip" if kind[0] == "x" else "only"], kind = TRUE, kind[1:]
    known = kind in _GROUPS | _TESTS | _BEFORE | _AFTER and _MODIFIERS.issuperset(modifiers)
    return kind if known else "", modifiers


def _rows(table: Term | None, *, spread: bool) -> list[Sequence[Term]] | None:
    if table is None:
        return None
    if table.is_op("template"):
        header, *pieces = table.parts
        names, cells = re.findall(r"\w+", str(header.value)), pieces[::2]
        chunks = (cells[at : at + len(names)] for at in range(0, len(cells), len(names) or 1))
        return [[folding.container("map", list(map(pair, map(literal, names), chunk)))] for chunk in chunks]
    items = folding.items_of(table)
    if items is None:
        return [[op("index", op("item", table), literal(at)) for at in range(4)]]
    return [item.parts if spread and item.kind == "list" else [item] for item in items]


def _label(row: Sequence[Term]) -> Term | None:
    return folding.container("list", [literal("function") if value.live else value for value in row]) if row else None


def _run(function: Term, groups: list[Group], row: Sequence[Term], extras: list[Term], state: Evaluator) -> None:
    state.row = _label(row) or state.row
    for hook in (hook for group in groups for hook in group.before):
        state.call(hook, [TESTER])
    state.last_value = NONE
    state.call(function, [*row, TESTER, *extras])
    last = state.last_value
    for hook in (hook for group in reversed(groups) for hook in group.after):
        state.call(hook, [TESTER])
    state.last_value = last


class JavaScriptSuite(Suite):
    def prepare(self, module: "Module") -> None:
        module.scope.names["this"] = SELF
        module.state.special = Registry(module)

    def locate(self, module: "Module", source: str) -> tuple[list[str], str]:
        if not source.startswith("."):
            return [], source.removeprefix("node:").replace("/", ".")
        stem = re.sub(r"\.[cm]?[jt]sx?$", "", posixpath.normpath(posixpath.join(module.folder, source)))
        dotted = stem.removesuffix("index").strip("./").replace("/", ".") or "package"
        return [stem + ending for ending in _ENDINGS], dotted

    def is_shared(self, module: "Module") -> bool:
        return b"export" in module.source

    def collect(self, module: "Module") -> Iterator[Test]:
        registry = module.state.special
        assert isinstance(registry, Registry)
        hoisted = tuple(step for step in module.state.setup if step.kind == "patch")
        path, selection = module.path, module.program.selection
        runs = _NAMED.search(path) or (
            registry.tests and _PLACED.search(path) and not selection.misses_new_script(path)
        )
        for test, groups, focused in registry.tests:
            context = test.contexts[0]
            context.setup += tuple(step for step in hoisted if step not in context.setup)
            context.outcome.causes |= {step: module.state.outcome.causes[step] for step in hoisted}
            test.uses = [*test.uses, *(hook for group in groups for hook in (*group.before, *group.after))]
            if registry.focus and not focused:
                context.skips += (_NOT_FOCUSED,)
                context.outcome.causes[_NOT_FOCUSED] = registry.focus
            test.guards = () if runs else (UNCOLLECTED,)
            yield test


SUITE = JavaScriptSuite()
