"""The result of any command, and the verdict that follows from it."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.findings import Finding, MutantResult, NotChecked

if TYPE_CHECKING:
    from pipeline.core.run_summary import RunSummary

Verdict = Literal["refused", "blocked", "incomplete", "passed", "paused"]
EXIT_CODES: dict[Verdict, int] = {"refused": 3, "blocked": 1, "incomplete": 2, "passed": 0, "paused": 0}


class Report:
    def __init__(
        self,
        findings: Iterable[Finding] = (),
        not_checked: Iterable[NotChecked] = (),
        mutants: Iterable[MutantResult] = (),
        notes: Iterable[str] = (),  # what was checked or done, a line each
        *,
        next: Iterable[str] = (),  # commands to type
        data: Mapping[str, object] | None = None,  # a command's own keys in the JSON view
        error: str | None = None,
        refused: bool = False,
        paused: bool = False,
        judges: bool = True,  # False for a command that only lists or does something, where "passed" would mislead
    ) -> None:
        self.findings, self.not_checked, self.mutants = list(findings), list(not_checked), list(mutants)
        self.notes, self.next, self.data = list(notes), list(next), dict(data or {})
        self.error, self.refused, self.paused, self.judges = error, refused, paused, judges
        self.run: RunSummary | None = None
        self.story = ""  # a run's plan and rulings, for `show`
        self.in_full = False  # a run's verdict is otherwise cut to one screen

    @property
    def is_only_an_error(self) -> bool:
        return bool(self.error) and not (self.findings or self.not_checked or self.mutants or self.notes or self.run)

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
