"""Stages 4 and 9: another maker's model challenges the plan, and later the diff."""

from collections.abc import Iterator

from pipeline.checks.concerns import Concern, PlanReview, anchored
from pipeline.checks.review import DiffReviewer, review_and_reproduce
from pipeline.core.findings import NotChecked
from pipeline.core.text import count
from pipeline.models.ask import Question
from pipeline.stages.plan_format import as_text
from pipeline.stages.run import Run
from pipeline.workspace.change import Change


def review_plan(run: Run) -> None:
    state, reviewer = run.state, run.roles.plan_reviewer
    snapshot = run.snapshot(run.base.edited(run.plan.files))
    variables = {**_context(run, "plan", "check"), "plan": as_text(run.plan), "red_evidence": state.red_evidence}
    question = Question("review-plan", variables, PlanReview)
    answer = run.asker.ask(reviewer, question, run.asker.reader(reviewer, snapshot), run.occasion)

    def texts_for(claimed: str) -> Iterator[tuple[str, str]]:
        yield from ((path, snapshot.head.text(path)) for path in (claimed, *run.plan.files))
        yield "plan", "\n".join([as_text(run.plan), state.task, *state.comments, state.red_evidence])

    concerns, dropped = anchored(answer.findings, reviewer, "plan", texts_for)
    _take(run, "review-plan", concerns, dropped)
    state.plan_is_reviewed = True


def review_diff(run: Run) -> None:
    state, change = run.state, Change(run.base, run.work)
    if not run.bench.shares_state:  # there, a reviewer's test and a mutant's could fail each other
        run.begin_mutation()
    context = {**_context(run, "diff"), "plan": as_text(run.plan, with_files=False)}
    reviewer = DiffReviewer(run.asker, change, run.withholding, context, run.occasion)
    concerns, not_checked = review_and_reproduce(reviewer, run.roles.diff_reviewers, run.bench)
    for concern in concerns:
        if concern.proof == "confirmed":
            concern.status, concern.reason = "accepted", "Its test passes on the base, and fails on this change."
    _take(run, "review-diff", concerns, not_checked)
    state.diff_is_reviewed, state.work_is_due = True, bool(state.having("accepted"))


def _context(run: Run, *subjects: str) -> dict[str, object]:
    earlier = [concern for concern in run.state.concerns if concern.about in subjects]
    return {"task": run.state.task, "comments": run.state.comments, "earlier": earlier}


def _take(run: Run, stage: str, concerns: list[Concern], not_checked: list[NotChecked]) -> None:
    run.state.take_concerns(concerns)
    run.state.not_checked[stage] = not_checked
    run.note(count(len(concerns), "finding") + (f", {len(not_checked)} not checked" if not_checked else ""))
