"""Stage 10: surviving mutants are reported. In the hard tier, each must be killed by a new check or ruled on."""

from dataclasses import replace

from pipeline.checks.concerns import Concern
from pipeline.checks.locks.red import prove_red
from pipeline.checks.mutating.strengthening import Strengthener
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import MutantResult
from pipeline.core.text import count, one_line
from pipeline.report.phrases import mutant_tally, short_edit
from pipeline.stages.boundaries import Boundaries
from pipeline.stages.branch import commit_lock
from pipeline.stages.plan_format import as_text
from pipeline.stages.run import Run


def mutate(run: Run) -> None:
    state, result = run.state, run.begin_mutation().result()
    if result.error and state.tier == "hard":
        raise PlanlockError(
            f"{result.error}; the hard tier needs them all, so resume, or raise limits.mutation_seconds"
        )
    dismissed = {concern.id: concern.reason for concern in state.having("dismissed")}
    state.mutants = [mutant._replace(explanation=dismissed.get(mutant.id)) for mutant in result.mutants]
    state.not_checked["mutate"] = result.not_checked
    run.note(mutant_tally(state.mutants) or "nothing to mutate")
    if state.tier == "hard":
        _strengthen(run, Boundaries(run.project, run.work, run.snapshot(run.work)))
    state.is_mutated = True


def _strengthen(run: Run, boundaries: Boundaries) -> None:
    state = run.state
    strengthener = Strengthener(
        run.bench,
        run.work,
        lambda question, tree, topic: run.ask(run.roles.planner, question, tree, topic),
        boundaries.objection,
        {"task": state.task, "plan": as_text(run.plan)},
    )
    state.mutants = strengthener.strengthen(state.mutants)
    state.take_concerns([_concern(mutant) for mutant in state.mutants if mutant.escaped and not mutant.explanation])
    if files := strengthener.kept:
        on_code, on_base = (
            prove_red(run.bench, tree.edited(files), sorted(files), subjects=run.plan.subjects).lock
            for tree in (run.work, run.base)
        )
        kinds = {check: on_base.checks.get(check, "new") for check in on_code.checks}
        commit_lock(run, replace(on_base, checks=kinds), "kill surviving mutants", files)
        run.note(f"{count(len(kinds), 'more check')} locked: {mutant_tally(state.mutants)}")


def _concern(mutant: MutantResult) -> Concern:
    return Concern(
        id=mutant.id,
        about="mutant",
        raised_by="the mutation pass",
        severity="blocker",
        title=one_line(f"a mutant survives: {short_edit(mutant)}"),
        problem=mutant.patch,
        path=mutant.path,
        line=mutant.line,
        status="disputed",
    )
