"""Lets people's explanations, approvals and dismissals clear what each of them may clear."""

from collections.abc import Collection
from dataclasses import dataclass

from pipeline.bot.directives import APPROVE, DISMISS, EXPLAIN
from pipeline.bot.outcome import Outcome
from pipeline.bot.people import People
from pipeline.bot.remarks import ordered
from pipeline.checks.locks.standing import is_about_a_vanished_lock
from pipeline.checks.regressions import explained_loss
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.integrity.rules import FIXES

_UNDO = {**FIXES, "secret-added": "revoke it if it is real, and take it out of every commit"}


@dataclass
class Rulings:
    people: People
    author: str
    second_approval: bool

    def apply(self, outcome: Outcome, lost: Collection[str]) -> None:
        """`lost` are the findings about tests that no longer run."""
        self._head = outcome.head
        reports = {check.name: check.report for check in outcome.checks}
        explainable = [*reports["scan"].findings, *reports["secrets"].findings]
        explainable += [finding for finding in reports["locks"].findings if finding.id in lost]
        now = {finding.id: self._offered_an_explanation(finding) for finding in self.people.explained(explainable)}
        now |= {f.id: explained_loss(f, [], now.values()) for f in now.values() if f.id in lost and f.blocking}
        proofs = {remark.id: ordered(remark)[0].proof for remark in outcome.memory.reviews.remarks}
        for report in reports.values():
            report.findings = [self._ruled(now.get(f.id, f), proofs.get(f.id, "")) for f in report.findings]
        self._waive("review", reports["review"])
        self._waive("tests", outcome.general)
        outcome.general.notes += self.people.unheeded()
        outcome.memory.bound = self.people.bound

    def _ruled(self, finding: Finding, proof: str) -> Finding:
        if finding.rule in ("protected-path", "policy-widened"):
            return self._approved(finding)
        if finding.rule in ("review", "mutant-survived") or is_about_a_vanished_lock(finding):
            return self._dismissed(finding, proof)
        if not (finding.explanation and self.second_approval):
            return finding
        if name := self.people.approver(other_than_author=True):
            return finding._replace(explanation=f"{finding.explanation}; approved by {name}")
        message = f"{finding.message}; its explanation needs a second person's approval of this commit"
        return finding._replace(blocking=True, message=message, key=finding.id)

    def _approved(self, finding: Finding) -> Finding:
        if name := self.people.approver():
            whose = ", its author, as a named owner" if name == self.author else ""
            return finding._replace(blocking=False, explanation=f"approved by {name}{whose}")
        fix = f"have another writer approve this commit, or one of ci.owners comment `{APPROVE}: {self._head}`"
        return finding._replace(fix=fix)

    def _dismissed(self, finding: Finding, proof: str) -> Finding:
        if reason := self.people.dismissal(finding.id, proof):
            return finding._replace(blocking=False, explanation=reason)
        how = f"a maintainer can comment `{DISMISS}: {finding.id}: <reason>`"
        return finding._replace(fix=f"{finding.fix or 'mend it'}; if it does not matter, {how}")

    def _offered_an_explanation(self, finding: Finding) -> Finding:
        how = f"put the reason in the description or a comment: `{EXPLAIN}: {finding.id}: <reason>`"
        return finding._replace(fix=f"{_UNDO.get(finding.rule, 'restore it')}, or {how}")

    def _waive(self, name: str, report: Report) -> None:
        if report.error and (waiver := self.people.dismissal(name, self._head)):
            report.not_checked.append(NotChecked(name, f"{report.error}; {waiver}"))
            report.error = None
        elif report.error:
            report.error += f". To go on without the {name}, a maintainer can comment `{DISMISS}: {name}: <reason>`"
