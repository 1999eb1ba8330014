"""A run's report, from its journal alone."""

import shlex

from pipeline.checks.concerns import Concern
from pipeline.checks.mutating.findings import ranked, survivor_findings
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.core.run_summary import CriterionResult, RulingResult, RunSummary
from pipeline.record.ledger import spending
from pipeline.record.runs import Record
from pipeline.stages.plan_format import checks_of
from pipeline.stages.state import State


def report_of(record: Record, *, own: bool = False) -> Report:
    """`own` is for the process that has just ended the sitting, and still holds the run."""
    journal, state = record.journal, State.load(record.journal)
    report = Report(
        mutants=ranked(state.mutants) + [m for m in state.mutants if not m.escaped],
        findings=[*state.findings, *state.plan_problems],
    )
    marks = [event for event in journal.events if event.kind in ("sitting", "end")]
    if not own and record.holder():
        report.error = "it is still running"
    elif not marks or marks[-1].kind != "end":
        report.error = "it was cut off"
    else:
        report.error, report.refused = marks[-1].data["error"], marks[-1].data["refused"]
    report.paused = state.stage != "done"
    report.findings += [_as_finding(concern, record, state) for concern in _unsettled(state, report)]
    report.findings += survivor_findings(state.mutants, blocking=state.command == "mutate")
    report.not_checked = list(dict.fromkeys(item for items in state.not_checked.values() for item in items))
    criteria = _criteria(state)
    manual = [c for c in criteria if not c.checks and state.proved]
    report.not_checked += [NotChecked(f"criterion {c.number}", f"manual: {c.text}") for c in manual]
    rulings = [RulingResult(c.id, c.raised_by, c.severity, c.title, c.status, c.reason) for c in state.concerns]
    report.run = RunSummary(
        record.id, state.stage, state.branch, str(record.folder), state.task, spending(journal), criteria, (*rulings,)
    )
    if state.is_unreviewed:
        report.not_checked.insert(0, NotChecked("review", "this run had none"))
    elif state.shared_maker:
        alone = f"a single-maker run: {state.shared_maker} reviewed its own work"
        report.not_checked.insert(0, NotChecked("independent review", alone))
    if state.installed_packages:
        report.notes.append(f"installed for this run only: {', '.join(state.installed_packages)}")
    report.next = _next_commands(record.id, state, report)
    return report


def _unsettled(state: State, report: Report) -> list[Concern]:
    shown = {finding.id for finding in report.findings}
    return [concern for concern in state.having("open", "accepted", "disputed") if concern.id not in shown]


def _as_finding(concern: Concern, record: Record, state: State) -> Finding:
    blocks = concern.status == "disputed" or concern.proof == "confirmed"
    decide = f"planlock rule {record.id} {concern.id} --accept REASON, or --reject REASON"
    return concern.as_finding(blocking=blocks, fix=decide if state.command == "run" else None)


def _criteria(state: State) -> tuple[CriterionResult, ...]:
    results = []
    known = dict.fromkeys(state.proved.checks if state.proved else (), "")
    for number, criterion in enumerate(state.plan.criteria if state.plan else (), 1):
        statuses = [state.checks.get(check) for check in checks_of(criterion, known)]
        if set(statuses) - {"passed", None}:
            results.append(CriterionResult(number, criterion.text, "not met", len(statuses)))
        else:
            is_met = set(statuses) == {"passed"} and state.verified_tree is not None
            results.append(CriterionResult(number, criterion.text, "met" if is_met else "not checked", len(statuses)))
    return tuple(results)


def _next_commands(run: str, state: State, report: Report) -> list[str]:
    if state.command != "run":
        return []
    if report.error == "it is still running":
        return [f"planlock stop {run}"]
    if state.stage == "done":
        return [f"git diff {state.base[:10]} {state.branch}", f"git merge {shlex.quote(state.branch or '')}"]
    if disputed := state.having("disputed"):
        return [f"planlock rule {run} {disputed[0].id} --accept REASON", f"planlock resume {run}"]
    if report.verdict == "paused" and state.stage == "implement":
        return [f"git switch {state.branch}  # do the work, and commit it", f"planlock resume {run}"]
    return [*([f"planlock show {run}"] if report.verdict == "paused" else []), f"planlock resume {run}"]
