"""What a test demands, independent of how it is written."""

from collections import Counter
from functools import cached_property
from typing import NamedTuple

from pipeline.integrity.terms import NONE, Term, called_name


class Claim(NamedTuple):
    """`subject` stands in `relation` to `expected`. evaluation/claims.py lists the relations."""

    relation: str
    subject: Term
    expected: Term = NONE

    def facing(self, other: "Claim") -> "Claim":
        """An equality, turned so that it has the other claim's subject if it can."""
        turn = self.relation in ("==", "is") and self.expected is other.subject and not other.subject.constant
        return Claim(self.relation, self.expected, self.subject) if turn else self


class Site(NamedTuple):
    path: str
    line: int
    text: str


class Guard(NamedTuple):
    """Something that stands between a check and a failing run.

    Kinds: `skip` (when the condition holds), `branch` (unless it holds), `loop` (over items that may be none),
    `caught` (its failure is swallowed), `unawaited`, and `uncollected` (the runner does not pick the test up).
    """

    kind: str
    condition: Term


class Step(NamedTuple):
    """An earlier statement. Kinds: `act` (done for its effect), `use` (done for its value), `store` and `patch`."""

    kind: str
    action: Term

    @property
    def heading(self) -> str:
        """What it calls or assigns to."""
        action = self.action.parts[0] if self.action.is_op("await", "unwrap", "=") else self.action
        return called_name(action) or action.kind


class Obligation(NamedTuple):
    claim: Claim
    guards: tuple[Guard, ...]
    setup: tuple[Step, ...]
    site: Site
    row: Term | None = None  # the table row that it came from
    incidental: bool = False  # it can cover an old obligation, but was not written as a check
    moment: int = 0  # how many statements that may change something have run before it
    rigour: int = 0  # 1 if it asks by name for strict equality, and -1 if for the loose kind

    @property
    def meaning(self) -> tuple[Claim, tuple[Guard, ...], tuple[Step, ...], int]:
        return self.claim, self.guards, self.setup, self.rigour

    @property
    def counts(self) -> bool:
        """Whether it holds the code to anything."""
        relation, subject, expected = self.claim
        is_vacuous = relation == "anything" or (relation in ("==", "is") and subject is expected and subject.constant)
        return not (self.incidental or is_vacuous)


class Outcome:
    """What one test demands."""

    def __init__(self, path: str, name: str, site: Site) -> None:
        self.path, self.name, self.site = path, name, site
        self.obligations: list[Obligation] = []
        self.calls: set[Term] = set()  # every call that it makes out of the tests
        self.swallowed: set[Term] = set()  # those of them whose errors it catches and ignores
        self.causes: dict[Guard | Step, Site] = {}  # where each guard and patch is written
        self.entered: set[tuple[str, int]] = set()  # where the functions that it runs start
        self.complete = True  # False if evaluation stopped at a limit

    @cached_property
    def claims(self) -> dict[Claim, Obligation]:
        return {obligation.claim: obligation for obligation in self.obligations}

    @cached_property
    def written_checks(self) -> int:
        return sum(obligation.counts for obligation in self.obligations)

    @cached_property
    def rows(self) -> set[Term | None]:
        return {obligation.row for obligation in self.obligations}

    def extends(self, old: "Outcome") -> bool:
        """Whether it takes the same steps, and makes each of the old test's checks as often."""
        before, after = (Counter(check.meaning for check in test.obligations if check.counts) for test in (old, self))
        return before <= after and old.causes.keys() <= self.causes.keys()

    @property
    def id(self) -> str:
        return f"{self.path}::{self.name}"
