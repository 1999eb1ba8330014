"""Finds where a person wrote a value, since the evaluator's own reading of it means nothing to them."""

from collections.abc import Iterable, Iterator

from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import Term, called_name, literals_in, names_in, show

_TOKEN = lazy(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`|[\w$]+(?:!(?=[(\[]))?|::|\?\.|\S""")
_LENGTHS = {"len", "length", "size"}


def quote(value: Term, check: str, others: Iterable[str] = ()) -> str | None:
    """The expression that stands for a value in its check, or else in the other texts."""
    while value.is_op("await", "unwrap", "error", "message", "mock") and value.parts:
        value = value.parts[0]
    if value.kind == "call" and f" {(reading := show(value, 3))} " in check:
        return reading
    if not (endings := _endings(value)):
        return None
    literals = literals_in(value)
    known = names_in(value) | literals
    for text in (check, *others):
        fitting = [
            (len(known.intersection(map(_bare, tokens))), written)
            for ending, tokens, written in _expressions(text)
            if ending in endings and (text is check or literals.issuperset(map(_bare, filter(_is_literal, tokens))))
        ]
        if fitting:
            return " ".join(max(fitting, key=lambda found: found[0])[1].split())
    return None


def _endings(value: Term) -> set[str]:
    """How an expression for it may end: `total(`, `total`, or `[key`."""
    if value.is_op("len"):
        return {name + bracket for name in _LENGTHS for bracket in ("", "(")}
    if value.is_op("index"):
        key = value.parts[-1].value
        return {f"[{key}", *([key] if isinstance(key, str) else [])} if value.parts[-1].constant else set()
    name = called_name(value).rpartition(":")[2]
    return {name + "(" * (value.kind == "call")} if name else set()


def _expressions(text: str) -> Iterator[tuple[str, list[str], str]]:
    """Each name, with every run of members, calls and indexes after it: its ending, its tokens and its text."""
    found = list(_TOKEN.finditer(text))
    tokens = [*(match[0] for match in found), "", ""]
    closers = _closers(tokens)
    for start, first in enumerate(tokens):
        if not first.rstrip("!").replace("$", "_").isidentifier() or tokens[start - 1] in (".", "::", "?."):
            continue
        end, ending = start, first
        while True:
            following = tokens[end + 1]
            if following != "(" or ending.endswith("("):
                yield ending, tokens[start : end + 1], text[found[start].start() : found[end].end()]
            if following in (".", "::", "?.") and tokens[end + 2]:
                end, ending = end + 2, tokens[end + 2]
            elif end + 1 in closers:
                ending = f"{ending}(" if following == "(" else f"[{_bare(tokens[end + 2])}"
                end = closers[end + 1]
            else:
                break


def _closers(tokens: list[str]) -> dict[int, int]:
    opened, closers = [], {}
    for at, token in enumerate(tokens):
        if token in ("(", "["):
            opened.append(at)
        elif token in (")", "]") and opened:
            closers[opened.pop()] = at
    return closers


def _is_literal(token: str) -> bool:
    return token.isdigit() or (len(token) > 1 and token[0] in "\"'")


def _bare(token: str) -> str:
    return token.strip("\"'`")
