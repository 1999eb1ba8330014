"""One sitting of a run, from `run` or `resume` to its report, with every ending written down."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.report import Report
from pipeline.record.runs import Record
from pipeline.record.seals import seal, unseal
from pipeline.record.spare import hold_spare, release_spare
from pipeline.stages.branch import adopt_commits
from pipeline.stages.flow import carry_on
from pipeline.stages.progress import Progress
from pipeline.stages.run import NeedsPerson, Run
from pipeline.stages.verdict import report_of
from pipeline.workspace.ahead import COPIER
from pipeline.workspace.git import Repository


def sit(run: Run, feedback: str | None = None) -> Report:
    if not run.record.journal.events:
        run.save()  # the task comes first, so that any run with a journal can be resumed
    with Progress(run.record) as progress, recorded_ending(run.repository, run.record):
        run.quietly = progress.hidden
        _catch_up(run, feedback)
        with COPIER.working_ahead():
            try:
                carry_on(run)
            finally:
                run.end_mutation()
    return report_of(run.record, own=True)


@contextmanager
def recorded_ending(repository: Repository, record: Record) -> Iterator[None]:
    """Whatever stops the work, it is ready to resume."""
    error, refused = None, False
    try:
        hold_spare(record.folder)
        unseal(repository, record.folder)
        record.journal.append("sitting")
        try:
            yield
        except NeedsPerson:
            pass
        except PlanlockError as failure:
            error, refused = str(failure), isinstance(failure, RefusedError)
        except OSError as failure:
            error = str(failure)
        except (KeyboardInterrupt, click.Abort):
            error = "stopped on request"
    finally:
        release_spare(record.folder)
    record.journal.append("end", error=error, refused=refused)
    seal(repository, record.folder)


def _catch_up(run: Run, feedback: str | None) -> None:
    state, roles = run.state, [str(role) for role in run.roles.everyone]
    if feedback or roles != state.roles:
        state.restart_stage(run.record.journal)
    state.roles = roles
    adopt_commits(run)
    if feedback:
        state.take_comment(run.asker.gate.redact(feedback))
