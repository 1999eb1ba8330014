"""A pull request's page at one moment. Each part is fetched once, and only if something asks for it."""

from functools import cached_property

from pipeline.bot.memory import SUMMARY, Memory
from pipeline.forges.api import ForgeError
from pipeline.forges.forge import Comment, Forge, Person, Pull, Review


class Conversation:
    def __init__(self, forge: Forge, pull: Pull, fault: ForgeError | None = None) -> None:
        """With a `fault`, the page could not be read, and `pull` is as the event told it."""
        self.forge, self.pull, self.fault = forge, pull, fault

    @property
    def is_open_to_us(self) -> bool:
        return self.fault is None and self.pull.number > 0

    def again(self) -> "Conversation":
        return Conversation(self.forge, self.pull, self.fault)

    def is_writer(self, person: Person) -> bool:
        """A person, and no bot, with write access."""
        return self.is_open_to_us and not person.is_bot and self.forge.can_write(self.pull.number, person)

    @cached_property
    def comments(self) -> list[Comment]:
        return self.forge.comments(self.pull.number) if self.is_open_to_us else []

    @cached_property
    def inline_comments(self) -> list[Comment]:
        return self.forge.inline_comments(self.pull.number) if self.is_open_to_us else []

    @cached_property
    def reviews(self) -> list[Review]:
        return self.forge.reviews(self.pull.number) if self.is_open_to_us else []

    @cached_property
    def summaries(self) -> list[Comment]:
        """Anyone can copy the marker, so the author must match too."""
        return [c for c in self.comments if c.body.startswith(SUMMARY) and self.forge.is_us(c.author)]

    @cached_property
    def summary(self) -> Comment | None:
        return next(iter(self.summaries), None)

    @cached_property
    def memory(self) -> Memory:
        return Memory.of(self.summary.body if self.summary else "")
