"""When a lock is itself the explanation for a change to an existing test."""

from dataclasses import replace

from pipeline.checks.locks.lock import Lock
from pipeline.core.findings import Finding
from pipeline.workspace.outcomes import selects


def explained_by_lock(finding: Finding, locks: list[Lock]) -> Finding:
    """A test rewritten into a check that was proved red demands new behaviour; any other edit needs a stated reason."""
    test = f"{finding.path}::{finding.test}".split("[")[0]
    for lock in (lock for lock in locks if finding.blocking and finding.path in lock.files):
        if lock.reasons:
            return replace(finding, blocking=False, explanation=lock.reasons[0])
        if any(kind == "new" and selects(test, check) for check, kind in lock.checks.items()):
            return replace(finding, blocking=False, explanation="locked as a check of new behaviour")
    return finding
