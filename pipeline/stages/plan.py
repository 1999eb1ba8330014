"""Stages 2 and 3: the planner writes checks, and code proves them red."""

import shlex
from dataclasses import replace

from pydantic import Field

from pipeline.checks.explanations import Explanation
from pipeline.checks.locks import red
from pipeline.checks.scan import scan
from pipeline.checks.secrets import redacted, secrets_added
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding
from pipeline.core.text import one_line
from pipeline.models.ask import Question
from pipeline.models.conversation import Shape
from pipeline.stages.boundaries import Boundaries
from pipeline.stages.plan_format import Plan, as_text, faults_in
from pipeline.stages.run import Run
from pipeline.workspace.baseline import key_line
from pipeline.workspace.outcomes import split_id

_CANNOT_START = ("cannot start", "bwrap: execvp", "sandbox-exec: execvp")


class Proposal(Shape):
    plan: Plan | None
    question: str | None = Field(None, description="Only with a null plan: what a person must decide or supply first.")


def plan(run: Run) -> None:
    state = run.state
    reader = run.asker.reader(run.roles.planner, run.snapshot(run.work))

    def faults(proposal: Proposal) -> list[str]:
        if proposal.plan:
            return plan_faults(run, proposal.plan)
        return [] if proposal.question else ["give a plan, or a question for a person"]

    variables = {**planning_facts(run), "files": reader.listing("."), "problems": state.plan_problems}
    variables["red_evidence"] = state.red_evidence
    proposal = run.asker.ask(run.roles.planner, Question("plan", variables, Proposal, faults), reader, run.occasion)
    if proposal.plan is None:
        raise PlanlockError(f"the planner asks: {one_line(proposal.question or '', 1000)} (answer with --feedback)")
    reason = state.revision_reason if state.plan_problems or not state.comments else state.comments[-1]
    state.take_plan(proposal.plan.completed_from(state.plan), reason)
    run.note(proposal.plan.title)


def plan_faults(run: Run, proposed: Plan) -> list[str]:
    boundaries = Boundaries(run.project, run.base, run.snapshot(run.base))
    return list(faults_in(proposed.completed_from(run.state.plan), run.base, boundaries))


def planning_facts(run: Run) -> dict[str, object]:
    """What a prompt needs in order to write or revise a plan."""
    settings, state = run.project.settings, run.state
    return {
        "task": state.task,
        "comments": state.comments,
        "plan": as_text(state.plan) if state.plan else "",
        "work_has_begun": state.work is not None,
        "uses_pytest": run.bench.uses_pytest,
        "python": ".".join(map(str, run.bench.interpreter.version[:2])),
        "packages": [name.rsplit("-", 1)[0] for name in run.bench.interpreter.distributions][:200],
        "sample_ids": run.baseline.passed[:: max(len(run.baseline.passed) // 3, 1)][:3],
        "already_red": run.baseline.set_aside[:20],
        "verify_command": shlex.join(settings.tests.verify),
        "actions": settings.actions,
    }


def explanations(plan: Plan) -> list[Explanation]:
    return [Explanation(change.test, one_line(change.reason)) for change in plan.test_changes]


def prove_red(run: Run) -> None:
    state, plan = run.state, run.plan
    tree = run.base.edited(plan.files)
    stubs = {file.path: file.content.encode() for file in plan.stub_files}
    proof = red.prove_red(run.bench, tree, sorted(plan.files), plan.claims, plan.new_names, stubs, plan.subjects)
    visible = run.snapshot(tree).change
    problems = proof.problems + scan(visible, run.project.settings.scan, explanations(plan)).blockers
    problems += secrets_added(visible, run.asker.gate.redact.finder, ()).blockers
    for path in sorted({split_id(change.test)[0] for change in plan.test_changes} & proof.lock.support.keys()):
        message = (
            f"the checks load {path}, so it will be locked and cannot change later; give its new text in test_files"
        )
        problems.append(Finding("check-failed", message, path))
    for command in plan.commands:
        if (output := run.bench.run_declared(tree, shlex.split(command)).output).startswith(_CANNOT_START):
            problems.append(Finding("check-failed", f"the command `{command}` cannot start", evidence=output))
    failing = proof.run.red
    state.red_evidence = "\n".join(f"{check}: {key_line(proof.run.outcomes[check].detail)}" for check in failing[:60])
    state.red_evidence = run.asker.gate.redact(state.red_evidence)
    if problems:
        state.plan_problems, state.plan_is_due = [redacted(p, run.asker.gate.redact) for p in problems], True
        run.note(f"not proved: {problems[0].message}" + (f", and {len(problems) - 1} more" * (len(problems) > 1)))
        return
    state.proved = replace(proof.lock, commands=plan.commands)
    run.note(f"on the base, {len(failing)} new are red and {len(proof.run.having('passed'))} kept are green")
