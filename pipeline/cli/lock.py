from pathlib import Path

import click

from pipeline.checks.bench import open_bench
from pipeline.checks.locks.making import lock_files
from pipeline.cli import options
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.workspace.project import Project


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="FILE...")
@click.option("--revise", metavar="REASON", help="Replace an earlier lock, or change existing tests, for this reason.")
@click.option("--refactor", is_flag=True, help="Every check passes already, and must keep passing.")
@click.option(
    "--subject",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A file that the checks read and the work may change. Repeatable.",
)
@options.base
@options.python
@options.output_format
def lock(
    files: tuple[Path, ...],
    revise: str | None,
    refactor: bool,
    subject: tuple[Path, ...],
    base: str | None,
    python: str | None,
) -> Report:
    """Prove the checks in FILE... red, and commit just those files on the current branch."""
    if revise is not None and not revise.strip():
        raise PlanlockError("--revise needs a reason, which stays visible in every report")
    bench = open_bench(Project(Path.cwd()), python)
    return lock_files(bench, list(files), list(subject), base, revise, refactor=refactor)
