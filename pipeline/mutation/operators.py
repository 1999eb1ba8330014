"""mutmut's operators: the one home of mutmut and libcst."""

import dataclasses
import runpy
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import libcst as cst

_TYPE_FIRST = ("cast", "TypeVar", "NewType", "ParamSpec")  # their first argument is only an annotation


def _load_table() -> list[tuple[type, str, Callable[[Any], Iterable[cst.CSTNode]]]]:
    """By path, since importing the package would also load mutmut's own runner and settings."""
    package = find_spec("mutmut")
    assert package and package.origin
    plain = dataclasses.dataclass
    dataclasses.dataclass = _deferring_matchers(plain)
    try:
        return list(runpy.run_path(str(Path(package.origin).parent / "mutation" / "mutators.py"))["mutation_operators"])
    finally:
        dataclasses.dataclass = plain


def _deferring_matchers(plain: Any) -> Any:
    """libcst spends half its import on making 170 matchers into dataclasses. Each now becomes one on its first use."""

    def dataclass(kind: Any = None, /, **options: Any) -> Any:
        if kind is None:
            return partial(dataclass, **options)
        if kind.__module__ != "libcst.matchers":
            return plain(kind, **options)

        def first_use(self: Any, *arguments: Any, **named: Any) -> None:
            del kind.__init__
            plain(kind, **options).__init__(self, *arguments, **named)

        kind.__init__ = first_use
        return kind

    return dataclass


_OPERATORS = _load_table()


def variants(code: str, *, is_statement: bool) -> Iterator[tuple[str, str]]:
    """Each (operator, code with its fault) for one statement or expression. A SyntaxError if it cannot be read."""
    try:
        module = cst.parse_module(code if is_statement else f"({code},)")
    except cst.ParserSyntaxError as error:
        raise SyntaxError(error.message) from None
    for node in _nodes(module):
        for kind, name, operator in _OPERATORS:
            for replacement in operator(node) if isinstance(node, kind) else ():
                mutated = cst.ensure_type(module.deep_replace(node, replacement), cst.Module).code
                yield name, mutated if is_statement else mutated[1:-2]


def _nodes(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    if isinstance(node, cst.Call) and getattr(getattr(node.func, "attr", node.func), "value", None) in _TYPE_FIRST:
        yield from (inner for argument in node.args[1:2] for inner in _nodes(argument))
    elif not isinstance(node, cst.Annotation | cst.BaseParenthesizableWhitespace):
        yield node
        for child in node.children:
            yield from _nodes(child)
