"""One sitting of a run, from `run` or `resume` to its report, with every ending written down."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.report import Report
from pipeline.record.journal import Journal
from pipeline.record.seals import seal
from pipeline.stages.branch import adopt_commits
from pipeline.stages.flow import carry_on
from pipeline.stages.progress import Progress
from pipeline.stages.run import NeedsPerson, Run
from pipeline.stages.verdict import report_of


def sit(run: Run, feedback: str | None = None) -> Report:
    with Progress(run.record) as progress, recorded_ending(run.record.journal):
        run.quietly = progress.hidden
        _catch_up(run, feedback)
        carry_on(run)
    seal(run.repository, run.record.folder)
    return report_of(run.record, own=True)


@contextmanager
def recorded_ending(journal: Journal) -> Iterator[None]:
    """Whatever stops the work, it is ready to resume."""
    error, refused = None, False
    journal.append("sitting")
    try:
        yield
    except NeedsPerson:
        pass
    except PlanlockError as failure:
        error, refused = str(failure), isinstance(failure, RefusedError)
    except (KeyboardInterrupt, click.Abort):
        error = "stopped on request"
    journal.append("end", error=error, refused=refused)


def _catch_up(run: Run, feedback: str | None) -> None:
    state, roles = run.state, [str(role) for role in run.roles.everyone]
    if feedback or roles != state.roles:
        state.restart_stage(run.record.journal)
    state.roles = roles
    adopt_commits(run)
    if feedback:
        state.take_comment(run.asker.gate.redact(feedback))
