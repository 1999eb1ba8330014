from pathlib import Path

import click

from pipeline.cli import options
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.core.text import one_line
from pipeline.record.runs import Record, all_records
from pipeline.workspace.git import Repository


@click.command()
@options.output_format
def runs() -> Report:
    """List this repository's runs, oldest first."""
    rows = [_row(record) for record in all_records(Repository(Path.cwd()))]
    lines = ["{id}  {verdict:<10}  {stage:<11}  ${usd:<6.2f} {task}".format_map(row) for row in rows]
    return Report(notes=lines or ["there are no runs yet"], data={"runs": rows}, judges=False)


def _row(record: Record) -> dict[str, object]:
    from pipeline.stages.verdict import report_of

    try:
        report = report_of(record)
    except PlanlockError as error:  # one damaged record must not hide the others
        return {"id": record.id, "verdict": "unreadable", "stage": "", "branch": None, "usd": 0, "task": str(error)}
    assert report.run
    run, verdict = report.run, "running" if record.holder() else report.verdict
    facts = {"stage": run.stage, "branch": run.branch, "usd": run.spending.usd, "task": one_line(run.task, 60)}
    return {"id": run.id, "verdict": verdict, **facts}
