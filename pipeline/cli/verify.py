from pathlib import Path

from pipeline.checks.bench import open_bench
from pipeline.checks.locks.history import close_locks, in_force, lock_commits
from pipeline.checks.verify import Verifier
from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.report import in_toto_view
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree


@options.change
@options.python
@options.in_toto
@options.output_format
def verify(base: str | None, head: str | None, staged: bool, python: str | None, in_toto: Path | None) -> Report:
    """Check that every lock since the merge base holds and passes, and that nothing else broke or was weakened."""
    project = Project(Path.cwd())
    change = Change.select(project.repository, base, head, staged=staged)
    branch = project.repository.current_branch() if head in (None, "HEAD") else head
    report = (verifier := Verifier(project, open_bench(project, python), change, branch)).verify()
    if in_toto:
        is_committed = Tree.of_commit(project.repository, commit := str(change.head_commit)).id == change.head.id
        subject = {"gitTree": change.head.id, **({"gitCommit": commit} if is_committed else {})}
        locks = {f"planlock {found.name}": found.claimed_digest for found in in_force(lock_commits(change))}
        in_toto.write_text(in_toto_view.render(report, verifier.statuses, subject, locks))
    if report.verdict == "passed" and f"refs/heads/{branch}" == project.repository.default_branch:
        close_locks(change)
    return report
