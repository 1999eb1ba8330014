"""Sees what a test or an import leaves behind, in the process and on disk, for later tests to find.

A mutant can fail a test that never meets it only through such state: a cache, a registry, a shared fixture. If it
leaves the same state as the real code at every step, those tests need not run.
"""

from __future__ import annotations

import gc
import inspect
import os
import pickle
import random
import re
import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha1
from operator import is_
from types import CodeType, FrameType, FunctionType, ModuleType, TracebackType
from typing import Any

from planlock_room import Room
from planlock_watch import inside

_VALUES = {str, bytes, int, float, complex, bool, type(None)}
_RUNNERS = {
    "pytest",
    "_pytest",
    "pluggy",
    "importlib",
    "_frozen_importlib_external",
    "_frozen_importlib",
    "typing",
    "_abc",
}
_RUNNERS |= {name[:-3] for name in os.listdir(os.path.dirname(__file__)) if name.endswith(".py")}
_PYTESTS_DATA = ("Mark", "MarkDecorator", "ParameterSet", "FixtureFunctionDefinition", "FixtureFunctionMarker")
_HOLDERS = (dict, list, tuple, set, frozenset, type, FunctionType)
_HIDING = ("sqlite3", "_io", "random", "itertools", "array")  # known to the collector, which still misses their content
_FIXED = ("re", "_thread")
_CHUNK = 128
_YIELDS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
# What is set for the whole process, and kept where the collector cannot see: module -> the functions that tell.
_SETTINGS = {
    "sys": ("getrecursionlimit", "getswitchinterval", "get_int_max_str_digits"),
    "gc": ("isenabled", "get_threshold"),
    "os": ("getcwd",),
    "locale": ("localeconv",),
    "socket": ("getdefaulttimeout",),
    "csv": ("field_size_limit", "list_dialects"),
    "decimal": ("getcontext",),
}
_DECIMAL_FLAGS = re.compile(r"flags=\[.*?\]")  # they record what has happened, and decide nothing
_namespace = vars(ModuleType)["__dict__"].__get__  # a plain attribute would count as a use of the module


class Trail:
    """A digest of all that can be reached from some modules, and then of each change to it."""

    ignored = _RUNNERS  # packages whose objects are not entered, unless the project is that package

    def __init__(self, root: str, left_out: Iterable[ModuleType] = ()) -> None:
        """Those `left_out` still count where the others hold something of theirs."""
        self.root = root
        self.numbers: dict[int, int] = {}
        self.objects: list[Any] = []  # all that was met, held so that ids stay unique
        self.watched: list[Any] = []
        self.sealed: list[Any] = []  # such as arrays, whose content the collector cannot see
        self.modules: dict[str, Any] = {}
        self.spaces: list[dict[str, Any]] = []
        self.left_out = set(map(id, left_out))
        self.foreign = {id(random.random.__self__)}  # type: ignore[attr-defined]  # every fork seeds it anew
        self.seen: list[list[Any]] = []
        self.digest = sha1()
        self._take_in_modules()

    def begin(self) -> None:
        self._forget_warnings()
        self.seen = [gc.get_referents(*chunk) for chunk in self._chunks()]

    def add_changes(self) -> None:
        self._forget_warnings()
        self._take_in_modules()
        for number, (chunk, before) in enumerate(zip(self._chunks(), list(self.seen), strict=False)):
            now = gc.get_referents(*chunk)
            if len(now) != len(before) or not all(map(is_, now, before)):
                self.seen[number] = now
                self._describe([part for holder in chunk for part in self._parts(holder)])
        self.seen += [gc.get_referents(*chunk) for chunk in self._chunks()[len(self.seen) :]]
        for thing in self.sealed:
            with suppress(Exception):
                self.digest.update(thing.serialize() if hasattr(thing, "iterdump") else pickle.dumps(thing))

    def follow(self, thing: object) -> None:
        self._describe([thing])

    def _covers(self, space: dict[str, Any]) -> bool:
        raise NotImplementedError

    def _is_the_projects(self, space: dict[str, Any]) -> bool:
        return inside(self.root, space.get("__file__")) is not None

    def _chunks(self) -> list[list[Any]]:
        return [self.watched[start : start + _CHUNK] for start in range(0, len(self.watched), _CHUNK)]

    def _take_in_modules(self) -> None:
        if len(sys.modules) == len(self.modules):
            return
        new = [module for name, module in list(sys.modules.items()) if name not in self.modules]
        self.modules = dict(sys.modules)
        spaces = [_namespace(m) for m in new if issubclass(type(m), ModuleType) and id(m) not in self.left_out]
        self.foreign.update(id(s) for s in spaces if not self._covers(s) and not self._is_the_projects(s))
        self.spaces += (covered := [space for space in spaces if self._covers(space)])
        self._forget_warnings()
        self._describe(covered)

    def _forget_warnings(self) -> None:
        """A module's record of the warnings that it has been shown. pytest voids it before every test."""
        for space in self.spaces:
            space.pop("__warningregistry__", None)

    def _describe(self, pending: list[Any]) -> None:
        words = []
        while pending:
            thing = pending.pop()
            if (kind := type(thing)) in _VALUES:
                words.append(hex(thing) if kind is int else ascii(thing))
            elif id(thing) in self.numbers:
                words.append(f"#{self.numbers[id(thing)]}")
            elif kind is CodeType:
                words.append(f"{thing.co_name} {thing.co_flags & _YIELDS}")  # or the mutant itself would be a change
            else:
                self.numbers[id(thing)] = len(self.objects)
                self.objects.append(thing)
                words.append(kind.__name__)
                pending += self._enter(thing, kind)
        self.digest.update("\0".join(words).encode())

    def _enter(self, thing: Any, kind: type) -> list[Any]:
        home = str(kind.__module__)
        if issubclass(kind, ModuleType):
            return [_namespace(thing).get("__name__")]
        if issubclass(kind, type) and not self._is_covered_class(thing):
            return [thing.__qualname__]
        if id(thing) in self.foreign or kind in (FrameType, TracebackType):
            return []
        is_ignored = home.partition(".")[0] in self.ignored and not self._is_the_projects(_home_of(kind))
        if is_ignored and kind.__name__ not in _PYTESTS_DATA:
            return []
        if kind is not tuple and kind is not frozenset:
            self.watched.append(thing)
        if not issubclass(kind, _HOLDERS) and (not gc.is_tracked(thing) or home in _HIDING) and home not in _FIXED:
            self.sealed.append(thing)
        return [*self._parts(thing), *self._unseen_parts(thing, kind)]

    def _parts(self, thing: Any) -> list[Any]:
        parts = gc.get_referents(thing)
        if type(thing) in (set, frozenset) and not _VALUES.issuperset(map(type, parts)):
            parts.sort(key=self._rank)  # their own order goes by address
        return [*parts, *(dict.keys(thing) if issubclass(type(thing), dict) else ())]

    def _rank(self, member: Any) -> tuple[int, str]:
        member = weakref.ref.__call__(member) if issubclass(type(member), weakref.ref) else member
        kind = type(member)
        name = member.__qualname__ if kind is FunctionType or issubclass(kind, type) else kind.__name__
        return self.numbers.get(id(member), -1), ascii(member) if kind in _VALUES else name

    def _unseen_parts(self, thing: Any, kind: type) -> list[Any]:
        """Those that the collector does not list."""
        if kind is FunctionType and thing.__name__ in ("<lambda>", "<genexpr>"):  # it has no probe of its own
            return [thing.__code__.co_code, thing.__code__.co_consts]
        if issubclass(kind, weakref.ref):
            return [weakref.ref.__call__(thing)]
        if issubclass(kind, type) and self._is_the_projects(_home_of(thing)):
            return list(type.__subclasses__(thing))
        return [thing.flags] if kind is re.Pattern else []

    def _is_covered_class(self, kind: type) -> bool:
        return self._covers(home := _home_of(kind)) or self._is_the_projects(home)


class StateWatch(Trail):
    """The project's own modules, with the environment, the settings of the process and the files."""

    ignored = _RUNNERS | {"logging"}

    def __init__(self, root: str, files: Room, left_out: Iterable[ModuleType] = ()) -> None:
        super().__init__(root, left_out)
        self.files = files
        self.follow(sys.path)

    def step(self, wrote: bool) -> None:
        self.add_changes()
        environment = [item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST"]
        self.digest.update(ascii([environment, _settings()]).encode())
        self.digest.update(b"".join(self.files.differences() if wrote else ()))

    def _covers(self, space: dict[str, Any]) -> bool:
        return self._is_the_projects(space)


class Surroundings(Trail):
    """The standard library and installed packages, which an import may patch or register with."""

    # Besides the runner: what differs in every process, and caches that change no answer.
    _PASSED_OVER = _RUNNERS | {"__main__", "threading", "linecache", "re"}

    def _covers(self, space: dict[str, Any]) -> bool:
        package = str(space.get("__name__")).partition(".")[0]
        return bool(space) and package not in self._PASSED_OVER and not self._is_the_projects(space)

    def _enter(self, thing: Any, kind: type) -> list[Any]:
        """Most of a library is plain functions and descriptors, which hold no state."""
        if kind is FunctionType and not thing.__closure__ and not self._is_the_projects(thing.__globals__):
            return [thing.__qualname__]
        return (
            []
            if kind.__name__.endswith("descriptor") and kind.__module__ == "builtins"
            else super()._enter(thing, kind)
        )


def _home_of(kind: type) -> dict[str, Any]:
    module = sys.modules.get(str(vars(kind).get("__module__")))
    return _namespace(module) if issubclass(type(module), ModuleType) else {}


def _settings() -> list[str]:
    values = []
    for module, names in _SETTINGS.items():
        for name in names:
            with suppress(Exception):  # not loaded, or mocked
                values.append(_DECIMAL_FLAGS.sub("", repr(getattr(sys.modules[module], name)())))
    return values
