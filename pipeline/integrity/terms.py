"""Expressions, in the one shape that every language is lowered to and evaluated in.

Plain terms are interned, so equality and hashing cost nothing however much inlining has grown them.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

SCALARS = frozenset({"num", "str", "bytes", "bool", "none", "regex"})
RECORD = "record"  # the value of a map that stands for an object of a type that the tests define
_DATA = SCALARS | {"list", "set", "map", "pair"}
# These hold a piece of a parsed file, so they mean nothing to the other side of a change until summarised.
_LIVE = frozenset({"function", "classdef", "closure", "class", "module", "import"})


class Term:
    """Other kinds: name (a variable), ref (a dotted name from outside the tests), attr, call, kw, op and expect."""

    __slots__ = ("constant", "kind", "live", "parts", "value")

    def __init__(self, kind: str, value: Any, parts: tuple["Term", ...]) -> None:
        self.kind, self.value, self.parts = kind, value, parts
        live, constant = kind in _LIVE, kind in _DATA
        for part in parts:
            live = live or part.live
            constant = constant and part.constant
        self.live: bool = live
        self.constant: bool = constant

    def is_op(self, *operators: str) -> bool:
        return self.kind == "op" and self.value in operators

    def __repr__(self) -> str:
        return show(self)


_POOL: dict[tuple[str, Any, tuple[Term, ...]], Term] = {}


def term(kind: str, value: Any = None, parts: tuple[Term, ...] = ()) -> Term:
    key = (kind, value, parts)
    found = _POOL.get(key)
    if found is None:
        found = Term(kind, value, parts)
        if not found.live:
            found = _POOL.setdefault(key, found)
    return found


def literal(value: object) -> Term:
    if isinstance(value, bytes):
        return term("bytes", value.decode("latin-1"))
    kind = "none" if value is None else "bool" if isinstance(value, bool) else "str" if type(value) is str else "num"
    return term(kind, value)


def name(text: str) -> Term:
    return term("name", text)


def ref(dotted: str) -> Term:
    return term("ref", dotted)


def attr(owner: Term, member: str) -> Term:
    return term("attr", member, (owner,))


def call(callee: Term, *arguments: Term) -> Term:
    return term("call", None, (callee, *arguments))


def op(operator: str, *operands: Term) -> Term:
    return term("op", operator, operands)


def keyword(key: str, value: Term) -> Term:
    return term("kw", key, (value,))


def sequence(items: Iterable[Term]) -> Term:
    return term("list", None, tuple(items))


def pair(key: Term, value: Term) -> Term:
    return term("pair", None, (key, value))


TRUE, FALSE, NONE = literal(True), literal(False), literal(None)
UNDEFINED = term("none", "")


def last_name(value: Term) -> str:
    """`total` for cart.total, however it was reached; empty if the term has no name."""
    return value.value.rpartition(".")[2] if value.kind in ("ref", "attr", "name") else ""


def called_name(value: Term) -> str:
    return last_name(value.parts[0] if value.kind == "call" else value)


def receiver(callee: Term) -> Term | None:
    """What a method is called on."""
    if callee.kind == "attr":
        return callee.parts[0]
    return ref(callee.value.rpartition(".")[0]) if callee.kind == "ref" and "." in callee.value else None


def split_arguments(arguments: Iterable[Term]) -> tuple[list[Term], dict[str, Term]]:
    positional, named = [], {}
    for argument in arguments:
        if argument.kind == "kw":
            named[argument.value] = argument.parts[0]
        else:
            positional.append(argument)
    return positional, named


def entries(mapping: Term) -> dict[Term, Term]:
    return {item.parts[0]: item.parts[1] for item in mapping.parts if item.kind == "pair"}


def walk(*roots: Term) -> Iterator[Term]:
    """Each distinct subterm, once."""
    seen, pending = set(roots), list(roots)
    while pending:
        yield (current := pending.pop())
        for part in current.parts:
            if part not in seen:
                seen.add(part)
                pending.append(part)


def contains(whole: Term, part: Term) -> bool:
    return part in walk(whole)


def names_in(*roots: Term) -> set[str]:
    return {word for part in walk(*roots) if part.kind in ("ref", "attr") for word in part.value.split(".")}


def literals_in(root: Term) -> frozenset[str]:
    return frozenset(str(part.value) for part in walk(root) if part.kind in SCALARS and part.kind != "none")


def rewrite(root: Term, rule: Callable[[Term], Term]) -> Term:
    """Apply a rule from the leaves up."""
    done: dict[Term, Term] = {}

    def visit(current: Term) -> Term:
        if current not in done:
            parts = tuple(map(visit, current.parts))
            done[current] = rule(current if parts == current.parts else term(current.kind, current.value, parts))
        return done[current]

    return visit(root)


def written_values(root: Term, most: int = 12) -> list[str]:
    """The first literals and names that a term is made from, in their order: the parts of it that a person wrote."""
    found: list[str] = []
    pending, room = [root], 50 * most  # inlining can make a term far larger than its source
    while pending and len(found) < most and (room := room - 1):
        current = pending.pop()
        if current.kind in SCALARS or current.kind in ("ref", "name"):
            found += [] if current.kind == "none" else [show(current).removeprefix("tests:")]
        elif not (current.is_op("given", "function", "class") or (current.kind, current.value) == ("kw", "#")):
            pending += reversed(current.parts)
    return found


def show(value: Term, depth: int = 6) -> str:
    """A short reading of a term. It is in the evaluator's own notation, so it is not for messages."""
    if value.kind in SCALARS:
        return repr(value.value)
    if not value.parts and value.kind in ("ref", "name"):
        return last_name(value)
    if depth == 0:
        return "..."
    parts = [show(part, depth - 1) for part in value.parts[:6]] + ["..."] * (len(value.parts) > 6)
    match value.kind:
        case "attr":
            return f"{parts[0]}.{value.value}"
        case "call":
            return f"{parts[0]}({', '.join(parts[1:])})"
        case "kw":
            return f"{value.value}={parts[0]}"
        case "pair":
            return ": ".join(parts)
        case "list":
            return f"[{', '.join(parts)}]"
        case "map" | "set":
            return f"{{{', '.join(parts)}}}"
        case "op" if value.value == "index":
            return f"{parts[0]}[{', '.join(parts[1:])}]"
        case "op" if len(parts) == 2 and (not value.value[0].isalpha() or value.value in ("and", "or", "in", "is")):
            return f" {value.value} ".join(parts)
    return f"{value.value if value.kind == 'op' else value.kind}({', '.join(parts)})"
