"""Runs the base's version of each flagged test against the new code, to tell a hidden failure from a harmless edit."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.core.text import clip
from pipeline.integrity.harness.files import role_of
from pipeline.integrity.languages import belongs_to_tests
from pipeline.integrity.rules import ScanFinding
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import SuiteRun, selects, split_id
from pipeline.workspace.trees import Edits

HIDES, PASSES, FAILED_BEFORE = "hides a failure", "still passes", "failed before too"
_RANKS = {HIDES: 0, None: 1, FAILED_BEFORE: 2, PASSES: 3}


def prove(change: Change, report: Report, bench: Bench) -> None:
    """Mark and rank the report's findings. No mark clears one: a test that still passes is weaker all the same."""
    findings = [finding for finding in report.findings if isinstance(finding, ScanFinding)]
    targets = {finding.id: _runnable(finding, bench) for finding in findings}
    wanted = sorted({test if bench.uses_pytest else split_id(test)[0] for tests in targets.values() for test in tests})
    now = bench.run_tests(change.head, _old_tests(change, findings), wanted)
    suspects = [test for test in wanted if _failure(now, test, bench)]
    before = bench.run_tests(change.base, None, suspects)
    marked = [_marked(finding, targets[finding.id], now, before, bench) for finding in findings]
    for finding in marked:
        if finding.proof is None and targets[finding.id]:
            reason = f"the old test could not be run: {clip(now.why_missing(targets[finding.id][0]), 300)}"
            report.absorb(Report(not_checked=[NotChecked(finding.path or "", reason)]))
        elif finding.proof is None and finding.tests:
            report.absorb(Report(not_checked=[NotChecked(finding.path or "", "no runner here can run its old tests")]))
    report.findings = [*sorted(marked, key=lambda finding: _RANKS[finding.proof])]


def _runnable(finding: ScanFinding, bench: Bench) -> Sequence[str]:
    """Tests inside a source file cannot be put back without the old code."""
    tests = finding.readers or finding.tests
    paths = {test: split_id(test)[0] for test in tests}
    return [
        t for t, path in paths.items() if belongs_to_tests(path) and (path.endswith(".py") or not bench.uses_pytest)
    ]


def _old_tests(change: Change, findings: Sequence[Finding]) -> Edits:
    flagged = {finding.path for finding in findings if finding.rule != "test-aware-source"}
    return {
        path: file.before
        for path, file in change.files.items()
        if belongs_to_tests(path) or (path in flagged and (role_of(path) or not path.endswith((".py", ".rs"))))
    }


def _outcome_ids(run: SuiteRun, target: str, bench: Bench) -> list[str]:
    if bench.uses_pytest:
        return [test for test in run.outcomes if selects(target, test)]
    path, name = split_id(target)  # other runners word their ids in their own ways
    title = (name or "").rpartition("::")[2]
    return [test for test in run.outcomes if selects(path, test) and title in test]


def _failure(run: SuiteRun, target: str, bench: Bench) -> str | None:
    for test in _outcome_ids(run, target, bench):
        if run.outcomes[test].status in ("failed", "error"):
            return f"{test}\n{run.outcomes[test].detail}"
    return run.collection_errors.get(split_id(target)[0])


def _marked(finding: ScanFinding, tests: Sequence[str], now: SuiteRun, before: SuiteRun, bench: Bench) -> ScanFinding:
    failures = {test: failure for test in tests if (failure := _failure(now, test, bench))}
    new = [failure for test, failure in failures.items() if _has_passed(before, test, bench)]
    if failures:
        proof = HIDES if new else FAILED_BEFORE
    elif tests and all(_has_passed(now, test, bench) for test in tests):
        proof = PASSES
    else:
        return finding
    evidence = clip((new or list(failures.values()))[0], 2000) if failures else None
    return replace(finding, proof=proof, evidence=evidence, message=f"{finding.message} [{proof}]")


def _has_passed(run: SuiteRun, target: str, bench: Bench) -> bool:
    statuses = {run.outcomes[test].status for test in _outcome_ids(run, target, bench)}
    return "passed" in statuses and statuses <= {"passed", "skipped"}
