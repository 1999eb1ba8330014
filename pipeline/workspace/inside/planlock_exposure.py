"""Tells which files and tests use a module, however they come by it: an import, a package's attribute, `sys.modules`.

A file that uses it while being imported may have copied something from it, so that file is exposed to it, and whatever
uses that file is too. Each group of modules that is followed has its own probe, and goes by that probe's number.
"""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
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
    """Follows one import of all the tests."""

    def __init__(self, probes: Probes, groups: dict[str, list[str]]) -> None:
        self.probes, self.groups = probes, groups
        self.exposures: dict[str, set[str]] = defaultdict(set)  # file -> groups; "" is anything that is no file of ours
        self.watched: dict[str, ModuleType] = {}

    def note_import(self) -> None:
        for depth, (path, _) in enumerate(self.probes.importing, 1):
            if groups := {group for group, files in self.groups.items() if path in files}:
                self._expose(groups, depth)

    def is_hopeless(self, test_files: list[str]) -> bool:
        """In most libraries nearly every test file is exposed to every module, which shows early."""
        spared = (sum(group not in self.exposures[file] for file in test_files) for group in self.groups)
        return len(test_files) >= _ENOUGH_FILES and max(spared) * _ENOUGH_FILES < len(test_files)

    def exposed(self, plugins: set[object]) -> dict[str, list[str]]:
        """For each group that could be followed. A plugin, such as a conftest, can hand anything to any test."""
        lost = set(self.exposures[""])
        loaded = {path: module for module, path in modules_of(self.probes.root, self.watched)}
        for path, module in self.watched.items():
            if module in plugins or loaded.get(path) is not module or type(module).__module__ != __name__:
                lost |= self.exposures[path]
        found = {group: [file for file, its in self.exposures.items() if group in its] for group in self.groups}
        return {group: found[group] for group in self.groups.keys() - lost if {*self.groups[group]} <= {*found[group]}}

    def _expose(self, groups: set[str], depth: int | None = None) -> None:
        """All that is being imported, so that importing the exposed test files is enough to import every one."""
        for path, module in self.probes.importing[:depth] or [("", None)]:
            self.exposures[path] |= groups
            if path and module is not None and path not in self.watched:
                self.watched[path] = module
                _on_use(module, partial(self._expose, self.exposures[path]))


def probe_uses(probes: Probes, exposed: dict[str, list[str]]) -> list[ModuleType]:
    """From now on, using a file that is exposed to a group reaches the group's probe. Returns those files' modules."""
    modules = modules_of(probes.root, (file for files in exposed.values() for file in files))
    for module, path in modules:
        _on_use(module, partial(probes.hit, [int(group) for group, files in exposed.items() if path in files]))
    return [module for module, _ in modules]


def modules_of(root: str, files: Iterable[str]) -> list[tuple[ModuleType, str]]:
    if not (wanted := set(files)):
        return []
    modules = (module for module in list(sys.modules.values()) if issubclass(type(module), ModuleType))
    found = ((module, inside(root, _plain(module, "__dict__").get("__file__"))) for module in modules)
    return [(module, path) for module, path in found if path and path in wanted]


def _on_use(module: ModuleType, report: Callable[[], None]) -> None:
    class Watched(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            if name not in _ROUTINE:
                report()
            return _plain(self, name)

    if type(module) is ModuleType:
        module.__class__ = Watched
