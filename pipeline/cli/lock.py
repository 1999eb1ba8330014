from pathlib import Path

from pipeline.checks.bench import open_bench
from pipeline.checks.locks.making import lock_files
from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.workspace.project import Project


@Parameter("file", kind=Path, required=True, many=True, into="files")
@Parameter("--revise", "REASON", "Replace an earlier lock, or change existing tests, for this reason.")
@Parameter("--refactor", help="Every check passes already, and must keep passing.")
@Parameter("--subject", "FILE", "A file that the checks read and the work may change.", kind=Path, many=True)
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
