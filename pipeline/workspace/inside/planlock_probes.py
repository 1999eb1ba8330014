"""Tells which tests reach the lines to be mutated, at no cost to any other code.

A file is given probes as it is imported. They write to shared memory, so a forked process's count too. Anything else
that reads the file, such as a subprocess, shows in its access time.
"""

from __future__ import annotations

import ast
import builtins
import mmap
import os
import re
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import cache_from_source
from typing import Any

from planlock_watch import inside

_HITS = "__planlock_hits__"
_HIT = re.compile(b"\1")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Probes:
    def __init__(self, root: str, wanted: dict[str, list[int]], spare: int) -> None:
        """`spare` probes follow the named ones, for the caller to give out."""
        self.root = root
        self.names: list[list[Any]] = []  # by number: [path, kind, where]; see `_new`
        self.originals: dict[str, bytes] = {}
        self.trees: dict[str, ast.Module] = {}
        self.read_probes: dict[str, int] = {}
        self.importing: list[tuple[str, Any]] = []  # (path, module), outermost first; "" is not the project's
        self.at_import: dict[int, set[str]] = {}  # probe -> the files whose import reached it; "" is none
        self.at_collection: dict[int, set[str]] = {}  # probe -> the test files that were being collected then
        for path, lines in wanted.items():
            file = os.path.join(root, path)
            with open(file, "rb") as source:
                self.originals[file] = source.read()
            self.trees[file] = tree = ast.parse(self.originals[file], file)
            self._add_probes(tree, path, set(lines), everywhere=True)
            self.read_probes[file] = self._new(path, "read", 0)
            for group in ("module", "callers"):
                self._new(path, "use", group)
            os.makedirs(cache_from_source(file), exist_ok=True)  # a folder in its place: no bytecode is ever cached
        self.file_names = {os.path.basename(file) for file in self.originals}
        self.hits = mmap.mmap(-1, len(self.names) + spare)
        self.blank = bytes(len(self.hits))
        self.sees_reads = all(map(self._shows_reads, self.originals))

    def install(self) -> None:
        setattr(builtins, _HITS, self.hits)
        plain = SourceFileLoader.source_to_code

        def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
            if self.originals.get(file := self._ours(path)) != data:
                return plain(loader, data, path, *more, **options)
            _forget_read(file)
            return compile(self.trees[file], path, "exec", dont_inherit=True)

        SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment]

    def hit(self, probes: list[int]) -> None:
        for probe in probes:
            self.hits[probe] = 1

    def take(self) -> list[int]:
        """The probes that were reached since the last call."""
        for file, probe in self.read_probes.items():
            if _was_read(file):
                self.hits[probe] = 1
                _forget_read(file)
        if (reached := self.hits[:]) == self.blank:
            return []
        self.hits[:] = self.blank
        return [hit.start() for hit in _HIT.finditer(reached)]

    def watch_imports(self, before_each: Callable[[bool], None]) -> None:
        """`before_each` is told whether the file is one of ours."""
        plain = SourceFileLoader.exec_module

        def exec_module(loader: Any, module: Any) -> None:
            self._credit_import()
            self.importing.append((inside(self.root, loader.path) or "", module))
            try:
                before_each(bool(self._ours(loader.path)))
                plain(loader, module)
            finally:
                self._credit_import()
                self.importing.pop()

        SourceFileLoader.exec_module = exec_module  # type: ignore[assignment]

    def collecting(self, path: str | None) -> None:
        """What runs from now on, outside any import, is this test file's doing."""
        self._credit_import()
        self.importing[:] = [] if path is None else [(path, None)]

    def are_untouched(self) -> bool:
        """Whether nothing has yet run or read any of the files."""
        self._credit_import()
        return not self.at_import

    def excusing_reads(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """For a tool that reads source without running it. What it imports still counts."""

        def excused(*arguments: Any) -> Any:
            self._credit_import()
            try:
                return function(*arguments)
            finally:
                for file in self.originals:
                    _forget_read(file)

        return excused

    def end_of_imports(self) -> None:
        self._credit_import()
        del SourceFileLoader.exec_module

    def _ours(self, path: str) -> str:
        file = os.path.realpath(path) if os.path.basename(path) in self.file_names else ""
        return file if file in self.originals else ""

    def _credit_import(self) -> None:
        for probe in self.take():
            self.at_import.setdefault(probe, set()).add(self.importing[-1][0] if self.importing else "")
            self.at_collection.setdefault(probe, set()).update(f for f, module in self.importing[:1] if module is None)

    def _new(self, *name: object) -> int:
        """A "line" has its lines and a "def" its first. A "read" is of the file; for "use", see planlock_exposure."""
        self.names.append(list(name))
        return len(self.names) - 1

    def _add_probes(self, parent: ast.AST, path: str, wanted: set[int], everywhere: bool = False) -> None:
        """One before each statement on a wanted line, and one at the start of every function."""
        for block in _blocks(parent):
            for statement in list(block):
                first = min(part.lineno for part in (statement, *getattr(statement, "decorator_list", ())))
                lines = wanted.intersection(range(first, (statement.end_lineno or first) + 1))
                inner = [child for children in _blocks(statement) for child in children if child.lineno > first]
                own = lines and lines.difference(*(range(c.lineno, (c.end_lineno or 0) + 1) for c in inner))
                if own and not _must_come_first(statement):
                    block.insert(block.index(statement), _probe(self._new(path, "line", sorted(own)), statement))
                if lines or (everywhere and not isinstance(statement, _FUNCTIONS)):
                    self._add_probes(statement, path, lines, everywhere and not isinstance(statement, _FUNCTIONS))
                if everywhere and isinstance(statement, _FUNCTIONS):
                    entry = _probe(self._new(path, "def", statement.lineno), statement.body[0])
                    statement.body.insert(_must_come_first(statement.body[0]), entry)

    def _shows_reads(self, file: str) -> bool:
        """Not on a file system that keeps no access times."""
        _forget_read(file)
        with open(file, "rb") as source:
            source.read(1)
        shown = _was_read(file)
        _forget_read(file)
        return shown and sys.pycache_prefix is None


def _blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    for owner in (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        yield from (block for name in ("body", "orelse", "finalbody") if (block := getattr(owner, name, None)))


def _must_come_first(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__")


def _probe(number: int, at: ast.stmt) -> ast.stmt:
    place: dict[str, Any] = {"lineno": at.lineno, "end_lineno": at.lineno, "col_offset": 0, "end_col_offset": 0}
    slot = ast.Subscript(ast.Name(_HITS, ast.Load(), **place), ast.Constant(number, **place), ast.Store(), **place)
    return ast.Assign([slot], ast.Constant(1, **place), **place)


# Bound now, before the project's tests can mock them.
_stat, _utime = os.stat, os.utime


def _was_read(file: str) -> bool:
    return _stat(file).st_atime_ns != 0


def _forget_read(file: str) -> None:
    _utime(file, ns=(0, _stat(file).st_mtime_ns))
