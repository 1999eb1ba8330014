"""Which pull request and which commits a job is about."""

from dataclasses import replace
from functools import cached_property

from pipeline.bot.conversation import Conversation
from pipeline.bot.inspecting import locks_in
from pipeline.bot.results import name_of
from pipeline.checks.locks.history import Remembered
from pipeline.core.errors import PlanlockError
from pipeline.forges.api import ForgeError
from pipeline.forges.checkout import Checkout
from pipeline.forges.forge import Pull
from pipeline.forges.github import GitHub
from pipeline.forges.trigger import Trigger
from pipeline.workspace.change import Change, merge_base
from pipeline.workspace.project import Project


class Subject:
    def __init__(self, project: Project, trigger: Trigger) -> None:
        self.trigger, self._repository = trigger, project.repository
        self._forge, self._checkout = trigger.forge(), Checkout(project.repository, trigger)
        self._number = trigger.number
        self.page = self.look_again()
        self.head = trigger.head or self.page.pull.head

    @property
    def why_outdated(self) -> str | None:
        pull, trigger = self.page.pull, self.trigger
        if trigger.is_queued:
            return None
        if pull.is_closed:
            return "the pull request is closed"
        if pull.head != self.head:
            return f"the head has moved to {pull.head[:10]}, whose own jobs report"
        is_early = trigger.is_a_remark and not trigger.may_execute and self.page.memory.head != self.head
        return "this commit's own jobs have yet to report, and will read the comment" if is_early else None

    def look_again(self) -> Conversation:
        try:
            self.page = Conversation(self._forge, self._pull())
            self._number = self.page.pull.number
        except ForgeError as error:
            if self.trigger.pull is None:
                raise
            self.page = Conversation(self._forge, self.trigger.pull, error)
        return self.page

    def _pull(self) -> Pull:
        trigger, forge = self.trigger, self._forge
        if not trigger.token:
            raise ForgeError(f"there is no token for the forge; set {' or '.join(trigger.token_names[:2])}")
        if self._number:
            return forge.pull(self._number)
        if pull := trigger.pull or (isinstance(forge, GitHub) and forge.pull_at(trigger.head or "", trigger.source)):
            return pull
        raise PlanlockError(f"no open pull request is at {trigger.head}; it was closed, or has a newer commit")

    @cached_property
    def change(self) -> Change:
        if not (self.trigger.is_queued and self.trigger.pull):
            return self._checkout.change_of(replace(self.page.pull, head=self.head))
        queued = self._checkout.change_of(self.trigger.pull)
        # A queue may squash, which would make each lock look amended. The pull request's own commits say the same.
        if (tested := self.page.memory.tested) and self._checkout.has(self.page.pull.head):
            own = self._checkout.change_of(self.page.pull)
            merging = ("merge-tree", "--write-tree", str(queued.base_commit), self.page.pull.head)
            if tested.change == name_of(own) and self._repository.lines(*merging, ok=(0, 1, 128, 129))[:1] == [
                queued.head.id
            ]:
                return own
        return queued

    @cached_property
    def earlier_locks(self) -> list[Remembered]:
        """Those of the push before this one, in case the summary never heard of it."""
        previous, repository = self.trigger.previous_head, self._repository
        if not previous or self.page.memory.head == previous or not self._checkout.has(previous):
            return []
        return locks_in(Change.between(repository, merge_base(repository, self.change.base_commit, previous), previous))
