"""Calls to standard libraries whose value is plain, such as `len`, `zip` and string formatting."""

import math
import re
from collections.abc import Sequence
from functools import reduce
from itertools import chain, islice, product

from pipeline.integrity.evaluation.folding import (
    MOST_ITEMS,
    container,
    formatted,
    is_mock_record,
    is_wrapped,
    items_of,
    joined_text,
    logic,
    member,
    operate,
)
from pipeline.integrity.terms import (
    FALSE,
    NONE,
    TRUE,
    Term,
    call,
    entries,
    last_name,
    literal,
    op,
    pair,
    receiver,
    ref,
    sequence,
    split_arguments,
    term,
)

TYPE_NAMES = {
    "str": {"str", "string", "String"},
    "bytes": {"bytes"},
    "num": {"int", "float", "number", "Number"},
    "bool": {"bool", "boolean"},
    "list": {"list", "tuple", "array", "Array"},
    "map": {"dict", "object", "Object"},
    "set": {"set"},
}
_ROUNDINGS = {"math.floor": math.floor, "math.ceil": math.ceil}
_SEARCHES = ("count", "startswith", "endswith")
_TO_TEXT = ("strconv.Itoa", "strconv.FormatInt", "fmt.Sprint", "String.valueOf")
_LIST_MAKERS = {"Arrays.asList", "List.of", "Stream.of", "Arguments.of", "ImmutableList.of", "Lists.newArrayList"}
_LIST_MAKERS |= {
    "Collections.singletonList",
    "Collections.emptyList",
    "Arguments.arguments",
    "asList",
    "arguments",
    "singletonList",
    "vec!",
}
_SAME_VALUE = {"to_string", "to_owned", "into", "clone", "as_str", "as_ref", "as_slice", "to_vec", "iter", "into_iter"}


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
    return joined_text(pieces)


def well_known_call(callee: Term, arguments: Sequence[Term]) -> Term | None:
    """The value of a call to a standard library, where it is plain."""
    called, owner = last_name(callee), receiver(callee)
    if callee.kind == "ref":
        short = ".".join(callee.value.split(".")[-2:]).removeprefix("moves.")
        if short in _LIST_MAKERS:
            return container("list", arguments)
        if short in ("ArrayList", "LinkedList") and all(given.kind == "list" for given in arguments):
            return arguments[0] if arguments else sequence(())
        if short in ("pytest.param", "param"):
            return term("call", None, (callee, *arguments))
        if short in _TO_TEXT and arguments and (len(arguments) == 1 or arguments[1] is literal(10)):
            return joined_text(arguments[:1])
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
        return joined_text([piece for item in items for piece in (owner, item)][1:])
    if called == "get" and len(arguments) == 1 and owner.kind in ("list", "map"):
        return found if not (found := operate("index", [owner, *arguments])).is_op("index") else None
    if called.lower() in _SEARCHES and len(arguments) == 1 and owner.kind == arguments[0].kind == "str":
        return literal(getattr(owner.value, called.lower())(arguments[0].value))
    if arguments:
        return None
    if called == "read" and owner.kind == "call" and owner.parts[0] is ref("open") and len(owner.parts) == 2:
        return call(member(owner.parts[1], "read_text"))
    if called in ("is_some", "is_ok", "is_none", "is_err") and (owner is NONE or is_wrapped(owner)):
        return literal((owner is NONE) == (called in ("is_none", "is_err")))
    if called in ("len", "Len", "size", "length"):
        return operate("len", [owner])
    if called == "split" and owner.kind == "str":
        return sequence(map(literal, owner.value.split()))
    if called in ("lower", "toLowerCase") and owner.kind == "str":
        return literal(owner.value.lower())
    if called == "callCount" and is_mock_record(owner):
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
    if called.rpartition(".")[2] in ("dict", "OrderedDict") and not positional:
        return container("map", [pair(literal(key), value) for key, value in named.items()])
    if named or not positional:
        return sequence(()) if called in ("list", "tuple") and not named else None
    first, *rest = positional
    if called in ("range", "xrange") and len(rest) < 3 and all(type(bound.value) is int for bound in positional):
        steps = range(*(bound.value for bound in positional)) if rest[1:] != [literal(0)] else range(0)
        return None if steps[MOST_ITEMS:] else sequence(map(literal, steps))
    if called in ("fmt.Sprintf", "String.format", "format!") and first.kind == "str":
        return formatted(first, rest)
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
    if called == "isinstance" and len(rest) == 1 and first.kind in TYPE_NAMES:
        wanted = {last_name(kind) for kind in rest[0].parts or rest}
        if wanted <= {"list", "tuple", "dict", "str"}:
            return literal(not wanted.isdisjoint(TYPE_NAMES[first.kind]))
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
    if first.kind == "num" and called.lower() in _ROUNDINGS and abs(first.value) < 1e300:
        return literal(_ROUNDINGS[called.lower()](first.value))
    if called.startswith("Object."):
        return _view(called.removeprefix("Object."), first)
    if (items := items_of(first)) and called in ("list", "tuple", "set", "frozenset"):
        return container("set" if "set" in called else "list", items)
    if items and called == "sorted" and {item.kind for item in items} in ({"str"}, {"num"}):
        return sequence(sorted(items, key=lambda item: item.value))
    if items and called == "enumerate":
        return sequence(sequence((literal(at), item)) for at, item in enumerate(items))
    if first.is_op("mapped") and called in ("all", "any"):
        return op("every" if called == "all" else "some", *first.parts)
    if items and called in ("all", "any") and first.kind == "list":
        return logic("and" if called == "all" else "or", [*items, TRUE if called == "all" else FALSE])
    return None
