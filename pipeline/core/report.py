"""The result of any command, and the verdict that follows from it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.findings import Finding, MutantResult, NotChecked

if TYPE_CHECKING:
    from pipeline.core.run_summary import RunSummary

Verdict = Literal["refused", "blocked", "incomplete", "passed", "paused"]
EXIT_CODES: dict[Verdict, int] = {"refused": 3, "blocked": 1, "incomplete": 2, "passed": 0, "paused": 0}


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    mutants: list[MutantResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was checked or done, a line each
    next: list[str] = field(default_factory=list)  # commands to type
    data: dict[str, object] = field(default_factory=dict)  # a command's own keys in the JSON view
    error: str | None = None
    refused: bool = False
    paused: bool = False
    judges: bool = True  # False for a command that only lists or does something, where "passed" would mislead
    run: "RunSummary | None" = None
    story: str = ""  # a run's plan and rulings, for `show`
    in_full: bool = False  # a run's verdict is otherwise cut to one screen

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.blocking]

    @property
    def verdict(self) -> Verdict:
        if self.refused:
            return "refused"
        if self.blockers:
            return "blocked"
        if self.error is not None:
            return "incomplete"
        return "paused" if self.paused else "passed"

    def fail(self, error: PlanlockError) -> "Report":
        self.error = str(error)
        self.refused = isinstance(error, RefusedError)
        return self

    def absorb(self, other: "Report") -> None:
        self.findings += other.findings
        self.not_checked += [item for item in other.not_checked if item not in self.not_checked]
        self.mutants += other.mutants
        self.notes += other.notes
        self.error = self.error or other.error
        self.refused |= other.refused
