from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.core.text import one_line
from pipeline.record.ledger import totals_by_vendor
from pipeline.record.runs import Record, all_records
from pipeline.workspace.git import Repository


@Parameter("--by-vendor", help="Total the sends and cost of all runs, for each vendor.")
@options.output_format
def runs(by_vendor: bool) -> Report:
    """List this repository's runs, oldest first."""
    records = all_records(Repository(Path.cwd()))
    if by_vendor:
        totals = totals_by_vendor(record.journal for record in records)
        sums = [f"{name}: {t['sends']:,} sends, {t['tokens']:,} tokens, ${t['usd']:.2f}" for name, t in totals.items()]
        return Report(notes=sums or ["nothing has been sent"], data={"vendors": totals}, judges=False)
    rows = [_row(record) for record in records]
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
