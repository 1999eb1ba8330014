import sys
from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import EXIT_CODES, Report
from pipeline.record.runs import Record, find_record
from pipeline.record.seals import PAGE
from pipeline.report import in_toto_view
from pipeline.workspace.project import Project


@options.run
@Parameter("--html", help="Make one page of evidence: on stdout, or on a terminal in the run's folder.")
@options.in_toto
@options.output_format
def show(run: str, html: bool, in_toto: Path | None) -> Report | int:
    """Show RUN in full: its plan and checks, every finding and ruling, and its verdict."""
    from pipeline.stages.verdict import report_of

    project = Project(Path.cwd())
    report = report_of(record := find_record(project.repository, run))
    if in_toto:
        in_toto.write_text(_statement(project, record, report))
    if not html:
        return _with_story(report, record)
    from pipeline.evidence.page import evidence_page

    page = evidence_page(project, record, report).encode()
    if not sys.stdout.isatty() and options.chosen_format() == "text":
        sys.stdout.buffer.write(page)
        return EXIT_CODES[report.verdict]
    (record.folder / PAGE).write_bytes(page)
    report.notes.append(f"wrote {record.folder / PAGE}")
    report.data["html"] = str(record.folder / PAGE)
    return report


def _with_story(report: Report, record: Record) -> Report:
    from pipeline.stages.plan_format import as_text
    from pipeline.stages.state import State

    state = State.load(record.journal)
    sections = [as_text(state.plan)] if state.plan else []
    for concern in state.concerns:
        facts = ", ".join(filter(None, (concern.severity, concern.proof, f"raised by {concern.raised_by}")))
        heading = f"## Finding {concern.id}: {concern.title}\n{facts}"
        sections.append(f"{heading}\n{concern.problem.strip()}\n{concern.status.upper()}. {concern.reason}".strip())
    report.story, report.in_full = "\n\n".join(sections), True
    report.data = state.model_dump(include={"plan", "concerns", "checks", "comments"})
    return report


def _statement(project: Project, record: Record, report: Report) -> str:
    from pipeline.evidence.audit import audit
    from pipeline.stages.state import State

    state = State.load(record.journal)
    if not (state.handed_over and state.tip and state.work and state.lock_digest):
        raise PlanlockError(f"run {record.id} has handed over no commit, so there is nothing to attest")
    if audit(project.repository, record).verdict != "passed":
        raise PlanlockError(f"the record does not pass `planlock audit {record.id}`, so nothing is attested")
    digests = {"planlock lock": state.lock_digest, "planlock journal": record.journal.digest}
    return in_toto_view.render(report, state.checks, {"gitCommit": state.tip, "gitTree": state.work}, digests)
