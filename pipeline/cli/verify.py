from pathlib import Path

import click

from pipeline.checks.bench import open_bench
from pipeline.checks.locks.history import close_locks
from pipeline.checks.verify import Verifier
from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


@click.command()
@options.change
@options.python
@options.output_format
def verify(base: str | None, head: str | None, staged: bool, python: str | None) -> Report:
    """Check that every lock since the merge base holds and passes, and that nothing else broke or was weakened."""
    project = Project(Path.cwd())
    change = Change.select(project.repository, base, head, staged=staged)
    branch = project.repository.current_branch() if head in (None, "HEAD") else head
    report = Verifier(project, open_bench(project, python), change, branch).verify()
    if report.verdict == "passed" and f"refs/heads/{branch}" == project.repository.default_branch:
        close_locks(change)
    return report
