from pathlib import Path

import click

from pipeline.checks.scan import scan as scan_change
from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


@click.command()
@options.change
@options.output_format
def scan(base: str | None, head: str | None, staged: bool) -> Report:
    """Find tests that a change deleted, skipped or weakened."""
    project = Project(Path.cwd())
    return scan_change(Change.select(project.repository, base, head, staged=staged), project.settings.scan)
