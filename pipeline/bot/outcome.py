"""The result of every check on a pull request."""

from dataclasses import dataclass, field

from pipeline.bot.memory import Memory
from pipeline.checks.prove import RANKS
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.workspace.change import Change


@dataclass
class Check:
    name: str
    title: str
    report: Report = field(default_factory=Report)
    tally: str = ""  # in our own words and numbers only, since it goes in a table
    ran: bool = True
    is_whole: bool = True  # so a finding that is gone is really gone
    is_self_reported: bool = False


@dataclass
class Outcome:
    head: str
    memory: Memory
    change: Change | None = None  # None if it could not even be fetched
    checks: list[Check] = field(default_factory=list)
    general: Report = field(default_factory=Report)
    proofs: dict[str, str] = field(default_factory=dict)  # by finding, what the old tests showed
    would_be: str | None = None  # in report-only mode, the verdict that was spared

    def report_only(self) -> "Outcome":
        self.would_be = None if self.report.verdict == "passed" else self.report.verdict
        for part in (self.general, *(check.report for check in self.checks)):
            part.findings = [finding._replace(blocking=False) for finding in part.findings]
            part.not_checked += [NotChecked("did not finish", part.error)] if part.error else []
            part.error, part.refused = None, False
        return self

    @property
    def report(self) -> Report:
        whole = Report()
        for part in (self.general, *(check.report for check in self.checks)):
            whole.absorb(part)
        whole.error = "; ".join(filter(None, [self.general.error, *(c.report.error for c in self.checks)])) or None
        whole.findings.sort(key=self._urgency)
        return whole

    def commit_of(self, finding: Finding) -> str | None:
        """The commit whose lines a finding counts in."""
        if not (self.change and finding.path):
            return None
        is_gone = finding.rule == "test-deleted" or (finding.rule == "review" and finding.before)
        sides = [(self.change.head, self.head), (self.change.base, self.change.base_commit)][bool(is_gone) :]
        return next((commit for tree, commit in sides if tree.read(finding.path) is not None), None)

    def _urgency(self, finding: Finding) -> tuple[bool, bool, bool, int]:
        proof = RANKS[self.proofs.get(finding.id)]
        return not finding.blocking, bool(finding.explanation), finding.rule == "mutant-survived", proof
