"""The order of a run. The next stage is always the first that is not done, so going back is only undoing a flag."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from pipeline.core.errors import PlanlockError
from pipeline.stages.admit import admit
from pipeline.stages.branch import publish
from pipeline.stages.hand_over import hand_over
from pipeline.stages.implement import implement
from pipeline.stages.lock import lock
from pipeline.stages.mutate import mutate
from pipeline.stages.plan import plan, prove_red
from pipeline.stages.review import review_diff, review_plan
from pipeline.stages.rule import rule
from pipeline.stages.run import Run
from pipeline.stages.state import State
from pipeline.stages.verify import verify


class Stage(NamedTuple):
    name: str
    work: Callable[[Run], None]
    is_done: Callable[[State], bool]


STAGES = [
    Stage("admit", admit, lambda state: state.admitted),
    Stage("plan", plan, lambda state: not state.plan_is_due),
    Stage("prove-red", prove_red, lambda state: state.proved is not None),
    Stage("review-plan", review_plan, lambda state: state.plan_is_reviewed or state.is_unreviewed),
    Stage("rule", rule, lambda state: not state.having("open", "disputed")),
    Stage("lock", lock, lambda state: state.plan_is_locked),
    Stage("implement", implement, lambda state: not state.work_is_due),
    Stage("verify", verify, lambda state: state.verified_tree == state.work),
    Stage("review-diff", review_diff, lambda state: state.diff_is_reviewed or state.is_unreviewed),
    Stage("mutate", mutate, lambda state: state.is_mutated),
    Stage("hand-over", hand_over, lambda state: state.handed_over),
]
NAMES = [stage.name for stage in STAGES]


class Loop(NamedTuple):
    ends_at: str  # the stage whose start shows that this loop converged
    complaint: str


# Every way back passes through one of these.
LOOPS = {
    "plan": Loop("review-plan", "the planner's checks could not be proved red"),
    "review-plan": Loop("lock", "the review of the plan did not converge"),
    "implement": Loop("review-diff", "the implementation did not pass verification"),
    "review-diff": Loop("hand-over", "the review of the diff did not converge"),
}
_LAST_STAGE_OF = {"plan": "rule", "lock": "lock", "verify": "verify"}
_KEEP_THE_WORK = ("review-diff", "rule", "mutate")  # the mutation pass goes on through these


def next_stage(state: State) -> Stage | None:
    return next((stage for stage in STAGES if not stage.is_done(state)), None)


def carry_on(run: Run) -> bool:
    """Run stages until the hand-over (True) or the pause that was asked for (False). A limit raises."""
    state, rounds = run.state, Counter[str]()
    last = NAMES.index(_LAST_STAGE_OF.get(run.wishes.until or "", "hand-over"))
    while True:
        stage = next_stage(state)
        state.stage = stage.name if stage else "done"
        run.save()
        publish(run)  # after the save, so that a crash between the two is never taken for a person's commit
        if stage is None or NAMES.index(stage.name) > last:
            return stage is None
        run.asker.gate.budget.require_time()
        _count_round(stage.name, rounds, run.project.settings.limits.rounds)
        run.record.journal.append("stage", name=stage.name, number=NAMES.index(stage.name) + 1)
        if stage.name not in _KEEP_THE_WORK:
            run.end_mutation()
        stage.work(run)
        state.step += 1


def _count_round(name: str, rounds: Counter[str], limit: int) -> None:
    for looping in (looping for looping, loop in LOOPS.items() if loop.ends_at == name):
        del rounds[looping]
    rounds[name] += 1
    if name in LOOPS and rounds[name] > limit:
        raise PlanlockError(f"{LOOPS[name].complaint} in {limit} rounds (limits.rounds)")
