"""Runs the base's version of each flagged test against the new code, to tell a hidden failure from a harmless edit."""

import re
from collections.abc import Callable, Iterable, Sequence

from pipeline.core.findings import Finding, NotChecked
from pipeline.core.layout import is_test_side
from pipeline.core.report import Report
from pipeline.core.text import clip
from pipeline.integrity.harness.files import role_of
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import selects, split_id
from pipeline.workspace.trees import Edits, Tree

HIDES, PASSES, FAILED_BEFORE = "hides a failure", "still passes", "failed before too"
RANKS = {HIDES: 0, None: 1, FAILED_BEFORE: 2, PASSES: 3}


class Trial:
    """One run of some tests, asked about by the ids that scan gives them."""

    def __init__(self, bench: Bench, tree: Tree, overlay: Edits | None, tests: Sequence[str]) -> None:
        self._uses_pytest = bench.uses_pytest
        if bench.uses_pytest or not tests:
            self.run = bench.run_tests(tree, overlay, tests)
            return
        takes_files = "{files}" in bench.settings.tests.command
        self.run = bench.run_tests(tree, overlay, sorted({split_id(t)[0] for t in tests}) if takes_files else None)
        if takes_files and self.run.finished and not (self.run.outcomes or self.run.collection_errors):
            self.run = bench.run_tests(tree, overlay)  # its report does not name files, so none could be picked out

    def failure(self, test: str) -> str | None:
        for found in self._ids_of(test):
            if self.run.outcomes[found].status in ("failed", "error"):
                return f"{found}\n{self.run.outcomes[found].detail}"
        return self.run.collection_errors.get(split_id(test)[0])

    def has_passed(self, test: str) -> bool:
        statuses = {self.run.outcomes[found].status for found in self._ids_of(test)}
        return "passed" in statuses and statuses <= {"passed", "skipped"}

    def _ids_of(self, test: str) -> list[str]:
        if self._uses_pytest:
            return [found for found in self.run.outcomes if selects(test, found)]
        return _reported_as(test, self.run.outcomes)


def _reported_as(test: str, reported: Iterable[str]) -> list[str]:
    """Each runner words its report in its own way: by file, class or package, and with or without the groups."""
    path, name = split_id(test)
    *groups, title = (name or "").split("::")
    stem = path.rpartition("/")[2].partition(".")[0]
    in_file = re.compile(rf"(^|[./]){re.escape(stem)}([.$]|$)")
    ends = re.compile(rf"(::|[ ./]){re.escape(title)}($|[/(\[])")
    found = [other for other in reported if (ends.search(other) if title else in_file.search(split_id(other)[0]))]
    narrowings: list[Callable[[str], object]] = [
        lambda other: split_id(other)[0] == path,
        lambda other: in_file.search(split_id(other)[0]),
        lambda other: all(group in other for group in groups),
        lambda other: split_id(other)[1] in (title, " ".join([*groups, title]), " > ".join([*groups, title])),
    ]
    for narrowing in narrowings:
        found = list(filter(narrowing, found)) or found
    return found


def prove(change: Change, report: Report, bench: Bench) -> None:
    """Mark and rank the report's findings. No mark clears one: a test that still passes is weaker all the same."""
    findings = report.findings
    targets = {finding.id: _runnable(finding, bench) for finding in findings}
    wanted = sorted({test for tests in targets.values() for test in tests})
    now = Trial(bench, change.head, _old_tests(change, findings), wanted)
    before = Trial(bench, change.base, None, list(filter(now.failure, wanted)))
    marked = [_marked(finding, targets[finding.id], now, before) for finding in findings]
    for finding in (finding for finding in marked if finding.proof is None):
        if tests := targets[finding.id]:
            reason = f"the old test could not be run: {clip(now.run.why_missing(tests[0]), 300)}"
            report.absorb(Report(not_checked=[NotChecked(finding.path or "", reason)]))
        elif finding.tests:
            report.absorb(Report(not_checked=[NotChecked(finding.path or "", "no runner here can run its old tests")]))
    report.findings = [*sorted(marked, key=lambda finding: RANKS[finding.proof])]


def _runnable(finding: Finding, bench: Bench) -> Sequence[str]:
    """Tests inside a source file cannot be put back without the old code."""
    tests = finding.readers or finding.tests
    paths = {test: split_id(test)[0] for test in tests}
    return [t for t, path in paths.items() if is_test_side(path) and (path.endswith(".py") or not bench.uses_pytest)]


def _old_tests(change: Change, findings: Sequence[Finding]) -> Edits:
    flagged = {finding.path for finding in findings if finding.rule != "test-aware-source"}
    return {
        path: file.before
        for path, file in change.files.items()
        if is_test_side(path) or (path in flagged and (role_of(path) or not path.endswith((".py", ".rs"))))
    }


def _marked(finding: Finding, tests: Sequence[str], now: Trial, before: Trial) -> Finding:
    failures = {test: failure for test in tests if (failure := now.failure(test))}
    new = [failure for test, failure in failures.items() if before.has_passed(test)]
    if failures:
        proof = HIDES if new else FAILED_BEFORE
    elif tests and all(map(now.has_passed, tests)):
        proof = PASSES
    else:
        return finding
    evidence = clip((new or list(failures.values()))[0], 2000) if failures else None
    return finding._replace(proof=proof, evidence=evidence, message=f"{finding.message} [{proof}]")
