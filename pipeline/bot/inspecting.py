"""The checks that read only git objects. The post job makes them itself, whatever another job says."""

from pipeline.checks.locks import history
from pipeline.checks.locks.history import Remembered
from pipeline.checks.locks.standing import lock_findings
from pipeline.checks.protected import protected_changes
from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.findings import Finding
from pipeline.core.layout import POLICY_FILE, SETTINGS_FILE
from pipeline.core.report import Report
from pipeline.core.settings_file import load_settings
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


def locks_in(change: Change) -> list[Remembered]:
    locks = history.in_force(history.lock_commits(change))
    return [Remembered(found.claimed_digest, None, found.commit, found.lock.files) for found in locks]


def inspect_locks(project: Project, change: Change, seen_before: list[Remembered]) -> tuple[Report, list[Remembered]]:
    """With the locks to expect at the next push."""
    vanished = history.absent(change, {entry.digest: entry for entry in seen_before}.values())
    return Report(lock_findings(project, change, vanished)), vanished + locks_in(change)


def inspect_rules(project: Project, change: Change) -> Report:
    """Changes to what sets the rules."""
    report = Report(protected_changes(change, project.settings))
    if edited := [path for path in (SETTINGS_FILE, "pyproject.toml") if path in change.files]:
        try:
            load_settings(change.head.read)
        except PlanlockError as error:
            report.findings.append(
                Finding("check-failed", f"once merged, the settings would not load: {error}", edited[0])
            )
    if POLICY_FILE in change.files:
        report.absorb(_policy_changes(change))
    return report


def _policy_changes(change: Change) -> Report:
    from pipeline.checks import policy_review  # late: few changes touch the policy
    from pipeline.policy.stack import Layer

    old, new = (
        None if (text := tree.read(POLICY_FILE)) is None else Layer(POLICY_FILE, text)
        for tree in (change.base, change.head)
    )
    if new and (mistakes := policy_review.check([new], []).blockers):
        return Report(mistakes)
    try:
        report = policy_review.compare(old, new, [])
    except RefusedError:  # an invalid policy allowed nothing
        report = policy_review.compare(None, new, [])
    return Report(report.findings, notes=[f"Policy: {note}" for note in report.notes])
