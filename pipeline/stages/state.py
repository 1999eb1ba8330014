"""Where a run stands. It is saved in the journal after every stage, and is all that a resume needs."""

from typing import Literal

from pydantic import BaseModel

from pipeline.checks.concerns import Concern
from pipeline.checks.locks.lock import Lock
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding, MutantResult, NotChecked
from pipeline.record.journal import Journal
from pipeline.stages.plan_format import Plan


class State(BaseModel):
    command: Literal["run", "review", "mutate"] = "run"
    task: str
    base: str
    tier: Literal["standard", "hard"] = "standard"
    python: str | None = None
    policy: str | None = None
    budget: float | None = None
    single_maker: bool = False  # what the person accepted
    shared_maker: str | None = None  # what happened, in any sitting
    is_unreviewed: bool = False  # only for the scoreboard, to measure what review adds

    stage: str = "admit"  # the next to run, or "done"
    step: int = 0  # counts finished stages, and so names the model calls of the next
    roles: list[str] = []
    admitted: bool = False

    plan: Plan | None = None
    comments: list[str] = []  # a person's
    plan_is_due: bool = True
    plan_problems: list[Finding] = []
    proved: Lock | None = None  # what locking the present plan would cover
    red_evidence: str = ""
    plan_is_reviewed: bool = False
    plan_is_locked: bool = False
    committed: Lock | None = None  # what `proved` was at the last lock commit
    first_lock: str | None = None  # digests
    lock_digest: str | None = None
    revision_reason: str = ""
    approved_packages: list[str] = []
    installed_packages: list[str] = []

    branch: str | None = None
    tip: str | None = None  # the commit that the branch should be at
    work: str | None = None  # a tree: the tip, with the edits so far
    work_is_due: bool = True
    work_is_adopted: bool = False  # it came from a person or their own agent
    summary: str = ""
    verified_tree: str | None = None
    findings: list[Finding] = []  # of the last verification
    checks: dict[str, str] = {}
    diff_is_reviewed: bool = False
    is_mutated: bool = False
    mutants: list[MutantResult] = []
    handed_over: bool = False

    concerns: list[Concern] = []
    not_checked: dict[str, list[NotChecked]] = {}  # by stage

    @classmethod
    def load(cls, journal: Journal) -> "State":
        if (saved := journal.last("state")) is None:
            raise PlanlockError(f"{journal.file.parent.name} was cut off before it began; start a new run")
        return cls.model_validate(saved)

    def save(self, journal: Journal) -> None:
        journal.append("state", **self.model_dump())

    def restart_stage(self, journal: Journal) -> None:
        """An interrupted stage's conversation no longer applies, so it is not replayed. Its edits are kept."""
        if (edited := journal.last("work")) and edited["step"] == self.step:
            self.work = edited["tree"]
        self.step += 1

    def having(self, *statuses: str) -> list[Concern]:
        return [concern for concern in self.concerns if concern.status in statuses]

    def take_concerns(self, raised: list[Concern]) -> None:
        """One that was settled against its reviewer stays settled; one that was thought mended opens again."""
        for concern in raised:
            if all(old.status == "addressed" for old in self.concerns if old.id == concern.id):
                self.concerns = [*(old for old in self.concerns if old.id != concern.id), concern]

    def take_plan(self, plan: Plan, reason: str) -> None:
        """A changed plan is proved, reviewed and approved anew."""
        self.plan_is_due, self.plan_problems, self.revision_reason = False, [], reason
        if plan != self.plan:
            self.plan, self.proved, self.plan_is_reviewed, self.plan_is_locked = plan, None, False, False
            self.work_is_due, self.checks = True, {}

    def take_work(self, tree: str, *, adopted: bool = False) -> None:
        self.work, self.work_is_due, self.work_is_adopted = tree, False, adopted
        self.verified_tree, self.checks, self.findings, self.mutants = None, {}, [], []
        self.diff_is_reviewed = self.is_mutated = self.handed_over = False

    def take_comment(self, comment: str) -> None:
        self.comments.append(comment)
        self.concerns = [c for c in self.concerns if (c.about, c.status) != ("mutant", "disputed")]  # found anew
        self.plan_is_due = self.work_is_due = True
        self.handed_over = False
