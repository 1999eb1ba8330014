"""What the guards check in a change, from git objects alone."""

from collections.abc import Sequence

from pipeline.checks.explanations import Explanation, from_commits
from pipeline.checks.locks import history
from pipeline.checks.locks.reasons import explained_by_intact_lock
from pipeline.checks.locks.standing import lock_findings
from pipeline.checks.scan import scan
from pipeline.checks.secrets import redacted, secrets_added
from pipeline.core.report import Report
from pipeline.policy.requirements import apply_requirements
from pipeline.policy.secrets import Redactor
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


def check_change(
    project: Project, work: Change, branch: str | None, notes: Sequence[Explanation] = (), step: Change | None = None
) -> Report:
    """Locks are held across all the `work`. Tests and secrets are judged on `step`, if that is only its latest part."""
    apply_requirements(project)
    step, redact = step or work, Redactor(project.settings)
    report = Report(lock_findings(project, work, history.vanished(work, branch)))
    scanned = scan(step, project.settings.scan, [*from_commits(step), *notes])
    locks = [found.lock for found in history.in_force(history.lock_commits(work))]
    scanned.findings = [explained_by_intact_lock(finding, locks, report.findings) for finding in scanned.findings]
    report.absorb(scanned)
    report.absorb(secrets_added(step, redact.finder, [*from_commits(work), *notes]))
    report.findings = [redacted(finding, redact) for finding in report.findings]
    return report
