"""Puts a mutant's code into functions that are already loaded."""

from __future__ import annotations

import ast
import gc
import os
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType
from typing import Any

_RUNNING = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_Place = tuple[tuple[str, int], ...]
_Codes = dict[_Place, CodeType]


class LiveCode:
    """Every function made from the files so far, closures and wrapped ones too."""

    def __init__(self, files: list[str]) -> None:
        self.functions: dict[tuple[str, str, int], list[FunctionType]] = {}
        self.running: set[tuple[str, str, int]] = set()
        names = {os.path.basename(file) for file in files}
        gc.unfreeze()  # what a project has frozen would not be listed
        for thing in gc.get_objects():
            kind = type(thing)
            code = thing.__code__ if kind is FunctionType else kind in _RUNNING and getattr(thing, _RUNNING[kind])
            if code and code.co_filename.rpartition(os.sep)[2] in names:
                key = os.path.realpath(code.co_filename), code.co_name, code.co_firstlineno
                self.functions.setdefault(key, []).append(thing) if kind is FunctionType else self.running.add(key)

    def replacements(self, file: str, original: str, mutated: str) -> list[tuple[FunctionType, CodeType]] | None:
        """Each text is the one definition, on its own lines. None if only a new import would do."""
        try:
            before, after = _codes_in(original, file), _codes_in(mutated, file)
        except (SyntaxError, Warning):
            return None
        return self._pairs(file, before, after)

    def rewrite(self, file: str, tree: ast.Module, lines: set[int], change: Callable[[ast.Module], object]) -> bool:
        """Change the tree's statements on these lines, and the loaded functions with them. False if those cannot be."""
        on_lines = (s for s in tree.body if any(s.lineno <= line <= (s.end_lineno or 0) for line in lines))
        futures = (s for s in tree.body if isinstance(s, ast.ImportFrom) and s.module == "__future__")
        part = ast.Module([*futures, *on_lines], [])
        before = _codes(compile(part, file, "exec", dont_inherit=True))
        change(part)
        after = _codes(compile(part, file, "exec", dont_inherit=True))
        changed = {place for place, code in before.items() if code != after[place]}
        pairs = self._pairs(file, before, after, changed)
        for function, code in pairs or ():
            function.__code__ = code
        return pairs is not None

    def _pairs(
        self, file: str, before: _Codes, after: _Codes, only: set[_Place] | None = None
    ) -> list[tuple[FunctionType, CodeType]] | None:
        pairs = []
        keys = Counter((file, code.co_name, code.co_firstlineno) for code in before.values())
        for place, code in (item for item in before.items() if only is None or item[0] in only):
            key = file, code.co_name, code.co_firstlineno
            # A lambda that is gone, or shares its line, leaves no way to tell which became which.
            is_unclear = keys[key] > 1 or place not in after or (code.co_name[0] == "<" and len(before) != len(after))
            if key in self.running or (key in self.functions and is_unclear):
                return None
            for function in self.functions.get(key, ()):
                live = function.__code__
                # Other variables mean that an import hook or a decorator rewrote it.
                if live.co_freevars != after[place].co_freevars or live.co_varnames != code.co_varnames:
                    return None
                pairs.append((function, after[place]))
        return pairs


@lru_cache(maxsize=8)
def _codes_in(text: str, file: str) -> _Codes:
    return _codes(compile(text, file, "exec", dont_inherit=True))


def _codes(parent: CodeType, above: _Place = ()) -> _Codes:
    codes: _Codes = {}
    seen: Counter[Any] = Counter()
    for code in (constant for constant in parent.co_consts if isinstance(constant, CodeType)):
        seen[code.co_name] += 1
        place = (*above, (code.co_name, seen[code.co_name]))
        codes.update({place: code, **_codes(code, place)})
    return codes
