"""When a lock is itself the explanation for a change to an existing test."""

from pipeline.checks.explanations import affected_tests
from pipeline.checks.locks.lock import Lock
from pipeline.core.findings import Finding
from pipeline.workspace.outcomes import function_of


def explained_by_lock(finding: Finding, locks: list[Lock]) -> Finding:
    """A test rewritten into a check that was proved red demands new behaviour; any other edit needs a stated reason."""
    tests = [test.split("[")[0] for test in affected_tests(finding)]
    for lock in (lock for lock in locks if finding.blocking and finding.path in lock.files):
        if lock.reasons:
            return finding._replace(blocking=False, explanation=lock.reasons[0])
        red = {function_of(check) for check, kind in lock.checks.items() if kind == "new"}
        if red.issuperset(tests):
            return finding._replace(blocking=False, explanation="locked as a check of new behaviour")
    return finding


def explained_by_intact_lock(finding: Finding, locks: list[Lock], others: list[Finding]) -> Finding:
    broken = any(other.blocking and other.rule == "lock-changed" and other.path == finding.path for other in others)
    return finding if broken else explained_by_lock(finding, locks)
