"""What a tool call would do, as far as its text shows."""

from typing import Literal, NamedTuple


class Effect(NamedTuple):
    kind: Literal["read", "write", "remove", "delete"]  # to delete is to remove a whole tree
    word: str


class Search(NamedTuple):
    """Of folders, for lines that it would print."""

    places: list[str]
    patterns: list[str]
    only: list[str]  # patterns for the files' names
    never: list[str]
    sees_ignored: bool


class Restore(NamedTuple):
    word: str
    revision: str
    deletes: bool  # what the revision lacks


class Clean(NamedTuple):
    word: str
    takes_ignored: bool


class ShownDiff(NamedTuple):
    arguments: list[str]  # for git, to name the files in it


class Objection(NamedTuple):
    reason: str
    word: str = ""  # an allow rule that names this word lifts the objection
    only_asks: bool = False


Consequence = Effect | Search | Restore | Clean | ShownDiff | Objection
