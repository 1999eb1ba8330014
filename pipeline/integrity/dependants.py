"""Finds the unchanged test files that a changed helper, fixture or constant reaches."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from pipeline.core.layout import is_test_side
from pipeline.integrity.definitions import WORD, words_of
from pipeline.integrity.languages import language_of
from pipeline.integrity.lookup import TEST_GLOBS, files_with
from pipeline.integrity.program import Module
from pipeline.integrity.suites.base import Fingerprints
from pipeline.workspace.trees import Tree

_UNNAMED = ("conftest.py", "__init__.py", "mod.rs")  # these reach other files without being named by them


class Dependants:
    def __init__(self, tree: Tree, changed: Iterable[str]) -> None:
        self._tree = tree
        self._seen: set[str] = set()
        self._stems: Counter[str] = Counter()
        self._folders: Counter[str] = Counter()
        self._unnamed: set[str] = set()
        self._wanted: dict[tuple[str, ...], set[str]] = defaultdict(set)  # globs -> words
        self._add(changed)

    def _add(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._seen.add(path)
            self._stems[_stem(path)] += 1
            self._folders[path.rpartition("/")[0]] += 1
            self._unnamed.update([path] if path.endswith(_UNNAMED) else [])

    def may_reach(self, path: str, sources: Iterable[bytes | None]) -> bool:
        """Whether another affected file can matter to this one. If not, its imports need not be followed."""
        if len(self._seen) == 1:
            return False
        same_package = path.endswith((".go", ".java")) and self._folders[path.rpartition("/")[0]] > 1
        if same_package or len(self._unnamed) > (path in self._unnamed):
            return True
        words = {word for source in sources for word in words_of(source or b"")}
        return any(self._stems[word] > (word == _stem(path)) for word in words)

    def note(self, before: Module | None, after: Module | None, prints: tuple[Fingerprints, Fingerprints]) -> None:
        """Remember what other files must mention to be affected by this one."""
        module = before or after
        if module is None or not module.suite.is_shared(module):
            return
        old, new = _offered(before, prints[0]), _offered(after, prints[1])
        if module.path.endswith("conftest.py"):  # a new fixture may shadow another
            words = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
            words = {"assert", "raises", "def"} if "" in words else words
        else:
            words = {
                _stem(module.path) if name in ("", "default") else name for name in old if old[name] != new.get(name)
            }
        folder = module.suite.audience(module.path)
        hints = ("*",) if is_test_side(f"{folder}any.py") else TEST_GLOBS
        globs = tuple(f"{folder}{hint}.{ending}" for ending in module.language.extensions.split() for hint in hints)
        self._wanted[globs] |= words

    def search(self) -> list[str]:
        """The files, not met before, that mention anything noted since the last search."""
        users = (user for globs, words in self._wanted.items() for user in files_with(self._tree, words, globs))
        found = [p for p in dict.fromkeys(users) if p not in self._seen and is_test_side(p) and language_of(p)]
        self._wanted.clear()
        self._add(found)
        return found


def _stem(path: str) -> str:
    """The last word of the name that a file is imported by."""
    return ["", *WORD.findall(re.sub(r"(/(index|__init__|mod))?\.\w+$", "", path))][-1]


def _offered(module: Module | None, prints: Fingerprints) -> dict[str, int]:
    """A fingerprint for each name that other files can use; under "" for what applies without being named."""
    if module is None:
        return {"": 0}
    marks = {name: prints.of_values(values) for name, values in module.suite.offered(module).items() if values}
    effects = (module.state.skips, tuple(step for step in module.state.setup if step.kind == "patch"))
    applies = module.path.endswith("conftest.py") and ("" in marks or any(effects))
    return marks | {"": hash((marks.get(""), effects)) if applies else 0}
