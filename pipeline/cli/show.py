from pathlib import Path

import click

from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.record.runs import find_record
from pipeline.workspace.git import Repository


@click.command()
@click.argument("run")
@options.output_format
def show(run: str) -> Report:
    """Show RUN in full: its plan and checks, every finding and ruling, and its verdict."""
    from pipeline.stages.plan_format import as_text
    from pipeline.stages.state import State
    from pipeline.stages.verdict import report_of

    record = find_record(Repository(Path.cwd()), run)
    report, state = report_of(record), State.load(record.journal)
    sections = [as_text(state.plan)] if state.plan else []
    for concern in state.concerns:
        facts = ", ".join(filter(None, (concern.severity, concern.proof, f"raised by {concern.raised_by}")))
        heading = f"## Finding {concern.id}: {concern.title}\n{facts}"
        sections.append(f"{heading}\n{concern.problem.strip()}\n{concern.status.upper()}. {concern.reason}".strip())
    report.story, report.in_full = "\n\n".join(sections), True
    report.data = state.model_dump(include={"plan", "concerns", "checks", "comments"})
    return report
