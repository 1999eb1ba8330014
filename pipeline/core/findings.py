"""What a check reports."""

from dataclasses import dataclass, field
from typing import Literal

from pipeline.core.digests import digest

MutantOutcome = Literal["killed", "timeout", "survived", "not-covered", "error"]


@dataclass(frozen=True)
class Finding:
    rule: str
    message: str  # free of line numbers and timings, since the id is made from it
    path: str | None = None
    line: int | None = None
    test: str | None = None
    before: str | None = None
    after: str | None = None
    fix: str | None = None
    evidence: str | None = None
    blocking: bool = True
    explanation: str | None = None
    column: int | None = None
    key: str | None = field(default=None, repr=False)  # an id that was given before the finding was worded

    @property
    def id(self) -> str:
        """Made from content, so it survives a rebase."""
        return self.key or digest([self.rule, self.path, self.test, self.before, self.after, self.message])[:10]


@dataclass(frozen=True)
class NotChecked:
    path: str
    reason: str


@dataclass(frozen=True)
class MutantResult:
    path: str
    line: int
    outcome: MutantOutcome
    patch: str
    before: str
    after: str
    operator: str = ""
    killed_by: str | None = None
    tests: tuple[str, ...] = ()  # for a survivor, those that ran its line
    explanation: str | None = None  # why a survivor does not matter

    @property
    def id(self) -> str:
        return digest(self.patch)[:10]

    @property
    def escaped(self) -> bool:
        return self.outcome in ("survived", "not-covered")
