from pathlib import Path

from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


@options.change
@options.budget
@options.python
@options.policy
@options.output_format
def review(
    base: str | None, head: str | None, staged: bool, budget: float | None, python: str | None, policy: Path | None
) -> Report:
    """Have every allowed maker's model review a change. Only a finding that a test confirms blocks."""
    from pipeline.stages.lone import Lone

    project = Project(Path.cwd())
    project.repository.keep_new_objects_out()
    return Lone(project, Change.select(project.repository, base, head, staged=staged), policy, budget).review(python)
