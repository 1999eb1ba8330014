"""Which `never_send` files a call would show to the agent."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch

from pipeline.guard.consequences import Search, ShownDiff
from pipeline.guard.places import Places
from pipeline.guard.shell.words import UNKNOWN, has_wildcard, reaches, unquoted, with_braces_expanded, written

_LARGEST_SEARCHED = 5_000_000
_MOST_COMMITS = 200


class Withheld:
    def __init__(self, places: Places) -> None:
        self._places, self._patterns = places, places.rules.never_send

    def at(self, path: str) -> Iterator[str]:
        if has_wildcard(path):
            yield from (file for file in self._files(with_ignored=True) if reaches(path, file, beneath=False))
        elif os.path.exists(path) and not re.search("/(site-packages|node_modules)/", path):
            name = (self._places.relative(path) or path[1:]) + "/" * os.path.isdir(path)
            yield from [path] * self._patterns.match(name)

    def found_by(self, search: Search, path: str) -> Iterator[str]:
        """Most searches would print no line of one, and may go ahead."""
        for file in self._files(with_ignored=search.sees_ignored) if UNKNOWN not in path else ():
            name = self._places.relative(file) or file
            is_selected = not _is_named(name, search.never) and (not search.only or _is_named(name, search.only))
            if is_selected and reaches(path, file, beneath=True):
                yield from [file] * any(holds(file, pattern) for pattern in search.patterns)

    def in_diff(self, diff: ShownDiff, folder: str) -> Iterator[str]:
        repository, (command, *rest) = self._places.repository, diff.arguments
        if repository and self._places.relative(folder) and self._places.tracked(self._patterns):
            brief = ["--format=", f"-{_MOST_COMMITS}"][: {"diff": 0, "show": 1, "log": 2}[command]]
            listing = ("-C", folder, command, "-z", "--name-only", "--no-ext-diff", *brief, *rest)
            yield from filter(self._patterns.match, repository.fields(*listing, ok=(0, 1, 128, 129)))

    def _files(self, *, with_ignored: bool) -> Iterator[str]:
        """Ignored folders are not entered, unless they are withheld themselves: they hold other people's packages."""
        if not (self._patterns.written and (repository := self._places.repository)):
            return
        yield from filter(os.path.isfile, self._places.tracked(self._patterns))
        for options in [("-zo",), ("-zoi", "--directory")][: 1 + with_ignored]:
            for name in filter(self._patterns.match, repository.fields("ls-files", *options, "--exclude-standard")):
                top = f"{self._places.root}/{name}"
                inside = (os.path.join(folder, file) for folder, _, files in os.walk(top) for file in files)
                yield from filter(os.path.isfile, (top, *inside))


def _is_named(path: str, patterns: list[str]) -> bool:
    choices = (written(choice) for pattern in patterns for choice in with_braces_expanded(unquoted(pattern)))
    return any(fnmatch(text, choice.removeprefix("**/")) for choice in choices for text in (path, *path.split("/")))


def holds(file: str, pattern: str) -> bool:
    """Roughly as grep would say."""
    if not (pattern and os.path.isfile(file)):
        return not pattern
    with open(file, errors="replace") as stream:
        text = stream.read(_LARGEST_SEARCHED)
    try:
        return pattern in text or bool(re.search(pattern.replace("\\|", "|"), text, re.IGNORECASE | re.MULTILINE))
    except re.error:
        return False
