"""What is known of the shell at one point in a command."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from pipeline.guard.shell.words import ANY_DEPTH, MOST_WORDS, UNKNOWN, glob_of, has_wildcard


class State(NamedTuple):
    folders: frozenset[str]  # none, once the shell has exited
    variables: Mapping[str, str]

    def merged(self, other: "State") -> "State":
        if not (self.folders and other.folders):
            return self if self.folders else other
        agreed = {name: value for name, value in self.variables.items() if other.variables.get(name) == value}
        return State(self.folders | other.folders, agreed)

    @property
    def folder(self) -> str:
        return next(iter(self.folders)) if len(self.folders) == 1 else UNKNOWN

    def having(self, values: Mapping[str, str]) -> "State":
        return State(self.folders, {**self.variables, **values})


class Endings(NamedTuple):
    success: State
    failure: State

    @property
    def either(self) -> State:
        return self.success.merged(self.failure)


def entered(state: State, target: str) -> Endings:
    """A `cd` into a folder that is not there now may fail, and the shell then carries on where it was."""
    places = {os.path.join(folder, target) for folder in state.folders}
    if has_wildcard(target) and ANY_DEPTH not in target:
        from glob import glob

        places = {found for place in places for found in glob(glob_of(place))[:MOST_WORDS] or [UNKNOWN]}
    places = {UNKNOWN if UNKNOWN in place or ANY_DEPTH in place else os.path.normpath(place) for place in places}
    inside = State(frozenset(places), {**state.variables, "OLDPWD": state.folder})
    return Endings(inside, State(frozenset(), {}) if all(map(os.path.isdir, places)) else state)
