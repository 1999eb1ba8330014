"""Tells which files and tests use a module, however they come by it: an import, a package's attribute, `sys.modules`.

A file that uses it while being imported may have copied something from it, so that file is exposed to it, and whatever
uses that file is too.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

from planlock_probes import Probes
from planlock_watch import inside

# What the import system and other tools ask of every module.
_ROUTINE = {"__spec__", "__name__", "__path__", "__file__", "__class__", "__loader__", "__package__"}
_ENOUGH_FILES = 5
_plain = ModuleType.__getattribute__


class Survey:
    """Follows one import of all the tests. Among the exposed, "" stands for something that is no file of ours."""

    def __init__(self, probes: Probes) -> None:
        self.probes = probes
        self.sources: dict[str, set[str]] = defaultdict(set)  # file -> the mutated files that it is exposed to
        self.watched: dict[str, ModuleType] = {}

    def importing(self, path: str) -> None:
        if path in self.probes.use_probes:
            self._expose({path})

    def is_hopeless(self, test_files: list[str]) -> bool:
        """In most libraries nearly every test file is exposed to every module, which shows early."""
        spared = (sum(path not in self.sources[file] for file in test_files) for path in self.probes.use_probes)
        return len(test_files) >= _ENOUGH_FILES and max(spared) * _ENOUGH_FILES < len(test_files)

    def exposed(self, plugins: set[object]) -> dict[str, list[str]]:
        """A plugin, such as a conftest, can hand anything to any test. A module that was replaced is out of sight."""
        loaded = {path: module for module, path in modules_of(self.probes.root, set(self.watched))}
        for path, module in self.watched.items():
            if module in plugins or loaded.get(path) is not module or type(module).__module__ != __name__:
                self.sources[""] |= self.sources[path]
        return {path: [f for f, sources in self.sources.items() if path in sources] for path in self.probes.use_probes}

    def _expose(self, sources: set[str]) -> None:
        """All that is being imported, so that importing the exposed test files is enough to import every one."""
        for path, module in self.probes.importing or [("", None)]:
            self.sources[path] |= sources
            if path and module is not None and path not in self.watched:
                self.watched[path] = module
                _on_use(module, partial(self._expose, self.sources[path]))


def probe_uses(probes: Probes, exposed: dict[str, list[str]]) -> None:
    """From now on, using any of the files that are exposed to a mutated one reaches that one's probe."""
    for module, path in modules_of(probes.root, {file for files in exposed.values() for file in files}):
        _on_use(
            module, partial(probes.hit, [probes.use_probes[source] for source in exposed if path in exposed[source]])
        )


def modules_of(root: str, files: set[str]) -> list[tuple[ModuleType, str]]:
    modules = {id(module): module for module in list(sys.modules.values()) if issubclass(type(module), ModuleType)}
    found = ((module, inside(root, _plain(module, "__dict__").get("__file__"))) for module in modules.values())
    return [(module, path) for module, path in found if path and path in files]


def _on_use(module: ModuleType, report: Callable[[], None]) -> None:
    class Watched(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            if name not in _ROUTINE:
                report()
            return _plain(self, name)

    if type(module) is ModuleType:
        module.__class__ = Watched
