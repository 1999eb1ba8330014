"""Puts together the post job's own checks, the other jobs' results and what people have said."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pipeline.bot import remarks
from pipeline.bot.conversation import Conversation
from pipeline.bot.inspecting import inspect_locks, inspect_rules
from pipeline.bot.outcome import Check, Outcome
from pipeline.bot.people import People
from pipeline.bot.results import Reviews, Tested
from pipeline.bot.rulings import Rulings
from pipeline.checks.locks import history
from pipeline.checks.locks.reasons import explained_by_intact_lock
from pipeline.checks.scan import scan
from pipeline.checks.secrets import redacted, secrets_added, secrets_on_the_way
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count, listing
from pipeline.policy.secrets import Redactor
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project

_NO_TESTS = "no test results have come for this commit; wait for the execute job, or rerun it"
_SELF_REPORTED = "self-reported: they come from the fork's own workflow, which its author controls"


@dataclass
class Assessment:
    project: Project
    change: Change
    page: Conversation
    reviews: Reviews
    tested: Tested | None
    earlier_locks: list[history.Remembered]

    def outcome(self) -> Outcome:
        self._outcome = outcome = Outcome(
            self._head, self.page.memory.model_copy(update={"tested": self.tested}), self.change
        )
        steps: dict[str, tuple[str, Callable[[Check], None]]] = {
            "locks": ("Locked checks", self._locks),
            "scan": ("Weakened tests", self._scan),
            "mutation": ("Mutation", self._mutation),
            "secrets": ("Secrets", self._secrets),
            "rules": ("Protected files", self._rules),
            "review": ("Model review", self._review),
        }
        for name, (title, make) in steps.items():
            outcome.checks.append(check := Check(name, title))
            try:
                make(check)
            except PlanlockError as error:
                check.report.error, check.is_whole = str(error), False
        self._add_test_results()
        pull, settings = self.page.pull, self.project.settings
        rulings = Rulings(
            People(self.page, self._head, settings.ci.owners), pull.author.login, settings.second_approval
        )
        rulings.apply(outcome, self.tested.lost if self.tested else ())
        for check in outcome.checks:
            check.report.findings = [redacted(finding, self._redact) for finding in check.report.findings]
        return outcome

    @property
    def _head(self) -> str:
        return str(self.change.head_commit)

    @cached_property
    def _redact(self) -> Redactor:
        return Redactor(self.project.settings)

    def _check(self, name: str) -> Check:
        return next(check for check in self._outcome.checks if check.name == name)

    def _locks(self, check: Check) -> None:
        seen = [*self.page.memory.locks, *self.earlier_locks]
        check.report, self._outcome.memory.locks = inspect_locks(self.project, self.change, seen)
        locks = [found.lock for found in history.in_force(history.lock_commits(self.change))]
        total = len({name for lock in locks for name in (*lock.checks, *lock.commands)})
        passed = self.tested and self.tested.checks_passed
        check.ran = bool(locks and self.tested)
        check.tally = f"{passed} of {total} pass" if check.ran else "not run" if locks else "there is no lock"
        check.is_self_reported = check.ran and self.page.pull.is_fork

    def _scan(self, check: Check) -> None:
        check.report = scan(self.change, self.project.settings.scan)
        locks = [found.lock for found in history.in_force(history.lock_commits(self.change))]
        lock_findings = self._check("locks").report.findings
        check.report.findings = [explained_by_intact_lock(f, locks, lock_findings) for f in check.report.findings]
        check.report.notes, check.tally = [], "" if check.report.findings else "none"

    def _mutation(self, check: Check) -> None:
        mode, tested = self.project.settings.ci.mutation, self.tested
        check.ran, check.is_whole = bool(tested and tested.mutants), bool(tested and tested.is_mutated)
        check.tally = "nothing to mutate" if check.is_whole else "switched off" if mode == "off" else "not run"
        if tested and not tested.mutants and not check.is_whole and mode != "off":
            check.tally = "could not run: the reason is under \u201cnot checked\u201d"
        if tested and tested.mutants:
            check.tally = f"the tests catch {tested.mutants - tested.escaped:,} of {count(tested.mutants, 'mutant')}"
            check.report.findings = [finding._replace(blocking=mode == "block") for finding in tested.survivors]
            idle = f"New or changed tests that killed no mutant: {listing(tested.idle_tests, 8)}"
            check.report.notes += [idle] * bool(tested.idle_tests)
            check.is_self_reported = self.page.pull.is_fork

    def _secrets(self, check: Check) -> None:
        check.report = secrets_added(self.change, self._redact.finder)
        span = [f"{self.change.base_commit}..{self._head}"]
        check.report.absorb(secrets_on_the_way(self.change, span, self._redact.finder, check.report.findings))
        check.tally = "" if check.report.findings else "none added"

    def _rules(self, check: Check) -> None:
        check.report = inspect_rules(self.project, self.change)
        check.tally = "" if check.report.findings else "none changed"

    def _review(self, check: Check) -> None:
        reviews, run = self.reviews, self.tested.reproductions if self.tested else {}
        reviews = reviews.model_copy(update={"remarks": remarks.with_proofs(reviews.remarks, run)})
        self._outcome.memory.reviews = reviews
        check.report = Report(remarks.as_findings(reviews, self.change, self.project.settings.ci.review_blocks))
        tests = (concern.test for remark in reviews.remarks for concern in remark.concerns if concern.test)
        untried = [
            NotChecked(t.path, "a reviewer's test, not run on this commit")
            for t in tests
            if remarks.name_of_test(t) not in run
        ]
        check.report.not_checked = reviews.not_checked + reviews.dropped + untried
        check.report.error = reviews.error
        check.ran = bool(reviews.makers and not reviews.error)
        check.tally = f"read by {count(len(reviews.makers), 'model')}" if check.ran else "not run"
        check.tally += f", {count(len(reviews.dropped), 'unfounded finding')} dropped" * bool(reviews.dropped)
        check.tally += f", ${usd:.2f} so far" if (usd := sum(reviews.spent.values())) >= 0.005 else ""

    def _add_test_results(self) -> None:
        """They can add a finding or a proof, and never clear one."""
        outcome, tested = self._outcome, self.tested
        if tested is None:
            outcome.general.error, self._check("locks").is_whole = _NO_TESTS, False
            return
        for check in outcome.checks:
            check.report.not_checked += tested.not_checked.get(check.name, [])
            check.report.error = check.report.error or tested.errors.get(check.name)
            check.is_whole &= not check.report.error or check.name == "review"
        known = {finding.id for check in outcome.checks for finding in check.report.findings}
        self._check("locks").report.findings += [finding for finding in tested.findings if finding.id not in known]
        for index, finding in enumerate(findings := self._check("scan").report.findings):
            if finding.id in tested.proofs:
                proof, evidence = tested.proofs[finding.id]
                outcome.proofs[finding.id] = proof
                findings[index] = finding._replace(
                    message=f"{finding.message} [{proof}]", evidence=evidence, key=finding.id
                )
        if self.page.pull.is_fork:
            outcome.general.not_checked.append(NotChecked("test results", _SELF_REPORTED))
