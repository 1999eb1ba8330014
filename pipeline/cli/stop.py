import os
import signal
import time
from contextlib import suppress
from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.record.runs import Record, all_records, find_record
from pipeline.workspace.git import Repository

_PATIENCE_SECONDS = 15


@Parameter("run")
@Parameter("--all", help="Stop every run in this repository.", into="everything")
@options.output_format
def stop(run: str | None, everything: bool) -> Report:
    """Stop RUN, ready to resume."""
    if bool(run) == everything:
        raise PlanlockError("name one run, or give --all")
    repository = Repository(Path.cwd())
    records = [find_record(repository, run)] if run else all_records(repository)
    stopped = [record.id for record in records if _stop(record)]
    notes = [f"stopped {name}" for name in stopped] or ["nothing was running"]
    return Report(notes=notes, next=[f"planlock resume {name}" for name in stopped], judges=False)


def _stop(record: Record) -> bool:
    was_running = False
    for how in (signal.SIGTERM, signal.SIGKILL):
        if process := record.holder():
            was_running = True
            with suppress(ProcessLookupError):
                os.kill(process, how)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while record.holder() and time.monotonic() < deadline:
            time.sleep(0.05)
    return was_running
