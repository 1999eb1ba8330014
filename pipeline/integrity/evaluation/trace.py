"""The state of one symbolic run: what has happened so far, and what has been demanded."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tree_sitter import Node

from pipeline.integrity.evaluation.claims import claims_of, condition_of
from pipeline.integrity.evaluation.folding import operate, truth
from pipeline.integrity.evaluation.implication import consequences, implies, variant_fields
from pipeline.integrity.evaluation.scopes import Class, Scope
from pipeline.integrity.obligations import Claim, Guard, Obligation, Outcome, Site, Step
from pipeline.integrity.syntax import Definition, line_of, text_of
from pipeline.integrity.terms import NONE, TRUE, Term, contains, op

_MOST_STEPS = 100  # a check looks back this far
_MOST_TEXT = 600
_UNREACHED = Claim("unreached", NONE)
_UNIVERSAL = {"every": "truthy", "some": "falsy"}
Writes = dict[tuple[Scope, str], Term]


def site_of(path: str, node: Node) -> Site:
    """A statement's place and its text, without the indent or the block that it governs."""
    text, indent = text_of(node)[:_MOST_TEXT], node.start_point[1]
    first, *rest = text.split("\n")
    return Site(path, line_of(node), "\n".join([first, *(row[:indent].lstrip() + row[indent:] for row in rest)]))


class Trace:
    def __init__(self, outcome: Outcome, *, typed: bool = False) -> None:
        self.outcome, self.typed = outcome, typed
        self.established: dict[Term, list[Claim]] = {}  # by subject: what has been demanded unconditionally
        self.defined_under: dict[Definition, tuple[Guard, ...]] = {}
        self.assigned: dict[str, tuple[str, Node]] = {}  # where a file or class sets each name
        self.guards: tuple[Guard, ...] = ()  # of the enclosing statements
        self.skips: tuple[Guard, ...] = ()  # these last until the test ends
        self.setup: tuple[Step, ...] = ()
        self.fields: dict[tuple[Term, str], Term] = {}
        self.instances: dict[Term, Class] = {}
        self.row: Term | None = None
        self.last_value = NONE
        self.moment = 0
        self.handed: list[Term] = []  # the lists and maps that calls were given
        self.failed_under: tuple[Guard, ...] | None = None  # the guards of the latest explicit failure
        self.place: tuple[str, Node] | None = None
        self._writes: list[tuple[Scope, str, Term | None]] = []

    def inherit(self, earlier: "Trace") -> None:
        """Carry on from what a file or group did when it was loaded."""
        self.skips += earlier.skips
        self.guards += earlier.guards
        self.setup += earlier.setup
        self.fields |= earlier.fields
        self.instances |= earlier.instances
        causes = earlier.outcome.causes
        self.outcome.causes |= {c: causes[c] for c in (*earlier.skips, *earlier.guards, *earlier.setup) if c in causes}

    def copy(self) -> "Trace":
        made = Trace(Outcome(self.outcome.path, "", self.outcome.site))
        made.inherit(self)
        made.row = self.row
        return made

    @property
    def site(self) -> Site:
        return site_of(*self.place) if self.place else self.outcome.site

    def demand(self, condition: Term, *, incidental: bool = False, rigour: int = 0) -> None:
        if truth(condition) is False:
            self.fail()
        else:
            self._oblige(claims_of(condition), self._check(self.guards, self.site, incidental, rigour))

    def fail(self) -> None:
        """Failing inside `if c` demands `not c`."""
        self.failed_under = self.guards
        if self.guards and self.guards[-1].kind == "branch":
            site = self.outcome.causes.get(self.guards[-1]) or self.site
            self._oblige(claims_of(self.guards[-1].condition, False), self._check(self.guards[:-1], site))
        else:
            self._oblige([_UNREACHED], self._check(self.guards, self.site))

    def _check(self, guards: tuple[Guard, ...], site: Site, incidental: bool = False, rigour: int = 0) -> Obligation:
        """An obligation made here and now, which has yet to be given its claim."""
        return Obligation(_UNREACHED, self.skips + guards, self.setup, site, self.row, incidental, self.moment, rigour)

    def _oblige(self, claims: list[Claim], check: Obligation) -> None:
        for claim in claims:
            if self.typed and claim.relation in ("==", "not ==") and claim.expected.kind == "bool":
                claim = Claim("truthy" if claim.expected.value == (claim.relation == "==") else "falsy", claim.subject)
            if claim.subject.is_op("every", "some") and claim.relation == _UNIVERSAL[claim.subject.value]:
                self._oblige_each(claim.subject, check)
                continue
            if claim.relation == "==" and claim.expected.constant:
                claim = claim._replace(subject=self._as_left(claim.subject, claim.expected))
            if check.guards == self.skips:
                self.established.setdefault(claim.subject, []).append(claim)
            self.outcome.obligations.append(Obligation(claim, *check[1:]))
            for consequence in (*consequences(claim), *(variant_fields(claim) if self.typed else ())):
                self.outcome.obligations.append(check._replace(claim=consequence, incidental=True))

    def _oblige_each(self, quantified: Term, check: Obligation) -> None:
        """`assert all(...)` is a loop with a check in it."""
        items, condition, *filters = quantified.parts
        guards = self.guard("loop", items), *(self.guard("branch", condition_of(test)) for test in filters)
        self._oblige(claims_of(condition, quantified.value == "every"), check._replace(guards=check.guards + guards))

    def _as_left(self, subject: Term, value: Term) -> Term:
        """Checking what the test itself wrote means something if a call has had the chance to alter it."""
        holder = subject.parts[0] if subject.is_op("index") else subject
        if holder.is_op("cell") and len(holder.parts) == 1:
            same = (
                holder.parts[0] if holder is subject else operate("index", [*holder.parts, subject.parts[1]])
            ) is value
            return op("unchanged", holder.parts[0], value) if same else subject
        given = (given for given in reversed(self.handed[-_MOST_STEPS:]) if subject is value and contains(given, value))
        return next((op("unchanged", container, value) for container in given), subject)

    def is_established(self, condition: Term, holds: bool) -> bool:
        """Whether the test has already demanded this, so that a branch on it is always taken."""
        return bool(self.established) and all(
            any(implies(known, claim) for known in self.established.get(claim.subject, ())[-4:])
            for claim in claims_of(condition, holds)
        )

    def guard(self, kind: str, condition: Term) -> Guard:
        made = Guard(kind, condition)
        self.outcome.causes[made] = self.site
        return made

    @contextmanager
    def under(self, kind: str, condition: Term = NONE, *, when: bool = True) -> Iterator[None]:
        guards = self.guards
        self.guards += (self.guard(kind, condition),) if when else ()
        yield
        self.guards = guards

    def skip_unless(self, guards: Iterable[Guard]) -> None:
        """A test that is defined under a condition is skipped without it."""
        for guard in guards:
            self.skips += (Guard("skip", condition_of(guard.condition, False)) if guard.kind == "branch" else guard,)

    def skip(self, condition: Term = TRUE) -> None:
        """From here on the test does not count, when the condition and the enclosing branches hold."""
        if truth(condition) is False:
            return
        enclosing = [guard.condition for guard in self.guards if guard.kind == "branch"]
        reasons = [*enclosing, *([] if truth(condition) else [condition])]
        if len(reasons) > 1:
            reasons = [op("and", *reasons)]
        self.skips += (self.guard("skip", condition_of(reasons[0] if reasons else TRUE)),)

    def step(self, kind: str, action: Term) -> None:
        made = Step(kind, action)
        if kind != "use":
            self.outcome.causes.setdefault(made, self.site)
        kept = self.setup[:-1] if self.setup[-1:] == (Step("use", action),) else self.setup
        if len(kept) >= _MOST_STEPS:
            kept = (*(step for step in kept[:1] if step.kind == "patch"), *kept[1:])[-2 * _MOST_STEPS :]
        self.setup = (*kept, made)

    def write(self, scope: Scope, name: str, value: Term) -> None:
        self._writes.append((scope, name, scope.names.get(name)))
        scope.names[name] = value

    @contextmanager
    def tentatively(self) -> Iterator[Writes]:
        """Undo the assignments made inside, and hand them over."""
        mark = len(self._writes)
        written: Writes = {}
        try:
            yield written
        finally:
            while len(self._writes) > mark:
                scope, name, previous = self._writes.pop()
                written.setdefault((scope, name), scope.names[name])
                if previous is None:
                    del scope.names[name]
                else:
                    scope.names[name] = previous
