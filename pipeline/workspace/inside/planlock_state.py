"""Sees what a test leaves behind, in the process and on disk, for later tests to find.

A mutant can fail a test that never runs its line only through such state: a cache, a registry, a shared fixture. If it
leaves the same state as the real code at every step, those tests need not run.
"""

from __future__ import annotations

import gc
import os
import pickle
import random
import sys
from contextlib import suppress
from hashlib import sha1
from operator import is_
from types import CodeType, FrameType, FunctionType, ModuleType, TracebackType
from typing import Any

from planlock_room import Room
from planlock_watch import inside

_VALUES = {str, bytes, int, float, complex, bool, type(None)}
_NOT_THE_PROJECTS = ("_pytest", "pluggy", "logging", "importlib", "_frozen_importlib", "planlock_", "typing", "_abc")
_HOLDERS = (dict, list, tuple, set, frozenset, type, FunctionType)
_HIDING = ("sqlite3", "_io", "random", "itertools", "array")  # known to the collector, which still misses their content
_FIXED = ("re", "_thread")
_CHUNK = 128


class StateWatch:
    def __init__(self, root: str, files: Room) -> None:
        self.root = root
        self.files = files
        self.numbers: dict[int, int] = {}
        self.objects: list[Any] = []  # all that was met, held so that ids stay unique
        self.watched: list[Any] = []
        self.sealed: list[Any] = []  # such as arrays, whose content the collector cannot see
        self.modules: dict[str, Any] = {}
        self.foreign = {id(random.random.__self__)}  # type: ignore[attr-defined]  # every fork seeds it anew
        self.seen: list[list[Any]] = []
        self.trail = sha1()
        self._take_in_modules()
        self.follow(sys.path)

    def begin(self) -> None:
        self.seen = [gc.get_referents(*chunk) for chunk in self._chunks()]

    def step(self, wrote: bool) -> None:
        """Add to the trail whatever has changed since the last step."""
        self._take_in_modules()
        for number, (chunk, before) in enumerate(zip(self._chunks(), list(self.seen), strict=False)):
            now = gc.get_referents(*chunk)
            if len(now) != len(before) or not all(map(is_, now, before)):
                self.seen[number] = now
                self._describe([part for holder in chunk for part in self._parts(holder)])
        self.seen += [gc.get_referents(*chunk) for chunk in self._chunks()[len(self.seen) :]]
        environment = [item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST"]
        self.trail.update(ascii(environment).encode())
        for thing in self.sealed:
            with suppress(Exception):
                self.trail.update(thing.serialize() if hasattr(thing, "iterdump") else pickle.dumps(thing))
        self.trail.update(b"".join(self.files.differences() if wrote else ()))
        with suppress(OSError):
            self.trail.update(os.getcwdb())

    def follow(self, thing: object) -> None:
        self._describe([thing])

    def _chunks(self) -> list[list[Any]]:
        return [self.watched[start : start + _CHUNK] for start in range(0, len(self.watched), _CHUNK)]

    def _take_in_modules(self) -> None:
        if len(sys.modules) == len(self.modules):
            return
        new = [module for name, module in list(sys.modules.items()) if name not in self.modules]
        self.modules = dict(sys.modules)
        spaces = [vars(module) for module in new if isinstance(module, ModuleType)]
        self.foreign.update(id(space) for space in spaces if not inside(self.root, space.get("__file__")))
        self._describe([space for space in spaces if id(space) not in self.foreign])

    def _describe(self, pending: list[Any]) -> None:
        words = []
        while pending:
            thing = pending.pop()
            if (kind := type(thing)) in _VALUES:
                words.append(hex(thing) if kind is int else ascii(thing))
            elif id(thing) in self.numbers:
                words.append(f"#{self.numbers[id(thing)]}")
            elif kind is CodeType:
                words.append(thing.co_name)  # by name, or the mutant itself would count as a change
            else:
                self.numbers[id(thing)] = len(self.objects)
                self.objects.append(thing)
                words.append(kind.__name__)
                pending += self._enter(thing, kind)
        self.trail.update("\0".join(words).encode())

    def _enter(self, thing: Any, kind: type) -> list[Any]:
        home = str(kind.__module__)
        if issubclass(kind, type) and not self._is_ours(thing):
            return [thing.__qualname__]
        if id(thing) in self.foreign or kind in (FrameType, TracebackType) or home.startswith(_NOT_THE_PROJECTS):
            return []
        if issubclass(kind, ModuleType):
            return [vars(thing).get("__name__")]
        if kind is not tuple and kind is not frozenset:
            self.watched.append(thing)
        if not issubclass(kind, _HOLDERS) and (not gc.is_tracked(thing) or home in _HIDING) and home not in _FIXED:
            self.sealed.append(thing)
        is_lambda = kind is FunctionType and thing.__name__ == "<lambda>"  # it has no probe of its own
        return [*self._parts(thing), *([thing.__code__.co_code, thing.__code__.co_consts] if is_lambda else ())]

    def _parts(self, thing: Any) -> list[Any]:
        return [*gc.get_referents(thing), *(dict.keys(thing) if issubclass(type(thing), dict) else ())]

    def _is_ours(self, kind: type) -> bool:
        module = sys.modules.get(str(vars(kind).get("__module__")))
        return isinstance(module, ModuleType) and inside(self.root, vars(module).get("__file__")) is not None
