from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.report import Report


@Parameter("tasks", kind=Path, required=True)
@Parameter("--runs", "N", "For each task and set-up. Default: 3.", kind=options.count, default=3)
@Parameter("--setups", "FILE", "Default: setups.toml in TASKS.", kind=Path)
@Parameter("--jobs", "N", "Runs at once. Default: 4.", kind=options.count, default=4)
@options.budget
@options.python
@options.policy
@options.output_format
def scoreboard(
    tasks: Path,
    runs: int,
    setups: Path | None,
    jobs: int,
    budget: float | None,
    python: str | None,
    policy: Path | None,
) -> Report:
    """Run each task in the folder TASKS under each set-up, and score the work by checks that no model saw."""
    from pipeline.scoreboard.contest import Contest
    from pipeline.scoreboard.standings import standings

    contest = Contest(tasks.resolve(), setups, python, policy and policy.absolute())
    return standings(contest.hold(runs, jobs, budget), contest.folder)
