"""Writes to the pull request, and only what has changed."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pipeline.bot.conversation import Conversation
from pipeline.bot.inline import update_inline
from pipeline.bot.memory import MARKER, SUMMARY, Memory, look_of, visible
from pipeline.bot.outcome import Outcome
from pipeline.bot.summary import Summary
from pipeline.core.digests import digest
from pipeline.forges.api import ForgeError, RejectedError, through_outages
from pipeline.forges.forge import Status, StatusState
from pipeline.forges.trigger import Trigger

_LARGEST_COMMENT = 65_000
_SMALL_TEXT = 4_000
_STATES: dict[str, StatusState] = {"passed": "success", "blocked": "failure"}


@dataclass
class Poster:
    trigger: Trigger
    page: Conversation
    outcome: Outcome
    is_changed: bool = False

    @property
    def summary(self) -> Summary:
        return Summary(self.outcome, self.page.forge.file_url, self.trigger.job_url)

    def comment(self) -> None:
        memory = self.outcome.memory
        memory.refused, memory.head = memory.refused if memory.head == self.outcome.head else [], self.outcome.head
        self._carefully(self._write_summary)  # first, so that it is above the inline comments
        for twin in self.page.summaries[1:]:  # two jobs began at once
            self.page.forge.edit_comment(self.page.pull.number, twin, f"{MARKER}twin -->\nplanlock's summary is above.")
        try:
            if change := self.outcome.change:
                self._carefully(lambda page: update_inline(page, self.outcome, change))
        except ForgeError as error:  # the summary can still say so
            self.outcome.general.error = f"the inline comments were not posted: {error}"
        self._carefully(self._write_summary)

    def keep_spending(self, spent: dict[str, float]) -> None:
        """For a head that has moved on: what its review cost still counts."""
        page = self.page
        if spent.keys() - page.memory.reviews.spent.keys():
            page.memory.reviews = page.memory.reviews.model_copy(update={"spent": page.memory.reviews.spent | spent})
            text = visible(page.summary.body) if page.summary else f"{SUMMARY}\nplanlock is checking a newer commit."
            self._write(page, text, page.memory)

    def set_status(self, commit: str) -> bool:
        """The same commit may be offered to another branch, where it is another change."""
        summary, forge, into = self.summary, self.page.forge, self.page.pull.base_branch
        context = "planlock" if self.trigger.default_branch in (into, None) else f"planlock ({into})"
        status = Status(context, _STATES.get(summary.report.verdict, "error"), summary.headline[:140])
        if not self.is_changed and forge.has_status(commit, status):
            return True
        return through_outages()(forge.set_status, commit, status, self.trigger.job_url)

    def _carefully(self, write: Callable[[Conversation], None]) -> None:
        """A write that got no answer may have worked, so the page is read again before another try."""
        for attempt in through_outages():
            with attempt:
                self.page = self.page.again() if attempt.retry_state.attempt_number > 1 else self.page
                write(self.page)

    def _write_summary(self, page: Conversation) -> None:
        summary, memory = self.summary, self.outcome.memory
        kept = [memory.bound, memory.refused, sorted(memory.reviews.spent), [lock.digest for lock in memory.locks]]
        memory.substance = digest([summary.substance, kept, memory.tested and sorted(memory.tested.reproductions)])[:16]
        if page.summary and (page.memory.substance, page.memory.shown) == (
            memory.substance,
            look_of(page.summary.body),
        ):
            return
        self.is_changed = True
        try:
            self._write(page, f"{SUMMARY}\n{summary.within(_LARGEST_COMMENT - len(memory.hidden()) - 100)}", memory)
        except RejectedError:  # a server of one's own may take less
            self._write(page, f"{SUMMARY}\n{summary.within(_SMALL_TEXT)}", memory)

    def _write(self, page: Conversation, text: str, memory: Memory) -> None:
        page.memory = memory.model_copy(update={"shown": look_of(text)})
        body = text + page.memory.hidden()
        if page.summary:
            page.forge.edit_comment(page.pull.number, page.summary, body)
            page.summary = replace(page.summary, body=body)
        else:
            page.summary = page.forge.add_comment(page.pull.number, body)
