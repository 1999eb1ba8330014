"""Stage 8, on a fresh copy of exactly the run's tree. Inside a run, only the reviewed plan explains a test change."""

from pipeline.checks.concerns import Concern
from pipeline.checks.reproduction import run_brought_test
from pipeline.checks.verify import Verifier
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding
from pipeline.stages.branch import keep_work
from pipeline.stages.plan import explanations
from pipeline.stages.run import NeedsPerson, Run
from pipeline.workspace.change import Change


def verify(run: Run) -> None:
    state = run.state
    change = Change.between(run.repository, state.base, keep_work(run, run.work))
    verifier = Verifier(run.project, run.bench, change, state.branch, explanations(run.plan), run.baseline)
    report = verifier.verify(stop_early=True)
    fixes = [concern for concern in state.having("accepted", "addressed") if concern.about == "diff"]
    if not report.blockers:
        report.findings += filter(None, (_still_failing(run, concern) for concern in fixes))
    if report.error and not report.blockers:
        raise PlanlockError(report.error)
    undeclared = "undo it; in a run only the plan explains a test change, so ask for that with `resume --feedback`"
    state.findings = [f._replace(fix=undeclared) if "Test-Change" in (f.fix or "") else f for f in report.findings]
    state.checks = verifier.statuses
    state.not_checked["verify"] = report.not_checked
    if not report.blockers:
        state.verified_tree = state.work
        for concern in fixes:
            concern.status = "addressed"
        run.note(f"{report.notes[0]}, nothing else broke, and no test was weakened")
        return
    run.note(f"not verified: {report.blockers[0].message}")
    if state.work_is_adopted and any(finding.rule == "lock-changed" for finding in report.blockers):
        run.save()
        raise NeedsPerson  # the implementer may not touch locked files, not even to restore them
    state.work_is_due = True


def _still_failing(run: Run, concern: Concern) -> Finding | None:
    if concern.test is None or concern.proof not in ("reproduced", "confirmed"):
        return None
    result = run_brought_test(run.bench, run.work, concern.test)
    if result.all_green and result.having("passed"):
        return None
    concern.status = "accepted"
    evidence = result.outcomes[result.red[0]].detail if result.red else result.why_missing(concern.test.path)
    message = f"the test of finding {concern.id} still fails: {concern.title}"
    return Finding("review", message, concern.path, concern.line, evidence=evidence, key=concern.id)
