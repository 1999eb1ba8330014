"""What the suites share: a test that has been found but not yet evaluated."""

from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import TYPE_CHECKING

from pipeline.integrity.definitions import WORD, words_of
from pipeline.integrity.evaluation import errors
from pipeline.integrity.evaluation.evaluator import Evaluator, TooLargeError
from pipeline.integrity.evaluation.scopes import Class, Closure, Scope
from pipeline.integrity.evaluation.trace import Trace, site_of
from pipeline.integrity.languages import is_test_file
from pipeline.integrity.obligations import Claim, Guard, Obligation, Outcome
from pipeline.integrity.syntax import Block
from pipeline.integrity.terms import NONE, Term, op, term

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

STATEMENTS_PER_TEST = 50_000  # and one more for each byte of its file, so that a long table is never too long
UNCOLLECTED = Guard("uncollected", NONE)

Run = Callable[[Evaluator], object]


class Test:
    def __init__(
        self,
        module: "Module",
        name: str,
        function: Closure,
        runs: Callable[[Evaluator], Iterable[Run]],
        contexts: Sequence[Trace] = (),
        uses: Sequence[Term] = (),
    ) -> None:
        """`runs` gives one run per table row. `uses` is whatever else runs with it, such as hooks and its class."""
        self.module, self.name, self.function = module, name, function
        self.runs, self.contexts, self.uses = runs, contexts or [module.state], uses
        self.guards: tuple[Guard, ...] = ()
        self.conditions: object = None  # anything else that decides whether it runs

    def evaluate(self) -> Outcome:
        site = site_of(self.function.scope.module.path, self.function.definition.node)
        outcome = Outcome(self.module.path, self.name, site)
        try:
            state = self._start(outcome, STATEMENTS_PER_TEST + len(self.module.source))
            for run in self.runs(state):
                state = self._start(outcome, state.budget)
                state.spend()
                self._finish(state, run)
        except (TooLargeError, RecursionError):
            outcome.complete = False
        return outcome

    def _start(self, outcome: Outcome, budget: int) -> Evaluator:
        state = Evaluator(self.module, outcome, budget)
        for context in self.contexts:
            state.inherit(context)
            state.row = context.row
        state.skips += self.guards
        return state

    def _finish(self, state: Evaluator, run: Run) -> None:
        obligations = state.outcome.obligations
        start = len(obligations)
        with state.tentatively():
            run(state)
            last = NONE if state.last_value.live else state.last_value
        # A test without a check still demands that nothing fails.
        checked = any(not obligation.incidental for obligation in obligations[start:])
        guards, site = state.skips + state.guards, state.outcome.site
        obligations.append(Obligation(Claim("finishes", last), guards, state.setup, site, state.row, checked))


class Fingerprints:
    """Everything that a test's meaning depends on. With the same fingerprint on both sides, it is not evaluated."""

    def __init__(self, *, across_files: bool) -> None:
        self._across_files = across_files
        self._links: dict[object, tuple[object, list[Term]]] = {}

    def of(self, test: Test) -> int:
        pending = [term("closure", test.function), *test.uses]
        marks: set[object] = {test.guards, test.conditions}
        for context in test.contexts:
            marks.add((context.skips, context.guards, context.setup))
            pending += context.fields.values()
        return self.of_values(pending, marks)

    def of_values(self, values: Iterable[Term], also: Iterable[object] = ()) -> int:
        pending, marks, seen = list(values), set(also), set()
        while pending:
            value = pending.pop()
            key = value.value[:2] if value.kind == "closure" else value
            if not value.live:
                marks.add(value)
            elif key not in seen:
                seen.add(key)
                if key not in self._links:
                    self._links[key] = self._follow(value)
                mark, linked = self._links[key]
                marks.add(mark)
                pending += linked
        return hash(frozenset(marks))

    def _follow(self, value: Term) -> tuple[object, list[Term]]:
        if value.kind == "closure":
            return self._named_in(value.value)
        if value.kind == "class":
            owner: Class = value.value
            is_test = owner.scope.module.suite.is_test_method
            members = {key: member for key, member in owner.members.names.items() if not is_test(key, member)}
            header = owner.definition.header
            mark, linked = _split(members)
            outer = self._find(owner.scope, set(WORD.findall(repr((header.decorators, header.bases)))), far=True)
            return (mark, tuple(header.decorators), outer[0]), [*linked, *owner.bases, *outer[1]]
        if value.kind == "module":
            module: Module = value.value
            return module.source, list(filter(None, map(module.scope.find, list(module.scope.names))))
        return (value.kind, value.value, tuple(None if p.live else p for p in value.parts)), list(value.parts)

    def _named_in(self, closure: Closure) -> tuple[object, list[Term]]:
        source = closure.definition.source
        mark, linked = self._find(closure.scope, words_of(source), far=self._across_files)
        return (source, mark), linked

    def _find(self, scope: Scope, words: Set[str], *, far: bool) -> tuple[object, list[Term]]:
        """What the words may name. `far` follows them into other files."""
        found = {word: value for word in words if (value := scope.find(word))} if far else scope.among(words)
        for parent in scope.module.parents if self._across_files else ():
            offered = parent.suite.provided(parent)
            found |= {f"{word} ": offered[word] for word in offered.keys() & words}
        return _split(found)


def _split(values: dict[str, Term]) -> tuple[object, list[Term]]:
    mark = frozenset(
        (key, value.value if value.kind == "import" else None if value.live else value) for key, value in values.items()
    )
    return mark, [value for value in values.values() if value.live]


class Suite:
    def holds_tests(self, path: str, source: bytes) -> bool:
        """For a file that its name does not mark as part of the tests."""
        return False

    def prepare(self, module: "Module") -> None:
        """Called before the file's statements run."""

    def collect(self, module: "Module") -> Iterator[Test]:
        raise NotImplementedError

    def locate(self, module: "Module", source: str) -> tuple[list[str], str]:
        """The files that an import may mean, and its dotted name if none is part of the tests."""
        return [], source

    def locate_inner(self, module: "Module", source: str, name: str) -> Term | None:
        """What `name` is, when imported from something that is not a file."""
        return None

    def submodule(self, module: "Module", name: str) -> Term | None:
        return None

    def imported(self, module: "Module", name: str) -> Term | None:
        """What importing a name from a file gives; without a name, the file itself."""
        return (module.export(name) if name else None) or (term("module", module) if name in ("", "default") else None)

    def first_module(self, module: "Module", source: str) -> Term | None:
        found = next(filter(None, map(module.program.module, self.locate(module, source)[0])), None)
        return term("module", found) if found else None

    def test_part(self, module: "Module", block: Block) -> Block:
        """The statements of a file that belong to its tests."""
        return block

    def neighbour(self, module: "Module", name: str) -> Term | None:
        """A name that needs no import, such as one from the same package."""
        return None

    def provided(self, module: "Module") -> dict[str, Term]:
        """What a parent file offers the files beneath it."""
        return {}

    def is_test_method(self, name: str, member: Term) -> bool:
        return False

    def is_shared(self, module: "Module") -> bool:
        """Whether other files may use what this one defines."""
        return True

    def audience(self, path: str) -> str:
        """The folder, with its slash, that holds the files that can use this one."""
        return ""

    def offered(self, module: "Module") -> dict[str, list[Term]]:
        """What other files can use, by the word that they would use for it."""
        names = module.scope.names | module.exports
        return {
            name: [module.export(name) or value]
            for name, value in names.items()
            if self._is_offered(module, name, value)
        }

    def _is_offered(self, module: "Module", name: str, value: Term) -> bool:
        imported = value.kind == "import" and (is_test_file(module.path) or not module.resolve(value).live)
        return not imported and value.kind != "ref" and not self.is_test_method(name, value)


def expect_failure(state: Evaluator, test: Callable[[], object], details: Sequence[Term]) -> None:
    """A whole test is declared to throw, so a failed check inside it no longer fails it."""
    skips, place = state.skips, state.place
    state.skip(op("expected to throw"))
    test()
    state.skips, state.place = skips, place
    errors.expect_error(state, state.plain(state.last_value), *details)


def ancestors(folder: str) -> list[str]:
    """The folder and those above it, nearest first, each ending in a slash unless it is the root."""
    parts = folder.split("/") if folder else []
    return ["".join(f"{part}/" for part in parts[:length]) for length in range(len(parts), -1, -1)]
