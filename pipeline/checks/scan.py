"""The test-integrity check: did a change delete, skip or weaken a test?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding
from pipeline.core.patterns import PathTest, matcher
from pipeline.core.report import Report
from pipeline.core.settings import ScanSettings
from pipeline.core.text import did_you_mean
from pipeline.integrity.rules import FIXES
from pipeline.integrity.scanner import scan_change
from pipeline.workspace.change import Change
from pipeline.workspace.trees import Tree

if TYPE_CHECKING:
    from pipeline.checks.explanations import Explanation
    from pipeline.workspace.bench import Bench


def scan(
    change: Change,
    settings: ScanSettings,
    explanations: "Sequence[Explanation] | None" = None,
    *,
    bench: "Bench | None" = None,
) -> Report:
    """Without `explanations`, the commits' `Test-Change:` lines explain findings; with them, only they do.

    With a `bench`, the old version of each flagged test is run against the new code.
    """
    warns = _warned_paths(settings)
    report = scan_change(change)
    found = report.findings
    if not found:
        return report
    if explanations or (explanations is None and any("test-change" in c.message.lower() for c in change.commits)):
        found = _explained(change, found, explanations)
    report.findings = [
        finding._replace(blocking=False)
        if finding.rule in warns and warns[finding.rule](finding.path or "")
        else finding
        for finding in found
    ]
    if bench:
        from pipeline.checks.prove import prove

        prove(change, report, bench)
    return report


def _explained(change: Change, found: list[Finding], explanations: "Sequence[Explanation] | None") -> list[Finding]:
    from pipeline.checks.explanations import explain, from_commits  # late: most scans have nothing to explain

    def found_at(commit: str) -> list[Finding]:
        tree = Tree.of_commit(change.repository, commit)
        return found if tree.id == change.head.id else scan_change(Change(change.base, tree)).findings

    return explain(found, explanations or from_commits(change), found_at)


def _warned_paths(settings: ScanSettings) -> dict[str, PathTest]:
    for rule in settings.warn:
        if rule not in FIXES:
            hint = did_you_mean(rule, FIXES) or f"; the rules are {', '.join(FIXES)}"
            raise PlanlockError(f"scan.warn names an unknown rule, {rule}{hint}")
    return {rule: matcher(patterns) for rule, patterns in settings.warn.items()}
