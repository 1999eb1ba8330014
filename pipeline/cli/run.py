import os
import sys
from pathlib import Path
from typing import Literal

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.workspace.project import Project

_LONGEST_TASK = 100_000


@Parameter("task")
@Parameter("--file", "FILE", "Read the task from a file, or - for stdin.")
@Parameter("--tier", help="hard: no mutant may survive.", choices=("standard", "hard"), default="standard")
@Parameter("--base", "REV", "The commit to start from. Default: HEAD.", default="HEAD")
@options.sitting
@options.output_format
def run(
    task: str | None,
    file: str | None,
    tier: Literal["standard", "hard"],
    base: str,
    until: str | None,
    yes: bool,
    approve: tuple[str, ...],
    single_maker: bool,
    budget: float | None,
    python: str | None,
    policy: Path | None,
) -> Report:
    """Plan TASK, lock its checks, implement it, and leave a verified local branch."""
    text = _task_text(task, file)
    project = Project(Path.cwd())
    if project.repository.bare:
        raise PlanlockError("a run keeps its record in the working tree, and a bare repository has none; clone it")
    commit = project.repository.commit(base)

    from pipeline.stages.run import Run, Wishes
    from pipeline.stages.sitting import sit
    from pipeline.stages.state import State

    named_policy = str(policy.absolute()) if policy else None
    state = State(
        task=text, base=commit, tier=tier, python=python, policy=named_policy, budget=budget, single_maker=single_maker
    )
    return sit(Run.open(project, state, None, Wishes(until, yes, approve)))


def _task_text(task: str | None, file: str | None) -> str:
    if (task is None) == (file is None):
        raise PlanlockError('give the task once: `planlock run "TASK"` or `planlock run --file FILE`')
    content = os.fsencode(task or "")
    if file is not None:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            content = stream.read(_LONGEST_TASK + 1)
    if len(content) > _LONGEST_TASK:
        raise PlanlockError(f"the task is over {_LONGEST_TASK:,} bytes; shorten it, and point to files for the rest")
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n").strip()
    except UnicodeDecodeError:
        raise PlanlockError("the task is not UTF-8 text; save it as UTF-8") from None
    if not text:
        raise PlanlockError("the task is empty; say what should change")
    return text
