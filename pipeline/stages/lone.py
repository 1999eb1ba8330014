"""The stages that also serve alone, on any change: `planlock review` and `planlock mutate --strengthen`.

Each gets a record of its own, since it calls a model.
"""

import shlex
from collections.abc import Callable
from pathlib import Path

from pipeline.checks.bench import open_bench
from pipeline.checks.mutating.result import MutationResult
from pipeline.checks.mutating.strengthening import Strengthener, Strengthening
from pipeline.checks.review import NO_TASK, DiffReviewer, review_and_reproduce
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count, listing
from pipeline.models.ask import Asker, Question
from pipeline.models.gate import Gate, admit_roles
from pipeline.models.prompts import Prompts
from pipeline.models.roles import Role, planner, reviewers
from pipeline.models.snapshot import Snapshot
from pipeline.policy.requirements import apply_requirements
from pipeline.policy.stack import load_policy
from pipeline.record.runs import Record
from pipeline.record.seals import seal
from pipeline.stages.boundaries import Boundaries
from pipeline.stages.flow import NAMES
from pipeline.stages.progress import Progress
from pipeline.stages.sitting import recorded_ending
from pipeline.stages.state import State
from pipeline.stages.verdict import report_of
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree
from pipeline.workspace.withholding import Withholding


class Lone:
    def __init__(self, project: Project, change: Change, policy_file: Path | None, usd: float | None) -> None:
        self._project, self._change, self._usd = project, change, usd
        self._policy = load_policy(project, policy_file, change.head)
        apply_requirements(project, policy_file)
        self._withholding = Withholding.of_change(self._policy.never_send, change)

    def review(self, python: str | None) -> Report:
        roles, change = reviewers(self._policy, self._project.settings.roles), self._change
        self._admit(roles)
        if not change.files:
            raise PlanlockError("there is no change to review; check --base and --head")
        try:
            bench, no_bench = open_bench(self._project, python, self._withholding), ""
        except PlanlockError as error:  # reading needs no sandbox
            bench, no_bench = None, str(error)

        def work(asker: Asker, state: State) -> None:
            reviewer = DiffReviewer(asker, change, self._withholding, NO_TASK, "review")
            state.concerns, not_checked = review_and_reproduce(reviewer, roles, bench)
            untried = [NotChecked(c.test.path, no_bench) for c in state.concerns if c.test and not bench]
            state.not_checked["review-diff"] = not_checked + untried

        task = f"Review of {count(len(change.files), 'changed file')}"
        return self._recorded(State(command="review", task=task, base=change.base.id, stage="review-diff"), work)

    def strengthen(self, python: str | None, mutate: Callable[[Bench, Snapshot], MutationResult]) -> Report:
        self._admit([role := planner(self._policy, self._project.settings.roles)])
        bench, change = open_bench(self._project, python, self._withholding), self._change
        result = mutate(bench, snapshot := Snapshot(change.base, change.head, self._withholding))
        if not any(mutant.escaped for mutant in result.mutants):
            return result.report()
        kept: dict[str, bytes] = {}

        def work(asker: Asker, state: State) -> None:
            def ask(question: Question[Strengthening], tree: Tree, topic: str) -> Strengthening:
                return asker.ask(
                    role, question, asker.reader(role, Snapshot(change.base, tree, self._withholding)), topic
                )

            objection = Boundaries(self._project, change.head, snapshot).objection
            strengthener = Strengthener(bench, change.head, ask, objection, {"task": "", "plan": ""}, kept)
            state.mutants = strengthener.strengthen(result.mutants)
            if result.error:
                raise PlanlockError(result.error)

        state = State(command="mutate", task="Tests for surviving mutants", base=change.base.id, stage="mutate")
        state.mutants, state.not_checked["mutate"] = result.mutants, result.not_checked
        report = self._recorded(state, work)
        if kept and report.run:
            with_tests = Change(change.head, change.head.edited(kept))
            (patch := Path(report.run.path, "tests.patch")).write_text("".join(map(with_tests.diff, kept)), "utf-8")
            seal(self._project.repository, patch.parent)
            report.notes.append(f"these verdicts count {listing(kept)}, which your checkout gets only from the patch")
            report.next, report.data = [f"git apply {shlex.quote(str(patch))}"], {"tests_patch": str(patch)}
        return report

    def _admit(self, roles: list[Role]) -> None:
        self._models = admit_roles(self._project, self._policy, roles)

    def _recorded(self, state: State, work: Callable[[Asker, State], None]) -> Report:
        record = Record.create(self._project.repository)
        state.save(record.journal)
        gate = Gate(self._project, self._policy, self._models, record.journal, self._change.head_commit, self._usd)
        with Progress(record), recorded_ending(self._project.repository, record):
            record.journal.append("stage", name=state.stage, number=NAMES.index(state.stage) + 1)
            try:
                work(Asker(gate, Prompts(self._project)), state)
                state.stage = "done"
            finally:
                state.save(record.journal)
        report = report_of(record, own=True)
        report.in_full = True
        return report
