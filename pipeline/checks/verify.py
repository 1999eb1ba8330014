"""Stage 8: the locks hold, their checks pass, nothing else broke, and no test was weakened."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.checks import regressions
from pipeline.checks.explanations import Explanation, from_commits
from pipeline.checks.locks import history
from pipeline.checks.locks.holding import Holding
from pipeline.checks.locks.reasons import explained_by_intact_lock
from pipeline.checks.locks.standing import lock_findings
from pipeline.checks.scan import scan
from pipeline.checks.secrets import redacted, secrets_added
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count, listing
from pipeline.policy.secrets import Redactor
from pipeline.workspace.baseline import Baseline, baseline_of
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.nearby import nearby_test_files
from pipeline.workspace.outcomes import Outcome, SuiteRun, split_id
from pipeline.workspace.project import Project
from pipeline.workspace.suite_folder import beyond_the_suite

_SLOW_SUITE_SECONDS = 20
_NOTHING_KNOWN = Baseline([], [], [], [], {}, [], 0)
_FAULTS = {"failed": "fails", "error": "fails in setup or teardown", "skipped": "was skipped"}


@dataclass
class Verifier:
    project: Project
    bench: Bench
    change: Change
    branch: str | None
    explanations: Sequence[Explanation] | None = None  # None: those in the commit messages
    known_baseline: Baseline | None = None
    report: Report = field(default_factory=Report, init=False)
    statuses: dict[str, str] = field(default_factory=dict, init=False)
    lost: list[Finding] = field(default_factory=list, init=False)  # tests that no longer run, before any explanation

    def verify(self, *, stop_early: bool = False) -> Report:
        """With `stop_early`, the quick steps come back with their findings before the whole suite is run."""
        self._locks = history.in_force(history.lock_commits(self.change))
        self._add(lock_findings(self.project, self.change, history.vanished(self.change, self.branch)))
        if not self._locks and not self.report.blockers:
            raise PlanlockError(f"there is no lock since the merge base; {history.advice(self.change, self.branch)}")
        self._baseline = self._load_baseline()
        for found in self._locks:
            self._check_lock(Holding(found, self.change, self._locks))
        self._scan()
        redact = Redactor(self.project.settings)
        self.report.absorb(secrets_added(self.change, redact.finder, None if self.explanations is None else ()))
        if stop_early and self._baseline.seconds > _SLOW_SUITE_SECONDS and not self.report.blockers:
            self._check_nearby_tests()
        if not (stop_early and self.report.blockers):
            self._check_suite()
            self._check_commands()
        self.report.findings = [redacted(finding, redact) for finding in self.report.findings]
        if self.project.settings.second_approval:
            reason = "its explanation needs a second person's approval, which cannot be seen from here"
            self.report.not_checked += [
                NotChecked(f.path or f.id, reason) for f in self.report.findings if f.explanation
            ]
        passed = sum(status == "passed" for status in self.statuses.values())
        self.report.notes.insert(0, f"{passed} of {count(len(self.statuses), 'locked check')} passed")
        self.report.data["checks"] = self.statuses
        return self.report

    def _add(self, findings: list[Finding]) -> None:
        known = {finding.id for finding in self.report.findings}
        self.report.findings += [finding for finding in findings if finding.id not in known]

    def _load_baseline(self) -> Baseline:
        locked = {check for found in self._locks for check in found.lock.checks}
        try:
            baseline = self.known_baseline or baseline_of(self.bench, self.change.base, meant_to_fail=locked)
        except PlanlockError as error:
            self.report.fail(error)
            return _NOTHING_KNOWN
        self.report.not_checked += [item for item in baseline.not_checked() if item.path not in locked]
        return baseline

    def _check_lock(self, holding: Holding) -> None:
        """The checks run alone and as locked, so that nothing added beside them can help."""
        lock = holding.found.lock
        run = self.bench.run_tests(self.change.head, holding.as_locked, lock.checks, watch_files=True)
        self._add(holding.findings_from(run) + self._tampering(run))
        missing: dict[str, list[str]] = {}
        for check in lock.checks:
            outcome = run.outcome_of(check)
            self.statuses[check] = outcome.status if outcome and (run.finished or run.red) else "did not run"
            if self.statuses[check] == "did not run":
                missing.setdefault(split_id(check)[0], []).append(check)
            elif outcome and outcome.status != "passed":
                self._check_failed(check, outcome, _FAULTS[outcome.status])
        for path, checks in missing.items():
            message = f"{count(len(checks), 'locked check')} did not run: {listing(c.split('::')[-1] for c in checks)}"
            self._add([Finding("check-failed", message, path, evidence=run.why_missing(checks[0]))])

    def _check_failed(self, check: str, outcome: Outcome, fault: str) -> None:
        path, name = split_id(check)
        self.statuses[check] = outcome.status
        message = f"the locked check {name} {fault}"
        self._add([Finding("check-failed", message, path, outcome.line, name, evidence=outcome.detail)])

    def _tampering(self, run: SuiteRun) -> list[Finding]:
        if self._baseline is _NOTHING_KNOWN:  # what is usual here is unknown, and the verdict is no pass anyway
            return []
        locked = {path for found in self._locks for path in found.lock.covered}
        return regressions.tampering(run, self._baseline, self.change, locked)

    def _scan(self) -> None:
        change = self.change
        if hiding := self.bench.withholding:  # findings quote files, and these go to a model
            change = Change(
                hiding.without(change.base), hiding.without(change.head), change.base_commit, change.head_commit
            )
        try:
            scanned = scan(change, self.project.settings.scan, self.explanations, bench=self.bench)
        except PlanlockError as error:
            self.report.fail(error)
            return
        scanned.findings = [self._explained_by_locks(finding) for finding in scanned.findings]
        self.report.absorb(scanned)

    def _explained_by_locks(self, finding: Finding) -> Finding:
        return explained_by_intact_lock(finding, [found.lock for found in self._locks], self.report.findings)

    def _check_nearby_tests(self) -> None:
        files = nearby_test_files(self.change, self._baseline.passed)
        run = self.bench.run_tests(self.change.head, ids=files)
        again = self.bench.run_tests(self.change.head, ids=files) if run.red else run
        run.flaky = again.having("passed")
        self._add(regressions.failures(run, self._baseline, self.statuses))

    def _check_suite(self) -> None:
        if self._baseline is _NOTHING_KNOWN:
            return
        failed = [check for check, status in self.statuses.items() if status != "passed"]
        run = self.bench.run_suite(self.change.head, known_red=[*self._baseline.set_aside, *self.statuses])
        self._add(self._tampering(run) + regressions.failures(run, self._baseline, self.statuses))
        for check in (self.statuses.keys() & run.outcomes.keys()).difference(failed):
            if (status := run.outcomes[check].status) != "passed":
                self._check_failed(
                    check, run.outcomes[check], f"passes alone, but {_FAULTS[status]} in the whole suite"
                )
        notes = from_commits(self.change) if self.explanations is None else self.explanations
        self.lost = regressions.disappearances(run, self._baseline)
        explained = (regressions.explained_loss(lost, notes, self.report.findings) for lost in self.lost)
        self._add([self._explained_by_locks(finding) for finding in explained])
        if run.timed_out:
            self.report.error = (
                f"the suite was stopped after {run.seconds:.0f} s; look for a hang, or raise tests.timeout"
            )
        self.report.not_checked += [NotChecked(test, "flaky: it failed, then passed") for test in run.flaky]
        if skipped := run.having("skipped"):
            self.report.not_checked.append(NotChecked(listing(skipped, 1), f"{count(len(skipped), 'test')} skipped"))
        self.report.not_checked += beyond_the_suite(self.bench.folder, self.change)
        suite = f"the suite of {self.bench.folder}" if self.bench.folder else "the whole suite"
        self.report.notes.append(f"{count(len(run.having('passed')), 'test')} passed in {suite}")

    def _check_commands(self) -> None:
        locked = [command for found in self._locks for command in found.lock.commands]
        own = [shlex.join(self.project.settings.tests.verify)] if self.project.settings.tests.verify else []
        for command in dict.fromkeys(locked + own):
            ended = self.bench.run_declared(self.change.head, shlex.split(command))
            if command in locked:
                self.statuses[command] = "passed" if ended.ok else "failed"
            if ended.ok:
                self.report.notes.append(f"`{command}` passed")
            else:
                fault = "timed out" if ended.timed_out else "fails"
                self._add([Finding("check-failed", f"the command `{command}` {fault}", evidence=ended.output[-4000:])])
