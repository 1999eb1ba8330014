"""The three jobs, and all three in one."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pipeline.bot import outputs
from pipeline.bot.assessing import Assessment
from pipeline.bot.executing import ExecuteJob, shards_for
from pipeline.bot.gathering import gathered
from pipeline.bot.memory import Memory
from pipeline.bot.outcome import Outcome
from pipeline.bot.posting import Poster
from pipeline.bot.remarks import name_of_test
from pipeline.bot.results import MOST_SHARDS, ResultsFolder, Reviews, name_of
from pipeline.bot.reviewing import NO_POLICY, ReviewJob
from pipeline.bot.subject import Subject
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.layout import SETTINGS_FILE
from pipeline.core.parallel import in_background
from pipeline.core.report import Report
from pipeline.core.settings import Settings
from pipeline.core.text import count
from pipeline.forges.api import DeniedError, ForgeError
from pipeline.policy.requirements import apply_requirements
from pipeline.policy.stack import find_layers
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project


@dataclass
class Jobs:
    project: Project
    subject: Subject
    results: ResultsFolder
    python: str | None
    policy_file: Path | None
    report_only: bool
    warnings: list[str] = field(default_factory=list)  # what did not reach the pull request

    def everything(self) -> Report:
        try:
            if not self.subject.why_outdated and self._change:
                reviews = in_background(self._review)
                if self._is_execution_due(reviews if self.subject.trigger.is_a_remark else lambda: None):
                    self.results.save_shard(ExecuteJob(self.project, self._change, self.python).run(1, 1, reviews))
                reviews()
                self.subject.look_again()
        except PlanlockError as error:
            return self._deliver(self._failure(error))
        return self.post()

    def review(self) -> Report:
        """It also tells the workflow which execute jobs to start."""
        if self.subject.why_outdated:
            return self._superseded()
        reviews = self._review()
        is_due = self._is_execution_due(lambda: reviews)
        total = min(shards_for(self.project, self._change), MOST_SHARDS) if is_due else 0
        outputs.set_outputs(shards=json.dumps([f"{number + 1}/{total}" for number in range(total)]))
        notes = [f"{count(len(reviews.remarks), 'finding')} for the post job"]
        return Report(not_checked=reviews.not_checked + reviews.dropped, notes=notes, error=reviews.error, judges=False)

    def execute(self, number: int, total: int) -> Report:
        if not self.subject.trigger.may_execute:
            raise PlanlockError("this event has the repository's secrets, so it runs no code of a pull request")
        job = ExecuteJob(self.project, change := self._change, self.python)
        self.results.save_shard(job.run(number, total, lambda: self.results.reviews(change)))
        return Report(notes=[f"shard {number}/{total} is done; the post job gives the verdict"], judges=False)

    def post(self) -> Report:
        if self.subject.why_outdated:
            return self._superseded()
        try:
            outcome = self._assess()
        except PlanlockError as error:
            return self._deliver(self._failure(error))
        return self._deliver(outcome)

    @cached_property
    def _change(self) -> Change:
        self.results.require_outside(change := self.subject.change)
        self.project.repository.keep_new_objects_out()
        try:
            settings = self.project.settings
        except PlanlockError:
            if change.files.keys().isdisjoint((SETTINGS_FILE, "pyproject.toml")):
                raise
            settings = self.project.settings = Settings()  # or nothing could mend them; the edit needs an approval
        self.report_only |= settings.ci.report_only
        apply_requirements(self.project, self.policy_file)
        return change

    def _review(self) -> Reviews:
        job = ReviewJob(self.project, self._change, self.subject.page, self.policy_file)
        self.results.save_reviews(reviews := job.run(self.results.of("review")))
        return reviews

    def _is_execution_due(self, reviews: Callable[[], Reviews | None]) -> bool:
        trigger = self.subject.trigger
        if not (trigger.may_execute and trigger.is_a_remark):
            return trigger.may_execute
        if not (tested := self.subject.page.memory.tested) or tested.change != name_of(self._change) or tested.errors:
            return True
        tests = (c.test for remark in (reviews() or Reviews()).remarks for c in remark.concerns if c.test)
        return any(name_of_test(test) not in tested.reproductions for test in tests)

    def _assess(self) -> Outcome:
        change, page = self._change, self.subject.page
        memory, settings = page.memory, self.project.settings.ci
        tested = gathered(self.results.shards(change), change, must_mutate=settings.mutation == "block")
        if tested is None and memory.tested and memory.tested.change == name_of(change):
            tested = memory.tested
        reviews = self.results.reviews(change) or self._without_review_job(memory.reviews)
        reviews = reviews.model_copy(update={"spent": memory.reviews.spent | reviews.spent})
        return Assessment(self.project, change, page, reviews, tested, self.subject.earlier_locks).outcome()

    def _without_review_job(self, remembered: Reviews) -> Reviews:
        if remembered.change == name_of(self._change):
            return remembered
        if not find_layers(self.project, self.policy_file)[0]:
            return remembered.model_copy(update={"not_checked": [NO_POLICY], "makers": {}, "error": None})
        return remembered.model_copy(update={"not_checked": [], "error": "the review job gave no result; rerun it"})

    def _failure(self, error: PlanlockError) -> Outcome:
        try:
            memory = self.subject.page.memory.model_copy()
        except PlanlockError:  # with no memory to carry on, writing would lose it
            memory, self.subject.page.fault = Memory(), ForgeError(str(error))
        return Outcome(self.subject.head, memory, general=Report().fail(error))

    def _superseded(self) -> Report:
        if spent := self.results.spent():
            Poster(self.subject.trigger, self.subject.page, Outcome(self.subject.head, Memory())).keep_spending(spent)
        return Report(error=f"nothing was posted: {self.subject.why_outdated}")

    def _deliver(self, outcome: Outcome) -> Report:
        trigger, page = self.subject.trigger, self.subject.page
        poster = Poster(trigger, page, outcome.report_only() if self.report_only else outcome)
        if page.fault:
            self._could_not("read or write to the pull request", page.fault, outcome)
        else:
            try:
                if not trigger.is_queued:
                    poster.comment()
            except ForgeError as error:
                self._could_not("comment", error, outcome)
            try:
                outputs.set_outputs(status=json.dumps(poster.set_status(self.subject.head)))
            except ForgeError as error:
                self._could_not("set the commit status", error, outcome)
        outputs.write_reports(poster.summary, self.results.of("post"))
        return outcome.report

    def _could_not(self, act: str, error: ForgeError, outcome: Outcome) -> None:
        """A token that only reads is usual for a fork, and the job's own result then stands. All else is a failure."""
        general, pull = outcome.general, self.subject.page.pull
        if isinstance(error, DeniedError) or (pull.is_fork and not self.subject.trigger.token):
            warning = f"planlock may not {act}, so this job's log and summary hold the result: {error}"
            self.warnings.append(warning)
            general.not_checked.append(NotChecked("posting", warning))
        else:
            general.error = "; ".join(filter(None, (general.error, f"planlock could not {act}: {error}")))
