"""What the bot needs from a forge, in words that all three share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

StatusState = Literal["success", "failure", "error"]


@dataclass(frozen=True)
class Person:
    login: str
    id: int | None = None
    is_bot: bool = False


@dataclass(frozen=True)
class Pull:
    number: int
    head: str
    base_branch: str
    base_commit: str | None
    author: Person
    description: str = ""
    labels: tuple[str, ...] = ()
    is_draft: bool = False
    is_fork: bool = False
    is_closed: bool = False


@dataclass(frozen=True)
class Comment:
    id: str
    author: Person
    body: str
    may_be_edited: bool = False  # by someone other than its author
    url: str = ""


@dataclass(frozen=True)
class Review:
    """Oldest first, a person's later ruling replaces their earlier one."""

    author: Person
    approves: bool | None  # None: only a comment
    commit: str | None
    body: str = ""


@dataclass(frozen=True)
class DiffLine:
    """An added line has only a new number, a removed line only an old one, and a line of context both."""

    old_path: str
    path: str
    old: int | None
    new: int | None


@dataclass(frozen=True)
class Status:
    context: str
    state: StatusState
    description: str


class Forge(Protocol):
    def pull(self, number: int) -> Pull: ...

    def comments(self, number: int) -> list[Comment]:
        """Oldest first."""

    def inline_comments(self, number: int) -> list[Comment]: ...

    def reviews(self, number: int) -> list[Review]: ...

    def labeller(self, number: int, label: str) -> Person | None:
        """Who last added this label."""

    def can_write(self, number: int, person: Person) -> bool: ...

    def is_us(self, person: Person) -> bool: ...

    def add_comment(self, number: int, body: str) -> Comment: ...

    def edit_comment(self, number: int, comment: Comment, body: str) -> None: ...

    def add_inline(self, pull: Pull, heading: str, comments: Sequence[tuple[DiffLine, str]]) -> list[DiffLine]:
        """Never an approval. Returns the lines that were refused."""

    def edit_inline(self, number: int, comment: Comment, body: str, *, is_settled: bool) -> None: ...

    def has_status(self, commit: str, status: Status) -> bool: ...

    def set_status(self, commit: str, status: Status, url: str) -> bool:
        """False where the job's own result is the status."""

    def file_url(self, commit: str, path: str) -> str: ...
