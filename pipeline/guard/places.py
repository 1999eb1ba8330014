"""Where a word leads, and what is guarded there."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from pipeline.core import layout
from pipeline.guard.rules import AGENT_FILES, Patterns, Rules
from pipeline.guard.shell.words import (
    ANY_DEPTH,
    UNKNOWN,
    glob_of,
    has_wildcard,
    reaches,
    written,
)
from pipeline.workspace.git import Repository

_MOST_MATCHES = 2000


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
    paths = [os.path.join(os.path.realpath(parent), name)]
    if has_wildcard(parent):
        from glob import iglob

        found = (os.path.join(os.path.realpath(one), name) for one in islice(iglob(glob_of(parent)), _MOST_MATCHES))
        paths = [path for path in found if has_wildcard(name) or os.path.lexists(path)] or paths
    return [os.path.normpath(path) + deep + rest for path in paths]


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
        temporaries = map(os.path.realpath, filter(None, (os.environ.get("TMPDIR"), "/tmp", "/var/tmp")))
        return any(self._is_scratch(path, temporary) for temporary in temporaries if within(path, temporary))

    def _is_scratch(self, path: str, temporary: str) -> bool:
        name = os.path.relpath(path, temporary).split("/")[0]
        holds_ours = any(reaches(f"{temporary}/{name}", ours, beneath=True) for ours in (self.root, self._home))
        return bool(written(name).strip("*?.")) and not holds_ours

    def relative(self, path: str) -> str | None:
        return os.path.relpath(path, self.root) if within(path, self.root) else None

    def guarded(self, path: str, *, beneath: bool) -> Iterator[tuple[str, str]]:
        """Each guarded file that a path names, with why it is: "locked", "protected" or "own"."""
        yield from ((own, "own") for own in self._own if within(path.casefold(), own.casefold()))
        if not has_wildcard(path) and (name := self.relative(path)):
            yield from ((path, "locked") for locked in self.rules.locked if locked.casefold() == name.casefold())
            yield from [(path, "protected")] * self.rules.protected.match(name)
        if has_wildcard(path) or (beneath and os.path.isdir(path)):
            files = [(f"{self.root}/{name}", "locked") for name in self.rules.locked]
            files += [(file, "protected") for file in self.tracked(self.rules.protected, path)]
            files += [(own, "own") for own in self._own]
            yield from (pair for pair in files if reaches(path, pair[0], beneath=beneath) and os.path.lexists(pair[0]))

    @cached_property
    def _own(self) -> list[str]:
        paths = [os.path.join(top, name) for top in (self.root, self._home) for name in AGENT_FILES]
        ours = (layout.config_folder(), layout.cache_folder(), layout.MANAGED_POLICY, layout.chosen_policy(None))
        paths += [str(path) for path in ours if path]
        if self.repository:
            paths += [str(self.repository.git_folder / name) for name in ("config", "hooks", "planlock")]
        return [os.path.realpath(path) for path in (*paths, *filter(None, [self.rules.hooks_folder]))]

    def tracked(self, patterns: Patterns, near: str = "") -> list[str]:
        if not (self.repository and patterns.for_git):
            return []
        scope = self.relative(re.split("/[^/]*[\ue001-\ue004]", near)[0]) or "."
        names = self.repository.fields("-c", "core.ignoreCase=true", "ls-files", "-zci", *patterns.for_git, "--", scope)
        return [f"{self.root}/{name}" for name in names]
