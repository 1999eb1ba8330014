"""Watches a test process: which files it uses, which lines run, and whether anything replaces part of pytest."""

from __future__ import annotations

import os
import sys
import threading
import unittest.case
from types import FrameType, FunctionType
from typing import Any

_RUNNER = ("pytest", "_pytest", "pluggy", "planlock_launch", "planlock_watch", "__main__")
# Checked at every report, since a patch here could be undone before the session ends.
_ESSENTIAL = ("pytest", "_pytest.runner", "_pytest.reports", "_pytest.unittest", unittest.case.__name__)
_ESSENTIAL_CLASSES = ("CallInfo", "TestReport", "BaseReport", "Function", "TestCaseFunction", "TestCase", "_Outcome")
_CALLABLE = (FunctionType, type, classmethod, staticmethod, property)


def inside(root: str, path: object) -> str | None:
    return path[len(root) + 1 :] if isinstance(path, str) and path.startswith(root + os.sep) else None


def _code(value: object) -> Any:
    for wrapper in ("__func__", "fget"):
        value = getattr(value, wrapper, value) if isinstance(value, _CALLABLE) else value
    return value.__code__ if isinstance(value, FunctionType) else None


class RunnerWatch:
    """Installed plugins do patch pytest, so a replacement is noted with its origin and judged outside."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.plugins: Any = None
        self.everything: list[tuple[str, Any, str, object, object]] = []
        self.essentials: list[tuple[str, Any, str, object, object]] = []
        self.classes: list[tuple[str, type, set[str]]] = []
        self.patched: dict[str, str] = {}
        self.plugin_files: set[str] = set()

    def start(self, plugins: Any) -> None:
        self.plugins = plugins
        for name, module in list(sys.modules.items()):
            if name.split(".")[0] in _RUNNER or name in _ESSENTIAL:
                self._remember(name, module, name in _ESSENTIAL)
                for title, member in list(vars(module).items()):
                    if isinstance(member, type) and member.__module__ == name:
                        self._remember(f"{name}.{title}", member, title in _ESSENTIAL_CLASSES)
                        self.classes.append((f"{name}.{title}", member, set(vars(member))))

    def _remember(self, label: str, owner: object, essential: bool) -> None:
        members = vars(owner)
        rows = [(f"{label}.{n}", members, n, v, _code(v)) for n, v in members.items() if isinstance(v, _CALLABLE)]
        self.everything += rows
        self.essentials += rows if essential else []

    def check_essentials(self) -> None:
        self._check(self.essentials)

    def check_all(self) -> None:
        self._check(self.everything)
        for label, owner, known in self.classes:  # a new member can hide an inherited one
            for name in vars(owner).keys() - known:
                hides = any(name in vars(parent) for parent in owner.__mro__[1:]) and not name.startswith("_")
                if (hides or _code(vars(owner)[name])) and (origin := self._origin(vars(owner)[name])):
                    self.patched[f"{label}.{name}"] = origin
        for hook in vars(self.plugins.hook).values() if self.plugins else ():
            for implementation in hook.get_hookimpls():
                if (origin := self._origin(implementation.function)) == "?":
                    self.patched[hook.name] = origin
                self.plugin_files.add(origin or "")
        for plugin in self.plugins.get_plugins() if self.plugins else ():
            self.plugin_files.add(inside(self.root, getattr(plugin, "__file__", None)) or "")

    def _check(self, rows: list[tuple[str, Any, str, object, object]]) -> None:
        for label, members, name, original, code in rows:
            now = members.get(name)
            if now is original and (code is None or getattr(now, "__code__", code) is code):
                continue
            if origin := self._origin(now):
                self.patched[label] = origin

    def _origin(self, value: object) -> str | None:
        """The project file that defines a value; None if an installed package does; "?" if nothing can be told."""
        if isinstance(value, type):
            file = getattr(sys.modules.get(value.__module__), "__file__", "")
        else:
            file = getattr(_code(getattr(value, "__func__", value)), "co_filename", "")
        if own := inside(self.root, file):
            return own
        return None if "-packages" + os.sep in file or file.startswith(os.path.dirname(__file__)) else "?"

    def facts(self) -> dict[str, Any]:
        return {"patched": self.patched, "plugins": sorted(self.plugin_files - {"", "?"})}


class FileWatch:
    def __init__(self, root: str) -> None:
        self.root = root
        self.opened: dict[str, set[str]] = {}
        self.written: set[str] = set()
        sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.rename":
            self.written.update(filter(None, map(self._own, arguments[:2])))
        if event != "open" or not (path := self._own(arguments[0])) or "__pycache__" in path:
            return
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self.written.add(path)
        elif not path.endswith(".py"):
            self.opened.setdefault(path, set()).add(self._reader() or "")

    def _reader(self) -> str | None:
        """The project file that is opening something itself, and not through a framework or an import."""
        frame: FrameType | None = sys._getframe()
        while frame and not (own := inside(self.root, file := frame.f_code.co_filename)):
            if "importlib._bootstrap" in file or ("-packages" + os.sep in file and file != __file__):
                return None
            frame = frame.f_back
        return own if frame else None

    def _own(self, path: object) -> str | None:
        try:
            return inside(self.root, os.path.abspath(os.fsdecode(path))) if isinstance(path, (str, bytes)) else None
        except OSError:  # a test deleted the working directory
            return None

    def facts(self) -> dict[str, Any]:
        modules = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
        return {
            "imported": sorted({path for file in modules if (path := inside(self.root, file))}),
            "opened": {path: sorted(readers) for path, readers in self.opened.items()},
            "written": sorted(self.written),
        }


class LineTrace:
    """The lines that tests run in the project's functions."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.lines: dict[str, set[int]] = {}

    def begin(self) -> None:
        sys.settrace(self._trace)
        threading.settrace(self._trace)

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        if (path := inside(self.root, frame.f_code.co_filename)) is None or frame.f_code.co_name == "<module>":
            return None
        if event == "line":
            self.lines.setdefault(path, set()).add(frame.f_lineno)
        return self._trace

    def facts(self) -> dict[str, list[int]]:
        sys.settrace(None)
        return {path: sorted(lines) for path, lines in list(self.lines.items())}
