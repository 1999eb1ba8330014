"""What people have said on the pull request, and whose word counts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from pipeline.bot.conversation import Conversation
from pipeline.bot.memory import MARKER
from pipeline.checks.explanations import Explanation, explain, from_text
from pipeline.core.digests import digest
from pipeline.core.findings import Finding
from pipeline.forges.forge import Comment, Person

APPROVE, DISMISS = "Planlock-Approve", "Planlock-Dismiss"
_APPROVAL = re.compile(rf"^[ \t*-]*{APPROVE}:[ \t]*(\S*)", re.MULTILINE | re.IGNORECASE)
_DISMISSAL = re.compile(rf"^[ \t*-]*{DISMISS}:[ \t]*(\w+):[ \t]*(?!<reason>)(\S.*?)\s*$", re.MULTILINE | re.IGNORECASE)
_OUT_OF_SIGHT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_AS_CODE = re.compile(r"^([ \t*-]*)`+([^`\n]*)`+(.*)$", re.MULTILINE)


class Said(NamedTuple):
    comment: Comment
    text: str


class People:
    def __init__(self, page: Conversation, head: str, owners: tuple[str, ...]) -> None:
        self._page, self._head, self._author = page, head, page.pull.author.login
        self._owners = {owner.removeprefix("@").casefold() for owner in owners}
        self.bound = dict(page.memory.bound)
        self.ignored: list[str] = []  # lines that did not count, so that nobody is left wondering

    def explained(self, findings: list[Finding]) -> list[Finding]:
        """A line that names a path covers the findings there when it is first seen, and no later edit."""
        notes = [self._bound(note, findings) for note in self._notes]
        return explain(findings, notes, lambda name: (f for f in findings if f.id in self.bound[name]))

    def approver(self, *, other_than_author: bool = False) -> str | None:
        return next((name for name in self._approvers if not (other_than_author and name == self._author)), None)

    def dismissal(self, target: str, state: str) -> str | None:
        """It holds only while what it dismissed stays in the `state` in which it was first seen."""
        for comment, text in self._said:
            for reason in (reason for named, reason in _DISMISSAL.findall(text) if named.lower() == target):
                name = digest([comment.id, target, reason])[:10]
                if self._may_decide(comment, DISMISS) and self.bound.setdefault(name, [state]) == [state]:
                    return f"dismissed by {comment.author.login}: {reason}"
        return None

    @cached_property
    def _approvers(self) -> list[str]:
        rulings = {review.author: review for review in self._page.reviews if review.approves is not None}
        approving = [person for person, review in rulings.items() if review.approves and review.commit == self._head]
        names = [person.login for person in approving if self._has_authority(person)]
        for comment, text in self._said:
            for commit in _APPROVAL.findall(text):
                if commit.lower() == self._head and self._may_decide(comment, APPROVE):
                    names.append(comment.author.login)
                elif commit.lower() != self._head and self._head.startswith(commit.lower()):
                    self._ignore(comment, APPROVE, "it must name the whole commit id")
        return names

    @cached_property
    def _said(self) -> list[Said]:
        page = self._page
        # Nothing shows whether a review's text was edited.
        reviews = [Comment("", review.author, review.body, may_be_edited=True) for review in page.reviews]
        comments = (c for c in (*page.comments, *page.inline_comments, *reviews) if not c.body.startswith(MARKER))
        return [Said(comment, _as_read(comment.body)) for comment in comments]

    @cached_property
    def _notes(self) -> list[Explanation]:
        described = from_text(_as_read(self._page.pull.description))
        return described + [note for comment, text in self._said for note in self._notes_of(comment, text)]

    def _notes_of(self, comment: Comment, text: str) -> Iterator[Explanation]:
        for note in from_text(text):
            if self._is_owner(comment.author) or self._page.is_writer(comment.author):
                yield replace(note, reason=f"{note.reason} ({comment.author.login})")
            else:
                self._ignore(comment, "Test-Change", "only a person with write access can give one in a comment")

    def _bound(self, note: Explanation, findings: list[Finding]) -> Explanation:
        if re.fullmatch("[0-9a-f]{10}", note.target):
            return note
        name = digest([note.target, note.reason])[:10]
        self.bound.setdefault(name, [f.id for f in findings if note.names(f) and f.rule != "secret-added"])
        return replace(note, commit=name)

    def _may_decide(self, comment: Comment, word: str) -> bool:
        if comment.may_be_edited:
            return self._ignore(comment, word, "it must be in a comment of its own that was never edited")
        return self._has_authority(comment.author) or self._ignore(
            comment, word, "it must come from another person with write access, or from one of ci.owners"
        )

    def _has_authority(self, person: Person) -> bool:
        return self._is_owner(person) or (person.login != self._author and self._page.is_writer(person))

    def _is_owner(self, person: Person) -> bool:
        return person.login.casefold() in self._owners

    def _ignore(self, comment: Comment, word: str, why: str) -> bool:
        if (note := f"A `{word}` line by {comment.author.login} does not count: {why}.") not in self.ignored:
            self.ignored.append(note)
        return False


def _as_read(markdown: str) -> str:
    """Without what a reader cannot see, such as a template's example, and without backticks around a line."""
    return _AS_CODE.sub(r"\1\2\3", _OUT_OF_SIGHT.sub("", markdown))
