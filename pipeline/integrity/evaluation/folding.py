"""Works out what can be known without running anything, so that two spellings of one value become one term."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import (
    FALSE,
    NONE,
    SCALARS,
    TRUE,
    Term,
    attr,
    call,
    entries,
    last_name,
    literal,
    op,
    ref,
    sequence,
    show,
    term,
)

MOST_ITEMS = 64  # a longer range or repetition stays symbolic
_LONGEST_LIST = 20_000  # repeated doubling must not fill the memory
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "==": operator.eq,
    "is": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NEGATED = {"not in": "in", "is not": "is", "!=": "=="}
_PLACEHOLDER = lazy(r"%[sdvr]|\{\}")
_BOXED = {("Boolean", "TRUE"): TRUE, ("Boolean", "FALSE"): FALSE}


def truth(value: Term) -> bool | None:
    """None if unknown. An empty container is unknown, since the code under test may have filled it."""
    if value.kind in SCALARS:
        return bool(value.value)
    return True if value.kind in ("list", "map", "set", "closure") and (value.parts or value.live) else None


def negate(value: Term) -> Term:
    if (known := truth(value)) is not None:
        return literal(not known)
    return value.parts[0] if value.is_op("not") else op("not", value)


def items_of(value: Term) -> Sequence[Term] | None:
    """What a loop over the value visits, if that is known."""
    if value.kind in ("list", "set") and not any(part.is_op("spread") for part in value.parts):
        return value.parts
    return list(entries(value)) if value.kind == "map" and value.parts else None


def container(kind: str, parts: Sequence[Term]) -> Term:
    flat: list[Term] = []
    for part in parts:
        opens = (
            part.is_op("spread")
            and part.parts[0].kind == kind
            and len(flat) + len(part.parts[0].parts) <= _LONGEST_LIST
        )
        flat += part.parts[0].parts if opens else (part,)
    if kind == "map":
        flat = list({item.parts[0] if item.kind == "pair" else item: item for item in flat}.values())
    if kind != "list":
        flat = sorted(dict.fromkeys(flat), key=lambda item: show(item.parts[0] if item.kind == "pair" else item, 3))
    return term(kind, None, tuple(flat))


def member(owner: Term, key: str) -> Term:
    if owner.kind == "ref":
        return _BOXED.get((owner.value, key)) or _http_constant(last_name(owner), key) or ref(f"{owner.value}.{key}")
    if owner.kind == "map" and (found := entries(owner).get(literal(key))):
        return found
    if key == "statusCode" and owner.is_op("await"):
        key = "status"
    if key in ("call_count", "callCount") and not is_mock_record(owner):
        return op("calls", owner)
    if key in ("called", "calledOnce"):
        return op(">=" if key == "called" else "==", op("calls", owner), literal(1))
    if key == "length":
        return operate("len", [owner])
    if owner.is_op("error") and key in ("value", "exception"):
        return owner
    if owner.is_op("error") and key == "message":
        return op("message", owner)
    return attr(owner, key)


def _http_constant(owner: str, key: str) -> Term | None:
    if owner == "http" and key.startswith("Method"):
        return literal(key.removeprefix("Method").upper())
    if owner not in ("HTTPStatus", "HttpStatus", "StatusCode") and not (owner == "http" and key.startswith("Status")):
        return None
    from http import HTTPStatus

    wanted = key.removeprefix("Status").replace("_", "").upper()
    return next((literal(int(status)) for status in HTTPStatus if status.name.replace("_", "") == wanted), None)


def is_mock_record(value: Term) -> bool:
    return value.kind == "attr" and value.value == "mock"


def is_wrapped(value: Term) -> bool:
    """Rust's `Some(x)` or `Ok(x)`, written out."""
    return value.kind == "call" and len(value.parts) == 2 and value.parts[0] in (ref("Some"), ref("Ok"))


def operate(symbol: str, operands: Sequence[Term]) -> Term:
    if symbol in _NEGATED:
        return negate(operate(_NEGATED[symbol], operands))
    if symbol == "text":
        return joined_text(operands)
    if symbol == "index" and len(operands) == 2 and operands[1] is call(ref("range")):  # Rust's `x[..]`
        return operands[0]
    if symbol in ("and", "or"):
        return logic(symbol, operands)
    if symbol == "if" and (known := truth(operands[0])) is not None:
        return operands[1 if known else 2]
    folded = None
    if len(operands) == 1:
        folded = _unary(symbol, operands[0])
    elif len(operands) == 2:
        folded = _index(*operands) if symbol == "index" else _binary(symbol, *operands)
    return folded or op(symbol, *operands)


def logic(symbol: str, operands: Sequence[Term]) -> Term:
    if symbol == "and" and len(operands) == 2 and operands[1].kind == "attr" and operands[1].parts[0] is operands[0]:
        return operands[1]  # `a && a.b`
    kept: list[Term] = []
    for operand in operands:
        known = truth(operand)
        if known is (symbol == "or"):
            return op(symbol, *kept, operand) if kept and operand.kind != "bool" else operand
        if known is None or (operand is operands[-1] and operand.kind != "bool"):
            kept += operand.parts if operand.is_op(symbol) else (operand,)
    return operands[-1] if not kept else kept[0] if len(kept) == 1 else op(symbol, *kept)


def _unary(symbol: str, value: Term) -> Term | None:
    if symbol == "not":
        return op("bool", value.parts[0]) if value.is_op("not") else negate(value)
    if symbol == "unwrap" and is_wrapped(value):
        return value.parts[1]
    if symbol in ("-", "+") and value.kind == "num":
        return literal(-value.value) if symbol == "-" else value
    if symbol == "len" and value.kind == "attr" and value.value == "calls" and is_mock_record(value.parts[0]):
        return op("calls", value.parts[0].parts[0])
    if symbol == "len" and value.kind in ("str", "bytes"):
        return literal(len(value.value))
    if symbol == "len" and (items := items_of(value)):
        return literal(len(items))
    return value if symbol == "await" and (value.constant or value.is_op("await")) else None


def _index(owner: Term, key: Term) -> Term | None:
    if owner.kind == "map":
        return entries(owner).get(key)
    items = items_of(owner)
    if items and type(key.value) is int and -len(items) <= key.value < len(items):
        return items[key.value]
    if items and key.is_op("slice") and all(bound is NONE or type(bound.value) is int for bound in key.parts):
        return sequence(items[slice(*(bound.value for bound in key.parts[:2]))]) if len(key.parts) == 2 else None
    return None


def _binary(symbol: str, left: Term, right: Term) -> Term | None:
    if symbol == "+" and left.kind == right.kind == "list" and len(left.parts) + len(right.parts) <= _LONGEST_LIST:
        return sequence(left.parts + right.parts)
    if symbol == "+" and any(side.kind == "str" or side.is_op("text") for side in (left, right)):
        return joined_text([left, right])
    if symbol == "/" and right.kind == "str" and left.is_op("/") and left.parts[1].kind == "str":
        return op("/", left.parts[0], literal(f"{left.parts[1].value}/{right.value}"))
    if symbol == "%" and left.kind == "str":
        return formatted(left, right.parts if right.kind == "list" else [right])
    if symbol == "in" and left.constant and right.constant and (items := items_of(right)):
        return literal(left in items)
    if symbol in ("is", "==") and right is NONE and left.kind in ("list", "map", "set", "closure"):
        return FALSE
    if symbol not in _BINARY or left.kind not in SCALARS or right.kind not in SCALARS:
        return None
    if symbol in ("*", "**") and not (left.kind == right.kind == "num" and abs(left.value) < 1e30):
        return None
    try:
        if symbol == "**" and abs(right.value) > MOST_ITEMS:
            return None
        result = _BINARY[symbol](left.value, right.value)
    except (TypeError, ValueError, ArithmeticError):
        return None
    return term(left.kind, result) if isinstance(result, str) else None if type(result) is complex else literal(result)


def joined_text(pieces: Sequence[Term]) -> Term:
    merged: list[Term] = []
    for piece in (inner for outer in pieces for inner in (outer.parts if outer.is_op("text") else (outer,))):
        if piece.kind == "num":
            piece = literal(str(piece.value))
        if piece.kind == "str" and merged and merged[-1].kind == "str":
            merged[-1] = literal(merged[-1].value + piece.value)
        elif piece.kind != "str" or piece.value:
            merged.append(piece)
    if len(merged) > MOST_ITEMS or any(piece.kind == "str" and len(piece.value) > 100_000 for piece in merged):
        return op("long text", *pieces)
    return op("text", *merged) if any(piece.kind != "str" for piece in merged) else (merged or [literal("")])[0]


def formatted(template: Term, values: Sequence[Term]) -> Term | None:
    """None unless each value has one plain placeholder."""
    fixed, forms = _PLACEHOLDER.split(template.value), _PLACEHOLDER.findall(template.value)
    if len(forms) != len(values) or any(value.kind == "kw" for value in values):
        return None
    pieces = [literal(fixed[0])]
    for form, value, after in zip(forms, values, fixed[1:], strict=True):
        pieces += op("format", value, literal("!r")) if form == "%r" else value, literal(after)
    return joined_text(pieces)
