from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.record.runs import find_record
from pipeline.workspace.git import Repository
from pipeline.workspace.project import Project


@options.run
@Parameter("--feedback", "TEXT", "Send the run back to the planner with this comment.")
@options.sitting
@options.output_format
def resume(
    run: str,
    feedback: str | None,
    until: str | None,
    yes: bool,
    approve: tuple[str, ...],
    single_maker: bool,
    budget: float | None,
    python: str | None,
    policy: Path | None,
) -> Report:
    """Carry on with RUN. Finished model calls are not paid for again."""
    from pipeline.stages.run import Run, Wishes
    from pipeline.stages.sitting import sit
    from pipeline.stages.state import State

    record = find_record(Repository(Path.cwd()), run)
    project = Project(record.folder.parents[1])  # the worktree that it began in
    record.claim()
    state = State.load(record.journal)
    if state.command != "run":
        raise PlanlockError(
            f"{record.id} is not a whole run, so it has nothing to resume; run `planlock {state.command}` again"
        )
    state.single_maker |= single_maker
    state.python = python or state.python
    state.policy = str(policy.absolute()) if policy else state.policy
    state.budget = state.budget if budget is None else budget
    return sit(Run.open(project, state, record, Wishes(until, yes, approve)), feedback)
