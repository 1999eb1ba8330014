"""Where a word leads, and what is guarded there."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cached_property
from itertools import islice

from pipeline.core import layout
from pipeline.guard.effects import Search
from pipeline.guard.rules import AGENT_FILES, Patterns, Rules
from pipeline.guard.shell.words import (
    ANY_DEPTH,
    UNKNOWN,
    glob_of,
    has_wildcard,
    reaches,
    unquoted,
    with_braces_expanded,
    written,
)
from pipeline.workspace.git import Repository

_MOST_MATCHES = 2000
_LARGEST_SEARCHED = 5_000_000


def within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def resolved(word: str, folder: str, *, follows_link: bool = True) -> list[str]:
    """Absolute, and through links. Wildcards stay, unless they lead on to other folders."""
    path = os.path.join(folder, word)
    if UNKNOWN in path:
        return [UNKNOWN]
    start, deep, rest = path.partition(f"/{ANY_DEPTH}")
    if deep and ".." in rest.split("/"):
        return [UNKNOWN]
    parent, name = (start, "") if follows_link or deep or start.endswith(("/", "/.", "/..")) else os.path.split(start)
    if not deep and has_wildcard(last := os.path.basename(parent)) and not name and not start.endswith("/"):
        parent, name = os.path.dirname(parent), last
    parents = [parent]
    if has_wildcard(parent):
        from glob import iglob

        parents = list(islice(iglob(glob_of(parent)), _MOST_MATCHES)) or parents
    return [os.path.normpath(os.path.join(os.path.realpath(one), name)) + deep + rest for one in parents]


class Places:
    def __init__(self, root: str, repository: Repository | None, rules: Rules) -> None:
        self.root, self.repository, self.rules = root, repository, rules
        self._home = os.path.realpath(os.path.expanduser("~"))

    def may_delete(self, path: str) -> bool:
        """Strictly inside the project, or inside a temporary folder and apart from the project and the home folder."""
        if UNKNOWN in path or (reaches(path, self.root, beneath=True) and ANY_DEPTH not in path):
            return False
        if within(path, self.root) and not within(self._home, self.root):
            return True
        for temporary in map(os.path.realpath, filter(None, (os.environ.get("TMPDIR"), "/tmp", "/var/tmp"))):
            top = os.path.join(temporary, os.path.relpath(path, temporary).split("/")[0])
            is_everything = not written(os.path.basename(top)).strip("*?.")
            if (
                within(path, temporary)
                and not is_everything
                and not any(reaches(top, ours, beneath=True) for ours in (self.root, self._home))
            ):
                return True
        return False

    def relative(self, path: str) -> str | None:
        return os.path.relpath(path, self.root) if within(path, self.root) else None

    def guarded(self, path: str, *, beneath: bool) -> Iterator[tuple[str, str]]:
        """Each guarded file that a path names, with why it is: "locked", "protected" or "own"."""
        if not has_wildcard(path):
            yield from ((own, "own") for own in self._own if within(path.casefold(), own.casefold()))
            if name := self.relative(path):
                yield from ((path, "locked") for locked in self.rules.locked if locked.casefold() == name.casefold())
                yield from [(path, "protected")] * self.rules.protected.match(name)
        if has_wildcard(path) or (beneath and os.path.isdir(path)):
            files = [(f"{self.root}/{name}", "locked") for name in self.rules.locked]
            files += [(file, "protected") for file in self._tracked(self.rules.protected, path)]
            files += [(own, "own") for own in self._own]
            yield from (pair for pair in files if reaches(path, pair[0], beneath=beneath) and os.path.lexists(pair[0]))

    def withheld(self, path: str) -> Iterator[str]:
        if not self.rules.never_send.written or UNKNOWN in path:
            return
        if has_wildcard(path):
            yield from (file for file in self._withheld_files(sees_ignored=True) if reaches(path, file, beneath=False))
        elif os.path.exists(path) and not re.search("/(site-packages|node_modules)/", path):
            name = (self.relative(path) or path[1:]) + "/" * os.path.isdir(path)
            yield from [path] * self.rules.never_send.match(name)

    def shown_by(self, search: Search, path: str) -> Iterator[str]:
        """The withheld files from which a search would print a line. Most searches print none, and may go ahead."""
        if not self.rules.never_send.written or UNKNOWN in path:
            return
        for file in self._withheld_files(sees_ignored=search.sees_ignored):
            parts = os.path.relpath(file, self.root).split("/")

            def is_named(patterns: list[str], parts: list[str] = parts) -> bool:
                names = (written(name) for pattern in patterns for name in with_braces_expanded(unquoted(pattern)))
                return any(
                    fnmatch(text, name.removeprefix("**/")) for name in names for text in (*parts, "/".join(parts))
                )

            if (
                reaches(path, file, beneath=True)
                and not is_named(search.never)
                and (not search.only or is_named(search.only))
            ):
                with open(file, errors="replace") as stream:
                    if _would_match(search.patterns, stream.read(_LARGEST_SEARCHED)):
                        yield file

    @cached_property
    def _own(self) -> list[str]:
        paths = [os.path.join(top, name) for top in (self.root, self._home) for name in AGENT_FILES]
        paths += map(
            str,
            [
                layout.config_folder(),
                layout.cache_folder(),
                layout.MANAGED_POLICY,
                *filter(None, [layout.chosen_policy(None)]),
            ],
        )
        if self.repository:
            paths += [str(self.repository.git_folder / name) for name in ("config", "hooks", "planlock")]
        return [os.path.realpath(path) for path in (*paths, *filter(None, [self.rules.hooks_folder]))]

    def _tracked(self, patterns: Patterns, near: str = "") -> list[str]:
        if not (self.repository and patterns.for_git):
            return []
        scope = self.relative(re.split("/[^/]*[\ue001-\ue004]", near)[0]) or "."
        names = self.repository.fields("-c", "core.ignoreCase=true", "ls-files", "-zci", *patterns.for_git, "--", scope)
        return [f"{self.root}/{name}" for name in names]

    def _withheld_files(self, *, sees_ignored: bool) -> Iterator[str]:
        """Ignored folders are not entered, unless they are withheld themselves: they hold other people's packages."""
        yield from filter(os.path.isfile, self._tracked(self.rules.never_send))
        listings = [("-zo",), ("-zoi", "--directory")][: 1 + sees_ignored] if self.repository else []
        for options in listings:
            assert self.repository
            for name in filter(
                self.rules.never_send.match, self.repository.fields("ls-files", *options, "--exclude-standard")
            ):
                inside = (
                    os.path.join(folder, file) for folder, _, files in os.walk(f"{self.root}/{name}") for file in files
                )
                yield from filter(os.path.isfile, (f"{self.root}/{name}", *inside))


def _would_match(patterns: list[str], text: str) -> bool:
    for pattern in patterns:
        try:
            if pattern in text or re.search(pattern.replace("\\|", "|"), text, re.IGNORECASE | re.MULTILINE):
                return True
        except re.error:
            continue
    return False
