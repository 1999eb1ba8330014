from pathlib import Path

import click

from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


@click.command()
@options.change
@options.python
@options.output_format
def mutate(base: str | None, head: str | None, staged: bool, python: str | None) -> Report:
    """Plant small faults on the changed lines, and list those that the tests do not notice."""
    from pipeline.checks import mutate as mutation
    from pipeline.checks.bench import open_bench

    project = Project(Path.cwd())
    project.repository.keep_new_objects_out()
    change = Change.select(project.repository, base, head, staged=staged)
    return mutation.mutate(open_bench(project, python), change)
