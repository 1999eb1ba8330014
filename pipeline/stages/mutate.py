"""Stage 10: surviving mutants are reported. In the hard tier, each must be killed by a new check or ruled on."""

from dataclasses import replace

from pydantic import Field

from pipeline.checks import mutate as mutation
from pipeline.checks.concerns import Concern, SourceFile
from pipeline.checks.locks.red import prove_red
from pipeline.checks.review import new_test_path_fault, run_brought_test
from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import MutantResult
from pipeline.models.ask import Question
from pipeline.models.conversation import Shape
from pipeline.report.phrases import mutant_tally
from pipeline.stages.boundaries import Boundaries
from pipeline.stages.branch import commit_lock
from pipeline.stages.plan_format import as_text
from pipeline.stages.run import Run
from pipeline.workspace.change import Change

_ROUNDS = 2


class Equivalence(Shape):
    mutant: str
    reason: str = Field(description="Why no caller can observe a difference.")


class Strengthening(Shape):
    test_files: list[SourceFile]
    equivalent: list[Equivalence]


def mutate(run: Run) -> None:
    state, seconds = run.state, run.project.settings.limits.mutation_seconds
    change = Change(run.base, run.work)
    withholds = run.snapshot(run.work).withholds
    report = mutation.mutate(run.bench, change, seconds, skip=withholds)
    if report.error and state.tier == "hard":
        raise PlanlockError(f"{report.error}; the hard tier needs them all, so raise limits.mutation_seconds")
    state.mutants, state.not_checked["mutate"] = report.mutants, report.not_checked
    run.note(mutant_tally(report) or "nothing to mutate")
    if state.tier == "hard":
        _strengthen(run)
    state.is_mutated = True


def _strengthen(run: Run) -> None:
    state = run.state
    settled = {concern.id for concern in state.having("rejected", "dismissed")}
    alive = {name: mutant for mutant in state.mutants if mutant.escaped and (name := _name(mutant)) not in settled}
    lessons: list[str] = []
    for attempt in range(_ROUNDS):
        if not alive:
            return
        variables = {"task": state.task, "plan": as_text(run.plan), "mutants": dict(alive), "lessons": list(lessons)}
        question = Question("strengthen", variables, Strengthening, lambda answer: _faults(run, answer, alive))
        answer = run.ask(run.roles.planner, question, run.work, f" round {attempt}")
        lessons = [lesson for file in answer.test_files if (lesson := _keep_if_it_kills(run, file, alive))]
        for ruling in (ruling for ruling in answer.equivalent if ruling.mutant in alive):
            concern = _concern(ruling.mutant, alive.pop(ruling.mutant))
            concern.status, concern.reason = "rejected", f"Equivalent, says the planner: {ruling.reason}"
            state.take_concerns([concern])
    state.take_concerns([_concern(name, mutant) for name, mutant in alive.items()])


def _faults(run: Run, answer: Strengthening, alive: dict[str, MutantResult]) -> list[str]:
    boundaries = Boundaries(run.project, run.work, run.snapshot(run.work))
    faults = [
        new_test_path_fault(file.path, run.work) or boundaries.objection(file.path, file.content.encode())
        for file in answer.test_files
    ]
    faults += [
        f"{ruling.mutant} is not a surviving mutant" for ruling in answer.equivalent if ruling.mutant not in alive
    ]
    return list(filter(None, faults))


def _keep_if_it_kills(run: Run, file: SourceFile, alive: dict[str, MutantResult]) -> str | None:
    """Lock a test file that passes on the code and fails on a mutant; otherwise say what it lacked."""
    content = {file.path: file.content.encode()}
    on_code = prove_red(run.bench, run.work.edited(content), [file.path], new_names=(), subjects=run.plan.subjects)
    if not on_code.run.all_green or not on_code.lock.checks:
        details = [*on_code.run.collection_errors.values(), *(on_code.run.outcomes[t].detail for t in on_code.run.red)]
        return f"{file.path} was dropped, since it does not pass on the code:\n{''.join(details[:2])}"
    killed = [
        name
        for name, mutant in alive.items()
        if not run_brought_test(run.bench, run.work.patched(mutant.patch), file).all_green
    ]
    if not killed:
        return f"{file.path} was dropped, since it passes on every mutant too."
    on_base = prove_red(run.bench, run.base.edited(content), [file.path], subjects=run.plan.subjects)
    kinds = {check: on_base.lock.checks.get(check, "new") for check in on_code.lock.checks}
    commit_lock(run, replace(on_base.lock, checks=kinds), "kill surviving mutants", content)
    dead = [alive.pop(name) for name in killed]
    run.state.mutants = [replace(m, outcome="killed") if m in dead else m for m in run.state.mutants]
    run.note(f"{file.path} kills {len(dead)}")
    return None


def _name(mutant: MutantResult) -> str:
    return digest(mutant.patch)[:10]


def _concern(name: str, mutant: MutantResult) -> Concern:
    return Concern(
        id=name,
        about="mutant",
        raised_by="the mutation pass",
        severity="blocker",
        title=f"a mutant survives: {mutant.after or f'without {mutant.before}'}",
        problem=mutant.patch,
        path=mutant.path,
        line=mutant.line,
        status="disputed",
    )
