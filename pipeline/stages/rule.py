"""Stage 5: every finding gets a ruling. A rejected blocker goes back to its reviewer once, and then to a person."""

from typing import Literal

from pydantic import Field

from pipeline.checks.concerns import Concern
from pipeline.core.errors import PlanlockError
from pipeline.core.parallel import side_by_side
from pipeline.core.text import listing
from pipeline.models.ask import Question
from pipeline.models.conversation import Shape
from pipeline.stages.plan import plan_faults, planning_facts
from pipeline.stages.plan_format import Plan, as_text
from pipeline.stages.run import NeedsPerson, Run
from pipeline.stages.state import State


class Ruling(Shape):
    finding: str = Field(description="The finding's id.")
    reason: str = Field(description="What you checked, and what you saw.")
    decision: Literal["accept", "reject"]


class Rulings(Shape):
    rulings: list[Ruling]
    plan: Plan | None = Field(None, description="The whole revised plan, or null if it stands as it is.")


class Rebuttal(Shape):
    reason: str
    stands: bool = Field(description="False withdraws the finding. True stops the run for a person to decide.")


def rule(run: Run) -> None:
    state = run.state
    if not (pending := {concern.id: concern for concern in state.having("open")}):
        raise NeedsPerson
    variables = {**planning_facts(run), "findings": list(pending.values())}
    question = Question("rule", variables, Rulings, lambda answer: _faults(run, answer, pending))
    answer = run.ask(run.roles.planner, question, run.work if state.work else run.base.edited(run.plan.files))
    for ruling in answer.rulings:
        concern = pending[ruling.finding]
        accepted: Literal["accepted", "addressed"] = "accepted" if concern.about == "diff" else "addressed"
        concern.status, concern.reason = accepted if ruling.decision == "accept" else "rejected", ruling.reason
    contested = [c for c in pending.values() if c.status == "rejected" and c.severity == "blocker"]
    side_by_side(lambda concern: _hear_reviewer(run, concern), contested)
    if answer.plan:
        reasons = [concern.title for concern in pending.values() if concern.status in ("accepted", "addressed")]
        state.take_plan(answer.plan.completed_from(state.plan), "; ".join(reasons))
    state.work_is_due |= bool(state.having("accepted"))
    for concern in pending.values():
        run.note(f"{concern.status}: {concern.title}")


def decide(state: State, finding: str, reason: str, *, accept: bool) -> Concern:
    """A person's ruling, which overrides any other."""
    matches = [concern for concern in state.concerns if finding and concern.id.startswith(finding)]
    if not matches and any(failure.id.startswith(finding) for failure in state.findings + state.plan_problems):
        raise PlanlockError(f"{finding} was found by code, so no ruling clears it; resume, with --feedback if need be")
    if len(matches) != 1:
        known = listing((concern.id for concern in state.concerns), 8) or "none"
        raise PlanlockError(f"{finding} names no single finding of this run; its findings are: {known}")
    concern = matches[0]
    concern.status, concern.reason = "accepted" if accept else "dismissed", f"A person decided: {reason}"
    if accept and concern.about == "diff":
        state.work_is_due, state.handed_over = True, False
    elif accept:
        concern.status = "addressed"
        state.take_comment(f"Revise the plan for this finding: {concern.title}\n{concern.problem}\n{reason}")
    elif state.having("accepted") == [] and concern.about == "diff":
        # The work may have been due only for this finding. Verification will say.
        state.work_is_due = state.work_is_due and not state.diff_is_reviewed
    return concern


def _faults(run: Run, answer: Rulings, pending: dict[str, Concern]) -> list[str]:
    ruled = [ruling.finding for ruling in answer.rulings]
    faults = [f"finding {name} needs exactly one ruling" for name in pending if ruled.count(name) != 1]
    faults += [f"{name} is not a finding that awaits a ruling" for name in ruled if name not in pending]
    faults += [f"the ruling on {r.finding} has no reason" for r in answer.rulings if not r.reason.strip()]
    accepted = [pending[r.finding] for r in answer.rulings if r.decision == "accept" and r.finding in pending]
    is_revised = answer.plan is not None and answer.plan.completed_from(run.state.plan) != run.state.plan
    if not is_revised and any(concern.about != "diff" for concern in accepted):
        faults.append("you accepted a finding about the plan or a check, so give the revised plan")
    return faults + (plan_faults(run, answer.plan) if answer.plan else [])


def _hear_reviewer(run: Run, concern: Concern) -> None:
    reviewers = [run.roles.plan_reviewer] if concern.about == "plan" else run.roles.diff_reviewers
    reviewer = next((role for role in reviewers if str(role) == concern.raised_by), reviewers[0])
    variables = {"task": run.state.task, "comments": run.state.comments, "plan": as_text(run.plan), "finding": concern}
    tree = run.base.edited(run.plan.files) if concern.about == "plan" else run.work
    rebuttal = run.ask(reviewer, Question("rebut", variables, Rebuttal), tree, f" {concern.id}")
    concern.status = "disputed" if rebuttal.stands else "withdrawn"
    concern.reason = f"The planner: {concern.reason}\nThe reviewer: {rebuttal.reason}"
