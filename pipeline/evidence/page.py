"""A run as one page, which loads nothing and runs no script."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.core.settings import Settings
from pipeline.evidence import tables
from pipeline.evidence.audit import audit
from pipeline.policy.requirements import apply_requirements
from pipeline.policy.secrets import Redactor
from pipeline.record.runs import Record
from pipeline.report import phrases
from pipeline.report.text_view import printable
from pipeline.stages.state import State
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree


def evidence_page(project: Project, record: Record, report: Report) -> str:
    state, repository, redact = State.load(record.journal), project.repository, Redactor(_settings_of(project))
    survivors = [mutant for mutant in report.mutants if mutant.escaped]
    diffs = None
    if state.work and repository.find_commit(state.base) and repository.read_object(state.work):
        change = Change(Tree.of_commit(repository, state.base), Tree(repository, state.work))
        diffs = {path: tables.diff_rows(change, path, survivors, redact) for path in change.files}
    placed = {mutant for rows in (diffs or {}).values() for row in rows for mutant in row.survivors}
    stages, recipients = tables.by_stage(record.journal)

    def as_text(value: object) -> object:
        return value if isinstance(value, Markup) else printable("" if value is None else str(value))

    pages = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=as_text, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters["redacted"] = redact
    return pages.from_string((files("pipeline.evidence") / "page.html").read_text("utf-8")).render(
        report=report,
        run=report.run,
        state=state,
        journal=record.journal,
        audit=audit(repository, record),
        checks=tables.checks_by_criterion(state),
        diffs=diffs,
        unplaced=[mutant for mutant in survivors if mutant not in placed],
        findings=[
            f for f in report.findings if f.rule != "mutant-survived" and all(c.id != f.id for c in state.concerns)
        ],
        stages=stages,
        recipients=recipients,
        phrases=phrases,
    )


def _settings_of(project: Project) -> Settings:
    """Only for their secret patterns. Evidence must open whatever has become of the settings since."""
    try:
        apply_requirements(project)
        return project.settings
    except PlanlockError:
        return Settings()
