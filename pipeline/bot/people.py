"""What people have said on the pull request, and whose word counts."""

import re
from functools import cached_property

from pipeline.bot.conversation import Conversation
from pipeline.bot.directives import APPROVE, DISMISS, EXPLAIN, Directive, directives_in
from pipeline.bot.memory import MARKER
from pipeline.checks.explanations import Explanation, explain
from pipeline.core.digests import digest
from pipeline.core.findings import Finding
from pipeline.forges.forge import Comment, Person

_DESCRIPTION = "description"


class People:
    def __init__(self, page: Conversation, head: str, owners: tuple[str, ...]) -> None:
        self._page, self._head, self._author = page, head, page.pull.author.login
        self._owners = {owner.removeprefix("@").casefold() for owner in owners}
        self._used: set[Directive] = set()
        self._ignored: dict[str, None] = {}
        self.bound = dict(page.memory.bound)

    def explained(self, findings: list[Finding]) -> list[Finding]:
        notes = []
        for comment, line in (pair for pair in self._lines if pair[1].word != APPROVE):
            reason = line.reason if comment.id == _DESCRIPTION else f"{line.reason} ({comment.author.login})"
            note = Explanation(line.target, reason)
            named = [f.id for f in findings if note.names(f) and (f.rule != "secret-added" or f.id == line.target)]
            if not re.fullmatch("[0-9a-f]{10}", line.target):  # a path covers what it first meets, and no later edit
                note = Explanation(line.target, reason, name := digest([line.target, reason])[:10])
                if named or (comment.id != _DESCRIPTION and line.word == EXPLAIN):
                    named = [found for found in self.bound.setdefault(name, named) if found in named]
            if named:
                notes.append(note)
                self._used.add(line)
        return explain(findings, notes, lambda name: (f for f in findings if f.id in self.bound[name]))

    def approver(self, *, other_than_author: bool = False) -> str | None:
        rulings = {review.author: review for review in self._page.reviews if review.approves is not None}
        approving = [person for person, review in rulings.items() if review.approves and review.commit == self._head]
        approving += [comment.author for comment, line in self._lines if line[:2] == (APPROVE, self._head)]
        others = (person for person in approving if not (other_than_author and person.login == self._author))
        return next((person.login for person in others if self._is_maintainer(person)), None)

    def dismissal(self, target: str, state: str = "") -> str | None:
        """It holds only while what it dismissed stays in the `state` in which it was first seen."""
        for comment, line in (pair for pair in self._lines if pair[1][:2] == (DISMISS, target)):
            if self.bound.setdefault(digest([comment.id, line])[:10], [state]) == [state]:
                self._used.add(line)
                return f"dismissed by {comment.author.login}: {line.reason}"
        return None

    def unheeded(self) -> list[str]:
        """So that nobody is left wondering."""
        for comment, line in self._lines:
            if line.word == APPROVE and line.target != self._head:
                self._ignore(comment, line, "it does not give the whole id of the newest commit")
            elif line.word != APPROVE and line not in self._used:
                self._ignore(
                    comment, line, f"`{line.target}` names nothing that it can clear now; use the finding's id"
                )
        return list(self._ignored)

    @cached_property
    def _lines(self) -> list[tuple[Comment, Directive]]:
        """Those whose authors may give them."""
        page = self._page
        # Nothing shows who edited a description, or a review's text.
        texts = [
            Comment(_DESCRIPTION, page.pull.author, page.pull.description, True),
            *page.comments,
            *page.inline_comments,
        ]
        texts += [Comment("", review.author, review.body, True) for review in page.reviews]
        lines = [
            (text, line) for text in texts if not text.body.startswith(MARKER) for line in directives_in(text.body)
        ]
        faults = [line.fault or self._fault(comment, line) for comment, line in lines]
        for (comment, line), fault in zip(lines, faults, strict=True):
            if fault:
                self._ignore(comment, line, fault)
        return [pair for pair, fault in zip(lines, faults, strict=True) if not fault]

    def _fault(self, comment: Comment, line: Directive) -> str | None:
        if line.word == EXPLAIN:
            may = comment.id == _DESCRIPTION or self._is_owner(comment.author) or self._page.is_writer(comment.author)
            return None if may else "only a person with write access can give one in a comment"
        if comment.may_be_edited:
            return "it must be in a comment of its own that was never edited"
        return None if self._is_maintainer(comment.author) else "it must come from another writer, or one of ci.owners"

    def _is_maintainer(self, person: Person) -> bool:
        return self._is_owner(person) or (person.login != self._author and self._page.is_writer(person))

    def _is_owner(self, person: Person) -> bool:
        return person.login.casefold() in self._owners

    def _ignore(self, comment: Comment, line: Directive, why: str) -> None:
        self._ignored[f"A `{line.word}` line by {comment.author.login} does not count: {why}."] = None
