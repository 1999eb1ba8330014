"""What every stage works with: the state, and the repository, models and sandbox as they are in this sitting."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import click
from pydantic import BaseModel

from pipeline.checks.bench import open_bench
from pipeline.models import providers
from pipeline.models.ask import Asker, Question
from pipeline.models.gate import Connect, Gate, admit_roles
from pipeline.models.prompts import Prompts
from pipeline.models.roles import Role, Roles, assign_roles
from pipeline.models.snapshot import Snapshot
from pipeline.policy.consent import on_a_terminal
from pipeline.policy.requirements import apply_requirements
from pipeline.policy.stack import Policy, load_policy
from pipeline.record.runs import Record
from pipeline.report.text_view import printable
from pipeline.stages.mutation_pass import MutationPass
from pipeline.stages.plan_format import Plan
from pipeline.stages.state import State
from pipeline.workspace.baseline import Baseline, baseline_of
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.git import Repository
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree
from pipeline.workspace.withholding import Withholding

Answer = TypeVar("Answer", bound=BaseModel)


class NeedsPerson(Exception):
    """A finding blocks, and no model may clear it."""


@dataclass(frozen=True)
class Wishes:
    """What the person asked for in this sitting."""

    until: str | None = None
    yes: bool = False
    approve: tuple[str, ...] = ()


@dataclass
class Run:
    project: Project
    state: State
    record: Record
    withholding: Withholding
    roles: Roles
    asker: Asker
    plain_bench: Bench
    wishes: Wishes
    quietly: Callable[[], AbstractContextManager[object]] = field(default=nullcontext)  # hides live progress
    _mutation: MutationPass | None = None

    @classmethod
    def open(
        cls,
        project: Project,
        state: State,
        record: Record | None,
        wishes: Wishes,
        policy: Policy | None = None,
        connect: Connect = providers.connect,
    ) -> "Run":
        """The part of admission that every sitting repeats. A new run that is refused leaves no record."""
        named = Path(state.policy) if state.policy else None
        policy = policy or load_policy(project, named)
        if named:  # `open_bench` applies those of the other policies
            apply_requirements(project, named)
        roles = assign_roles(policy, project.settings.roles, single_maker=state.single_maker)
        state.shared_maker = state.shared_maker or roles.shared_maker
        models = admit_roles(project, policy, roles.everyone)
        has_branch = state.branch and project.repository.find_commit(f"refs/heads/{state.branch}")
        history = f"{state.base}..refs/heads/{state.branch}" if has_branch else None
        withholding = Withholding(policy.never_send, Tree.of_commit(project.repository, state.base), history)
        bench = open_bench(project, state.python, withholding)
        state.python = str(bench.interpreter.executable)
        record = record or Record.create(project.repository)
        gate = Gate(project, policy, models, record.journal, state.base, state.budget, connect)
        gate.warm_up()
        state.task = gate.redact(state.task)
        return cls(project, state, record, withholding, roles, Asker(gate, Prompts(project)), bench, wishes)

    @property
    def repository(self) -> Repository:
        return self.project.repository

    @property
    def plan(self) -> Plan:
        assert self.state.plan
        return self.state.plan

    @cached_property
    def base(self) -> Tree:
        return Tree.of_commit(self.repository, self.state.base)

    @property
    def work(self) -> Tree:
        return Tree(self.repository, self.state.work) if self.state.work else self.base

    @property
    def environment(self) -> Path:
        return self.record.folder / "environment"

    @property
    def bench(self) -> Bench:
        return self._extended_bench if self.state.installed_packages else self.plain_bench

    @cached_property
    def _extended_bench(self) -> Bench:
        return replace(self.plain_bench, added_packages=self.environment)

    @cached_property
    def baseline(self) -> Baseline:
        return baseline_of(self.plain_bench, self.base)

    def snapshot(self, tree: Tree) -> Snapshot:
        return Snapshot(self.base, tree, self.withholding)

    def begin_mutation(self) -> MutationPass:
        """The pass over the present work. One that has begun already is not begun again."""
        if not (self._mutation and self._mutation.tree == self.work.id and self._mutation.bench is self.bench):
            self.end_mutation()
            seconds, withholds = self.project.settings.limits.mutation_seconds, self.snapshot(self.work).withholds
            self._mutation = MutationPass(self.bench, Change(self.base, self.work), seconds, withholds)
        return self._mutation

    def end_mutation(self) -> None:
        if self._mutation:
            self._mutation.call_off()
        self._mutation = None

    def ask(self, role: Role, question: Question[Answer], tree: Tree, topic: str = "") -> Answer:
        reader = self.asker.reader(role, self.snapshot(tree))
        return self.asker.ask(role, question, reader, f"{self.occasion}{topic}")

    @property
    def occasion(self) -> str:
        return f"step {self.state.step}"

    def confirm(self, question: str) -> bool:
        """With no terminal, the answer is no."""
        with self.quietly(), self.asker.gate.budget.clock_stopped():
            return on_a_terminal() and click.confirm(printable(question), err=True)

    def note(self, text: str) -> None:
        self.record.journal.append("note", text=self.asker.gate.redact(text))

    def save(self) -> None:
        self.state.save(self.record.journal)
