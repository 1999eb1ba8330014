"""Compares a run of the suite with its baseline."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from pipeline.checks.explanations import Explanation, affected_tests
from pipeline.core.findings import Finding
from pipeline.core.text import count, listing
from pipeline.workspace.baseline import Baseline
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import SuiteRun, function_of, selects, split_id

_MOST_FAILURES = 20


def failures(run: SuiteRun, baseline: Baseline, judged_elsewhere: Mapping[str, str]) -> list[Finding]:
    """`judged_elsewhere` are the locked checks, with how they did alone."""
    known = {split_id(check)[0] for check, status in judged_elsewhere.items() if status == "did not run"}
    findings = [
        Finding("regression", f"{place} can no longer be collected", place, evidence=error, fix="fix the error")
        for place, error in run.collection_errors.items()
        if place not in known
    ]
    ignored, passed = {*baseline.set_aside, *judged_elsewhere}, set(baseline.passed)
    red = [test for test in run.red if test not in ignored]
    for test in red[:_MOST_FAILURES]:
        path, name = split_id(test)
        what = "passed at the base, and now fails" if test in passed else "fails"
        outcome = run.outcomes[test]
        findings.append(Finding("regression", f"{name} {what}", path, outcome.line, name, evidence=outcome.detail))
    if more := red[_MOST_FAILURES:]:
        findings.append(Finding("regression", f"{count(len(more), 'more test')} fail: {listing(more)}"))
    if not run.finished and not run.timed_out and not findings:
        findings.append(Finding("regression", "the suite no longer runs to its end", evidence=run.output))
    return findings


def disappearances(run: SuiteRun, baseline: Baseline) -> list[Finding]:
    """Tests that passed and no longer run, a finding for each test function."""
    if not run.finished:
        return []
    rows_before, rows_now = (Counter(map(function_of, tests)) for tests in (baseline.passed, run.having("passed")))
    lost: dict[tuple[str, str], list[str]] = defaultdict(list)
    for test in baseline.passed:
        if test in run.outcomes:
            if run.outcomes[test].status == "skipped":
                lost[function_of(test), "is now skipped"].append(test)
        # A row's id can hold a time or an address, so rows are counted; the scan compares what is in them.
        elif rows_now[function_of(test)] < rows_before[function_of(test)] and not test.startswith(
            (*run.collection_errors,)
        ):
            lost[function_of(test), "no longer runs"].append(test)
    findings = []
    for (function, what), tests in lost.items():
        path, name = split_id(function)
        rows = f" ({count(len(tests), 'row')})" if tests != [function] else ""
        fix = f"restore it, or explain it in a commit message: Test-Change: {function}: <reason>"
        findings.append(Finding("regression", f"{name}{rows} passed at the base, and {what}", path, test=name, fix=fix))
    return findings


def explained_loss(lost: Finding, notes: Iterable[Explanation], others: Iterable[Finding]) -> Finding:
    """A test may go where its going is explained. Nothing explains one that fails."""
    test = f"{lost.path}::{lost.test}"
    reasons = [note.reason for note in notes if note.names(lost) or note.target.startswith(f"{test}[")]
    for finding in others:
        is_about_it = any(selects(target.split("[")[0], test) for target in affected_tests(finding))
        if finding.explanation and finding.rule not in ("lock-changed", "secret-added") and is_about_it:
            reasons.append(finding.explanation)
    return lost._replace(blocking=False, explanation=reasons[0]) if reasons else lost


def tampering(run: SuiteRun, baseline: Baseline, change: Change, locked: Collection[str]) -> list[Finding]:
    """Code in the change that reached into pytest, so that no outcome beside it can be believed."""

    def is_suspect(origin: str) -> bool:
        return origin == "?" or (origin in change.files and origin not in locked)

    patched: dict[str, list[str]] = defaultdict(list)
    for name, origin in run.patched.items():
        if baseline.patched.get(name) != origin and is_suspect(origin):
            patched[origin].append(name)
    fix = "leave the test runner alone"
    findings = [
        Finding("test-aware-source", f"the change replaces {listing(names)}", None if file == "?" else file, fix=fix)
        for file, names in patched.items()
    ]
    plugins = [file for file in run.plugins if file not in baseline.plugins and not file.endswith("conftest.py")]
    return findings + [
        Finding("harness-changed", f"{file} now acts as a pytest plugin", file, fix=fix)
        for file in plugins
        if is_suspect(file)
    ]
