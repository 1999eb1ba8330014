"""Stands in for names that do not exist yet, so that a check fails on what it asserts and not on an import."""

from __future__ import annotations

import builtins
import os
import sys
from importlib.util import resolve_name
from types import ModuleType
from typing import Any

from planlock_watch import inside


def _another(owner: Any, name: str) -> Any:
    if name.startswith("_") or name == "pytestmark":
        raise AttributeError(name)
    return (owner if isinstance(owner, type) else type(owner))()


class _StubType(type):
    __getattr__ = _another


class _Stub(Exception, metaclass=_StubType):
    """Can be called, subclassed, raised and built in a fixture, but its results satisfy no assertion."""

    __getattr__ = _another
    __hash__ = object.__hash__

    def __init__(self, *arguments: Any, **options: Any) -> None:
        pass

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self

    __enter__ = __getitem__ = __call__

    def __exit__(self, *exception: Any) -> None:
        pass

    def __eq__(self, other: object) -> bool:
        return False

    __ne__ = __eq__

    def __bool__(self) -> bool:
        raise AssertionError(f"{self!r} has no value")

    def __iter__(self) -> Any:
        raise AssertionError(f"{self!r} has no items")

    def __repr__(self) -> str:
        return f"<stub of {type(self).__name__}>"


class _StubModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return _StubType(name, (_Stub,), {})


def is_stub(value: object) -> bool:
    return isinstance(value, (_Stub, _StubType))


class Stubs:
    def __init__(self, root: str, check_files: list[str], names: list[str]) -> None:
        self.root = root
        self.check_files = {os.path.join(root, file) for file in check_files}
        self.names = names
        self.made: list[str] = []
        self.real_import = builtins.__import__
        if names:
            builtins.__import__ = self._import

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if not globals or globals.get("__file__") not in self.check_files:
            return self.real_import(name, globals, locals, fromlist, level)
        absolute = resolve_name("." * level + name, globals.get("__package__"))
        while True:
            try:
                module = self.real_import(name, globals, locals, fromlist, level)
                break
            except ModuleNotFoundError as error:
                if (
                    not error.name
                    or not f"{absolute}.".startswith(f"{error.name}.")
                    or not self._add_module(error.name)
                ):
                    raise
        for member in fromlist or ():
            if member != "*" and self._is_new(f"{absolute}.{member}"):
                self._add_member(f"{absolute}.{member}")
        for declared in self.names:  # these may be reached as attributes, with no import of their own
            self._add_member(declared)
        return module

    def _is_new(self, dotted: str) -> bool:
        return any(name == "*" or f"{name}.".startswith(f"{dotted}.") for name in self.names)

    def _add_module(self, name: str) -> bool:
        parent, _, last = name.rpartition(".")
        if not self._is_new(name) or name in sys.modules or (parent and not self._is_ours(sys.modules[parent])):
            return False
        sys.modules[name] = module = _StubModule(name)
        module.__path__ = []
        if parent:
            setattr(sys.modules[parent], last, module)
        self.made.append(name)
        return True

    def _add_member(self, dotted: str) -> None:
        parts = dotted.split(".")
        known = [end for end in range(1, len(parts) + 1) if ".".join(parts[:end]) in sys.modules]
        if not known or not self._is_ours(owner := sys.modules[".".join(parts[: known[-1]])]):
            return
        for part in parts[known[-1] :]:
            if not hasattr(owner, part):
                setattr(owner, part, _StubType(part, (_Stub,), {}))
                self.made.append(dotted)
            owner = getattr(owner, part)

    def _is_ours(self, module: ModuleType) -> bool:
        places = [vars(module).get("__file__"), *vars(module).get("__path__", ())]
        return isinstance(module, _StubModule) or any(inside(self.root, place) for place in places)
