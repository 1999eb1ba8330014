"""All that git objects alone say about a change's locks. Nothing runs."""

from collections.abc import Iterable

from pipeline.checks.locks import history
from pipeline.checks.locks.holding import REVISE, Holding
from pipeline.core.findings import Finding
from pipeline.core.text import listing
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project

_VANISHED = "was made for this work, and has vanished from its history or been rewritten"


def is_about_a_vanished_lock(finding: Finding) -> bool:
    return finding.rule == "lock-changed" and finding.message.endswith(_VANISHED)


def lock_findings(project: Project, change: Change, vanished: Iterable[history.Remembered]) -> list[Finding]:
    findings = [
        Finding(
            "lock-changed",
            f"lock {entry.digest[:10]} {_VANISHED}",
            next(iter(entry.files), None),
            fix=f"restore it with `git cherry-pick {entry.commit[:10]}`; {REVISE}",
        )
        for entry in vanished
    ]
    locks = history.in_force(commits := history.lock_commits(change))
    for found in (found for found in commits if found.lock.supersedes and found.lock.reasons):
        message = f"{found.name} replaces lock {listing(digest[:10] for digest in found.lock.supersedes)}"
        path = next(iter(found.lock.files), None)
        findings.append(Finding("lock-changed", message, path, blocking=False, explanation=found.lock.reasons[0]))
    findings += [finding for found in locks for finding in Holding(found, change, locks).findings(project)]
    return list({finding.id: finding for finding in findings}.values())
