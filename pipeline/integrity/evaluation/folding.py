"""Works out what can be known without running anything, so that two spellings of one value become one term."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain, islice, product
from typing import Any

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
    pair,
    receiver,
    ref,
    sequence,
    show,
    split_arguments,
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
_PLACEHOLDER = re.compile(r"%[sdvr]|\{\}")
_BOXED = {("Boolean", "TRUE"): TRUE, ("Boolean", "FALSE"): FALSE}
_TO_TEXT = ("strconv.Itoa", "strconv.FormatInt", "fmt.Sprint", "String.valueOf")
_LIST_MAKERS = {"Arrays.asList", "List.of", "Stream.of", "Arguments.of", "ImmutableList.of", "Lists.newArrayList"}
_LIST_MAKERS |= {"Collections.singletonList", "Collections.emptyList", "asList", "arguments", "singletonList", "vec!"}
_SAME_VALUE = {"to_string", "to_owned", "into", "clone", "as_str", "as_ref", "as_slice", "to_vec", "iter", "into_iter"}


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
        opens = part.is_op("spread") and part.parts[0].kind == kind and len(flat) + len(part.parts[0].parts) <= _LONGEST_LIST
        flat += part.parts[0].parts if opens else (part,)
    if kind == "map":
        flat = list({item.parts[0] if item.kind == "pair" else item: item for item in flat}.values())
    if kind != "list":
        flat.sort(key=lambda item: show(item.parts[0] if item.kind == "pair" else item, 3))
    return term(kind, None, tuple(flat))


def member(owner: Term, key: str) -> Term:
    if owner.kind == "ref":
        return _BOXED.get((owner.value, key)) or ref(f"{owner.value}.{key}")
    if owner.kind == "map" and (found := entries(owner).get(literal(key))):
        return found
    if key == "statusCode" and owner.is_op("await"):
        key = "status"
    if key in ("call_count", "callCount") and not _is_mock_record(owner):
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


def _is_mock_record(value: Term) -> bool:
    return value.kind == "attr" and value.value == "mock"


def operate(symbol: str, operands: Sequence[Term]) -> Term:
    if symbol in _NEGATED:
        return negate(operate(_NEGATED[symbol], operands))
    if symbol == "text":
        return _text(operands)
    if symbol == "index" and len(operands) == 2 and operands[1] is call(ref("range")):  # Rust's `x[..]`
        return operands[0]
    if symbol in ("and", "or"):
        return _logic(symbol, operands)
    if symbol == "if" and (known := truth(operands[0])) is not None:
        return operands[1 if known else 2]
    folded = None
    if len(operands) == 1:
        folded = _unary(symbol, operands[0])
    elif len(operands) == 2:
        folded = _index(*operands) if symbol == "index" else _binary(symbol, *operands)
    return folded or op(symbol, *operands)


def _logic(symbol: str, operands: Sequence[Term]) -> Term:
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
    if symbol in ("-", "+") and value.kind == "num":
        return literal(-value.value) if symbol == "-" else value
    if symbol == "len" and value.kind == "attr" and value.value == "calls" and _is_mock_record(value.parts[0]):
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
        return _text([left, right])
    if symbol == "/" and right.kind == "str" and left.is_op("/") and left.parts[1].kind == "str":
        return op("/", left.parts[0], literal(f"{left.parts[1].value}/{right.value}"))
    if symbol == "%" and left.kind == "str":
        return _formatted(left, right.parts if right.kind == "list" else [right])
    if symbol == "in" and left.constant and right.constant and (items := items_of(right)):
        return literal(left in items)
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


def _text(pieces: Sequence[Term]) -> Term:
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


def _formatted(template: Term, values: Sequence[Term]) -> Term | None:
    fixed = _PLACEHOLDER.split(template.value)
    forms = zip(_PLACEHOLDER.findall(template.value), values, strict=False)
    values = (
        [op("format", value, literal("!r")) if form == "%r" else value for form, value in forms]
        if len(fixed) == len(values) + 1
        else ()
    )
    if len(fixed) != len(values) + 1 or any(value.kind == "kw" for value in values):
        return None
    return _text(
        [literal(fixed[0]), *(p for v, after in zip(values, fixed[1:], strict=True) for p in (v, literal(after)))]
    )


def _braced(template: str, arguments: Sequence[Term]) -> Term | None:
    """`str.format`, as the f-string that means the same."""
    from string import Formatter

    positional, named = split_arguments(arguments)
    values, pieces, following = named | {str(at): value for at, value in enumerate(positional)}, [], 0
    try:
        for text, field, spec, conversion in Formatter().parse(template):
            pieces.append(literal(text))
            if field is not None:
                value, following = values[field or str(following)], following + 1
                form = (f":{spec}" if spec else "") + (f"!{conversion}" if conversion not in (None, "s") else "")
                pieces.append(op("format", value, literal(form)) if form else value)
    except (KeyError, ValueError):
        return None
    return _text(pieces)


def well_known_call(callee: Term, arguments: Sequence[Term]) -> Term | None:
    """The value of a call to a standard library, where it is plain."""
    called, owner = last_name(callee), receiver(callee)
    if callee.kind == "ref":
        short = ".".join(callee.value.split(".")[-2:]).removeprefix("moves.")
        if short in _LIST_MAKERS:
            return container("list", arguments)
        if short in ("pytest.param", "param"):
            return term("call", None, (callee, *arguments))
        if short in _TO_TEXT and arguments and (len(arguments) == 1 or arguments[1] is literal(10)):
            return _text(arguments[:1])
        if found := _function(short, arguments):
            return found
    if called == "namedtuple" and len(arguments) > 1 and arguments[1].constant:
        fields = arguments[1].parts or map(literal, str(arguments[1].value).replace(",", " ").split())
        return op("record type", *fields)
    if callee.is_op("record type"):
        positional, named = split_arguments(arguments)
        given = [*zip(callee.parts, positional, strict=False), *((literal(key), value) for key, value in named.items())]
        return container("map", [pair(key, value) for key, value in given])
    if owner is None:
        return None
    if called == "format" and owner.kind == "str":
        return _braced(owner.value, arguments)
    if called == "joinpath":
        return _function("path.join", [owner, *arguments])
    if called == "join" and owner.kind == "str" and len(arguments) == 1 and (items := items_of(arguments[0])):
        return _text([piece for item in items for piece in (owner, item)][1:])
    if arguments:
        return None
    if called in ("len", "size", "length"):
        return operate("len", [owner])
    if called == "split" and owner.kind == "str":
        return sequence(map(literal, owner.value.split()))
    if called in ("lower", "toLowerCase") and owner.kind == "str":
        return literal(owner.value.lower())
    if called == "callCount" and _is_mock_record(owner):
        return op("calls", owner.parts[0])
    if called in ("getMessage", "Error"):
        return op("message", owner)
    if called in _SAME_VALUE and (owner.kind in ("str", "list") or called in ("clone", "as_str", "as_ref", "to_owned")):
        return owner
    if called == "enumerate":
        return _function(called, [owner])
    return _view(called, owner)


def _view(kind: str, mapping: Term) -> Term | None:
    if mapping.kind != "map" or not mapping.parts or kind not in ("items", "entries", "keys", "values"):
        return None
    rows = entries(mapping).items()
    return sequence(
        key if kind == "keys" else value if kind == "values" else sequence((key, value)) for key, value in rows
    )


def _function(called: str, arguments: Sequence[Term]) -> Term | None:
    positional, named = split_arguments(arguments)
    if called == "dict" and not positional:
        return container("map", [pair(literal(key), value) for key, value in named.items()])
    if named or not positional:
        return sequence(()) if called in ("list", "tuple") and not named else None
    first, *rest = positional
    if called in ("range", "xrange") and len(rest) < 3 and all(type(bound.value) is int for bound in positional):
        steps = range(*(bound.value for bound in positional)) if rest[1:] != [literal(0)] else range(0)
        return None if steps[MOST_ITEMS:] else sequence(map(literal, steps))
    if called in ("fmt.Sprintf", "String.format", "format!") and first.kind == "str":
        return _formatted(first, rest)
    if called == "strings.Split" and first.kind == "str" and len(rest) == 1 and rest[0].kind == "str" and rest[0].value:
        return sequence(map(literal, first.value.split(rest[0].value)))
    if called in ("path.join", "filepath.Join", "Paths.get") and rest:
        return reduce(lambda left, right: operate("/", [left, right]), positional)
    if called in ("itertools.product", "itertools.chain") and all(axes := [items_of(axis) for axis in positional]):
        known = list(filter(None, axes))
        rows = map(sequence, product(*known)) if called.endswith("product") else chain(*known)
        return sequence(made) if len(made := list(islice(rows, 1001))) <= 1000 else None
    if called == "zip" and all(columns := [items_of(column) for column in positional]):
        return sequence(map(sequence, zip(*filter(None, columns), strict=False)))
    if rest:
        return None
    if called in ("len", "bool"):
        return operate(called, [first])
    if called in ("str", "String") and first.is_op("error"):
        return op("message", first)
    if called in ("str", "String.from", "string") and first.kind == "str":
        return first
    if first.kind == "num" and re.fullmatch(
        r"u?int\d*|float\d+|(Integer|Long|Double|Float|Short|Byte)(\.valueOf)?", called
    ):
        return first
    if called.startswith("Object."):
        return _view(called.removeprefix("Object."), first)
    if (items := items_of(first)) and called in ("list", "tuple", "set", "frozenset"):
        return container("set" if "set" in called else "list", items)
    if items and called == "sorted" and {item.kind for item in items} in ({"str"}, {"num"}):
        return sequence(sorted(items, key=lambda item: item.value))
    if items and called == "enumerate":
        return sequence(sequence((literal(at), item)) for at, item in enumerate(items))
    if items and called in ("all", "any") and first.kind == "list":
        return _logic("and" if called == "all" else "or", [*items, TRUE if called == "all" else FALSE])
    return None
