from pathlib import Path

import click

from pipeline.cli import options
from pipeline.core.report import Report


@click.command()
@click.argument("tasks", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--runs", type=click.IntRange(1, 100), default=3, metavar="N", help="For each task and set-up. Default: 3."
)
@click.option("--setups", type=click.Path(path_type=Path), metavar="FILE", help="Default: setups.toml in TASKS.")
@click.option("--jobs", type=click.IntRange(1, 64), default=4, metavar="N", help="Runs at once. Default: 4.")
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
