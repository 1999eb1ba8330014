from pathlib import Path

from pipeline.checks.scan import scan as scan_change
from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.report import Report
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


@options.change
@Parameter("--prove", help="Also run the old version of each flagged test on the new code.")
@options.python
@options.output_format
def scan(base: str | None, head: str | None, staged: bool, prove: bool, python: str | None) -> Report:
    """Find tests that a change deleted, skipped or weakened."""
    project = Project(Path.cwd())
    change, bench = Change.select(project.repository, base, head, staged=staged), None
    if prove:
        from pipeline.checks.bench import open_bench  # late: a plain scan needs no sandbox

        bench = open_bench(project, python)
    return scan_change(change, project.settings.scan, bench=bench)
