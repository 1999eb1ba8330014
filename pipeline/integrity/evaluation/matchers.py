"""What the matchers of the assertion libraries mean, as conditions.

A matcher is looked up by its bare name: `assertEqual`, `assert_eq!`, `toEqual` and `isEqualTo` all come to one row.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from pipeline.integrity.evaluation.claims import near, relate
from pipeline.integrity.evaluation.folding import member, operate
from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import (
    FALSE,
    NONE,
    TRUE,
    UNDEFINED,
    Term,
    attr,
    call,
    literal,
    op,
    sequence,
    split_arguments,
)

_ZERO, _ONE = literal(0), literal(1)
_FILLER = {"assert", "to", "be", "is", "are", "have", "has", "been", "should", "debug", "a", "an", "of", "than"}
_WORD = lazy(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+")


class Matcher(NamedTuple):
    operands: int  # after the subject; further arguments are messages, unless this is -1
    condition: Callable[..., Term]


def _relation(relation: str) -> Matcher:
    return Matcher(1, lambda subject, expected: relate(relation, subject, expected))


def _operator(symbol: str) -> Matcher:
    return Matcher(1, lambda subject, expected: op(symbol, subject, expected))


def _equal_to(value: Term) -> Matcher:
    return Matcher(0, lambda subject: op("==", subject, value))


def _size(subject: Term) -> Term:
    return op("len", subject)


def _arguments(arguments: Sequence[Term]) -> Term:
    return sequence(sorted(arguments, key=lambda argument: argument.value if argument.kind == "kw" else ""))


def _called_with(subject: Term, *arguments: Term) -> Term:
    return op("and", op(">=", op("calls", subject), _ONE), relate("called with", subject, _arguments(arguments)))


def _last_called_with(subject: Term, *arguments: Term) -> Term:
    return op("and", _called_with(subject, *arguments), relate("last called with", subject, _arguments(arguments)))


def _called_once_with(subject: Term, *arguments: Term) -> Term:
    return op("and", op("==", op("calls", subject), _ONE), _last_called_with(subject, *arguments))


def _almost(subject: Term, value: Term = NONE, *rest: Term, digits: int = 7) -> Term:
    positional, named = split_arguments(rest)
    places = named.get("places") or next((term for term in positional if term.kind != "str"), literal(digits))
    width = operate("*", [literal(0.5), operate("**", [literal(10), operate("-", [places])])])
    return near(subject, value, named.get("delta", width))


def _delta(subject: Term, value: Term, width: Term) -> Term:
    return near(subject, value, width.parts[1] if width.kind == "call" and len(width.parts) == 2 else width)


def _property(subject: Term, key: Term = NONE, *value: Term) -> Term:
    if not value or key.kind != "str":
        return relate("contains", subject, key)
    return op("==", member(subject, key.value), value[0])


def _contains_all(subject: Term, *items: Term) -> Term:
    return op("and", *(relate("contains", subject, item) for item in items))


def _same_items(left: Term, right: Term) -> Term:
    return relate("items", right, left) if left.constant else relate("items", left, right)


_ROWS: dict[str, Matcher] = {
    "equal equals eq eql deepequal deepstrictequal strictequal equalvalues exactly arrayequals iterableequals "
    "listequal dictequal tupleequal setequal sequenceequal multilineequal arrayequal dataeq jsoneq": _operator("=="),
    "ne": Matcher(1, lambda subject, other: op("not", op("==", subject, other))),
    "same sameas sameinstanceas": _operator("is"),
    "true": _equal_to(TRUE),
    "false": _equal_to(FALSE),
    "none null nil": _equal_to(NONE),
    "undefined": _equal_to(UNDEFINED),
    "defined": Matcher(0, lambda subject: op("not", op("==", subject, UNDEFINED))),
    "zero": _equal_to(_ZERO),
    "ok truthy": Matcher(0, lambda subject: subject),
    "falsy": Matcher(0, lambda subject: op("not", subject)),
    "exist exists error": Matcher(0, lambda subject: op("not", op("==", subject, NONE))),
    "noerror": _equal_to(NONE),
    "iferror": Matcher(0, lambda subject: op("not", subject)),
    "empty": Matcher(0, lambda subject: op("==", _size(subject), _ZERO)),
    "len length size": Matcher(1, lambda subject, size: op("==", _size(subject), size)),
    "greater above gt": _operator(">"),
    "less below lt": _operator("<"),
    "greaterequal greaterorequal atleast least gte": _operator(">="),
    "lessequal lessorequal atmost most lte": _operator("<="),
    "positive": Matcher(0, lambda subject: op(">", subject, _ZERO)),
    "negative": Matcher(0, lambda subject: op("<", subject, _ZERO)),
    "between within": Matcher(2, lambda s, low, high: op("and", op(">=", s, low), op("<=", s, high))),
    "in oneof": _operator("in"),
    "contain contains include includes containequal containskey containeql item": _relation("contains"),
    "containsatleast containsall": Matcher(-1, _contains_all),
    "containsexactly": Matcher(-1, lambda subject, *items: op("==", subject, sequence(items))),
    "containsexactlyinanyorder containsonly": Matcher(-1, lambda s, *items: relate("items", s, sequence(items))),
    "countequal itemsequal elementsmatch members samemembers": Matcher(1, _same_items),
    "matchobject subset": _relation("like"),
    "startswith startwith": _relation("starts"),
    "endswith endwith": _relation("ends"),
    "match matches regex regexp regexpmatches containsmatch": _relation("matches"),
    "instance type": _relation("type"),
    "almostequal almostequals": Matcher(-1, _almost),
    "close": Matcher(-1, lambda *arguments: _almost(*arguments, digits=2)),
    "indelta approximately": Matcher(2, _delta),
    "inepsilon": Matcher(2, lambda subject, value, share: near(subject, value, _ZERO, share)),
    "erroris": _relation("wraps"),
    "erroras": _relation("wraps a"),
    "containsentry": Matcher(2, lambda subject, key, value: op("==", call(attr(subject, "get"), key), value)),
    "present": Matcher(0, lambda subject: op(">=", _size(subject), _ONE)),
    "equalerror message": Matcher(1, lambda error, text: op("==", op("message", error), text)),
    "errorcontains messagecontaining": Matcher(1, lambda error, text: relate("contains", op("message", error), text)),
    "property ownproperty": Matcher(-1, _property),
    "called awaited": Matcher(0, lambda subject: op(">=", op("calls", subject), _ONE)),
    "calledonce awaitedonce": Matcher(0, lambda subject: op("==", op("calls", subject), _ONE)),
    "calledtimes callcount": Matcher(1, lambda subject, times: op("==", op("calls", subject), times)),
    "calledwith anycall anyawait": Matcher(-1, _called_with),
    "lastcalledwith": Matcher(-1, _last_called_with),
    "calledoncewith awaitedoncewith calledexactlyoncewith": Matcher(-1, _called_once_with),
}
MATCHERS = {spelling: matcher for spellings, matcher in _ROWS.items() for spelling in spellings.split()}


RIGOUR = {
    **dict.fromkeys(("strictEqual", "deepStrictEqual", "strictSame", "Equal", "Exactly"), 1),
    **dict.fromkeys(("assert.equal", "assert.deepEqual", "same", "EqualValues"), -1),
}


@cache
def bare_name(written: str) -> tuple[str, bool]:
    """A matcher's name without filler words, and whether it is negated."""
    words = [word.lower() for word in _WORD.findall(written)]
    negated = "not" in words
    if words[-2:] == ["error", "is"]:
        return "erroris", negated
    kept = "".join(word for word in words if word not in _FILLER and word not in ("not", "does"))
    return kept or ("same" if words[-1:] != ["assert"] and {"is", "be"} & set(words) else ""), negated
