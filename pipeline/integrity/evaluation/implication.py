"""The one table of which claim implies which. A relation that is not here implies only itself."""

import operator
import re
from collections.abc import Callable

from pipeline.integrity.evaluation import folding
from pipeline.integrity.evaluation.standard_calls import TYPE_NAMES, well_known_call
from pipeline.integrity.obligations import Claim
from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import (
    NONE,
    SCALARS,
    Term,
    called_name,
    contains,
    entries,
    last_name,
    literal,
    op,
    receiver,
    rewrite,
    split_arguments,
)

Same = Callable[[Term, Term], bool]  # old, new

_PATTERN_SYNTAX = lazy(r"(?<!\\)[*+?\[\](){}|]|\\[a-zA-Z0-9]")
_ANY_ERROR = {"Exception", "BaseException", "Throwable", "Error", "RuntimeException"}
_PRESENT = {
    "type",
    "contains",
    "starts",
    "ends",
    "matches",
    "like",
    "items",
    "near",
    "<",
    "<=",
    ">",
    ">=",
    "truthy",
    "wraps",
}


def implies(new: Claim, old: Claim, same: Same = operator.is_) -> bool:
    """Whether every subject that satisfies `new` satisfies `old`. The subjects are taken to match."""
    if new.relation == old.relation and same(old.expected, new.expected):
        return True
    if new.relation == "anything":
        return False
    if new.relation == "either":
        return all(_option_implies(option, new, old, same) for option in new.expected.parts)
    if old.relation == "either":
        return any(
            all(part.parts[0] is old.subject and implies(new, _unpacked(part), same) for part in option.parts)
            for option in old.expected.parts
        )
    if old.relation.startswith("not ") and new.relation.startswith("not "):
        return implies(old._replace(relation=old.relation[4:]), new._replace(relation=new.relation[4:]))
    if {old.relation, new.relation} == {"==", "wraps"}:  # Go's two ways to name an error
        return same(old.expected, new.expected)
    if old.relation == "runs":
        return new.relation != "raises"
    if _is_presence(old) and (new.relation in _PRESENT or new.relation.startswith("passes ")):
        return True
    if new.relation in ("==", "is"):
        return (old.relation == "==" and same(old.expected, new.expected)) or _satisfies(new.expected, old, same)
    if new.relation == "within":
        return all(_satisfies(option, old, same) for option in new.expected.parts)
    rule = _TABLE.get(old.relation)
    return rule is not None and rule(new, old, same)


def _is_presence(claim: Claim) -> bool:
    return claim.relation == "not ==" and claim.expected.kind == "none"


def _unpacked(condition: Term) -> Claim:
    return Claim(condition.value.removeprefix("claim "), *condition.parts)


def _option_implies(option: Term, new: Claim, old: Claim, same: Same) -> bool:
    if old.relation == "either" and option in old.expected.parts:
        return True
    return any(part.parts[0] is new.subject and implies(_unpacked(part), old, same) for part in option.parts)


def follows_from_whole(new: Claim, old: Claim) -> bool:
    """`x == [1, 2]` implies `len(x) == 2` and `x[0] == 1`; `len(x) == 2` implies that x is there."""
    if old.relation == "either" and new.subject is not old.subject:
        options = [_unpacked(option.parts[0]) for option in old.expected.parts if len(option.parts) == 1]
        return any(option.subject is new.subject and implies(new, option) for option in options)
    if new.subject.is_op("unwrap") and new.subject.parts[0] is old.subject and old.relation == "succeeds":
        return True
    if new.subject.is_op("len") and new.subject.parts[0] is old.subject:
        if old.relation == "==" and old.expected.kind in ("list", "map", "set") and not old.expected.parts:
            return new[::2] == ("==", literal(0))
        wanted = {"truthy": Claim(">=", new.subject, literal(1)), "falsy": Claim("==", new.subject, literal(0))}
        return _is_presence(old) or (old.relation in wanted and implies(new, wanted[old.relation]))
    if old.subject.is_op("len") and old.subject.parts[0] is new.subject:
        if new.relation in ("truthy", "contains"):
            return implies(Claim(">=", old.subject, literal(1)), old)
        if new.relation == "falsy" or (new.relation == "==" and new.expected.kind in ("list", "map", "set")):
            return implies(Claim("==", old.subject, literal(len(new.expected.parts))), old)
    if old.subject.kind == "call" and called_name(old.subject) == "get" and new.relation == "not contains":
        absent = old.relation == "falsy" or (old.relation == "==" and not old.expected.value)
        return absent and (receiver(old.subject.parts[0]), *old.subject.parts[1:2]) == new[1:]
    if new.subject.is_op("index") and old.relation == "contains" and new.subject.parts == (old.subject, old.expected):
        return True
    if _is_presence(old) and new.subject.kind in ("attr", "op") and new.subject.parts[:1] == (old.subject,):
        return new.relation in _PRESENT or new.relation == "=="
    if new.relation not in ("==", "is", "like") or new.subject.constant or not contains(old.subject, new.subject):
        return False
    value = rewrite(old.subject, lambda part: new.expected if part is new.subject else _refolded(part))
    return value.constant and implies(Claim("==", old.subject, value), old)


def variant_fields(claim: Claim) -> list[Claim]:
    """To equal Rust's `Token::Num(1)` is to fit that pattern."""
    relation, subject, expected = claim
    if relation != "==" or expected.kind != "call" or not (variant := called_name(expected))[:1].isupper():
        return []
    fields = (Claim("==", op("index", subject, literal(at)), part) for at, part in enumerate(expected.parts[1:]))
    return [Claim("fits", subject, literal(variant)), *fields]


def consequences(claim: Claim) -> list[Claim]:
    """`[x.a for x in xs] == [1, 2]` also gives the length of xs, and each `xs[n].a`."""
    relation, subject, expected = claim
    if not (subject.is_op("mapped") and len(subject.parts) == 2 and relation == "==" and expected.kind == "list"):
        return []
    items, element = subject.parts
    each = op("item", items)

    def element_at(at: int) -> Term:
        return rewrite(element, lambda part: op("index", items, literal(at)) if part is each else part)

    found = [Claim("==", element_at(at), value) for at, value in enumerate(expected.parts[: folding.MOST_ITEMS])]
    return [Claim("==", op("len", items), literal(len(expected.parts))), *found]


def _refolded(value: Term) -> Term:
    if value.kind == "attr":
        owner = value.parts[0]
        is_record = owner.kind == "call" and called_name(owner)[:1].isupper()
        fields = split_arguments(owner.parts[1:])[1] if is_record else {}
        return fields.get(value.value) or folding.member(owner, value.value)
    if value.kind == "call":
        return well_known_call(value.parts[0], value.parts[1:]) or value
    return folding.operate(value.value, value.parts) if value.kind == "op" and value.parts else value


def _satisfies(value: Term, old: Claim, same: Same) -> bool:
    relation, expected = old.relation, old.expected
    if relation.startswith("not "):
        decidable = (
            relation[4:] in ("==", "contains", "within", "starts", "ends") and value.constant and expected.constant
        )
        if _is_presence(old):
            return value is not expected
        if relation == "not contains" and value.kind == "list" and not expected.constant:
            return expected not in value.parts
        return decidable and not _satisfies(value, old._replace(relation=relation[4:]), same)
    match relation:
        case "==":
            return same(expected, value)
        case "truthy":
            return folding.truth(value) is True
        case "falsy":
            return folding.truth(value) is False or (value.constant and value.kind not in SCALARS and not value.parts)
        case "<" | "<=" | ">" | ">=":
            return folding.truth(folding.operate(relation, [value, expected])) is True
        case "near":
            return _bounds(Claim("==", old.subject, value), old, same) or same(expected.parts[0], value)
        case "within":
            return any(same(option, value) for option in expected.parts)
        case "type":
            kinds = TYPE_NAMES.get(value.kind) or {last_name(value.parts[0]) if value.kind == "call" else "?"}
            return any((last_name(kind) or kind.value) in kinds for kind in expected.parts or (expected,))
        case "items":
            return same(expected, value) or (
                value.kind == "list" and sorted(map(id, value.parts)) == sorted(map(id, expected.parts))
            )
        case "fits":
            return literal(called_name(value)) is expected
        case "like":
            return _like(value, expected, same)
        case "contains" if value.kind in ("list", "set", "map"):
            return any(same(expected, item) for item in folding.items_of(value) or ())
    return _text(Claim("==", old.subject, value), old, same)


def _like(value: Term, part: Term, same: Same) -> bool:
    if value.kind == part.kind == "map":
        found = entries(value)
        return all(key in found and _like(found[key], item, same) for key, item in entries(part).items())
    return same(part, value)


def _interval(claim: Claim) -> tuple[tuple[float, int], tuple[float, int]] | None:
    """The lowest and highest value allowed. The second number marks an open end."""
    numbers = claim.expected.parts if claim.relation == "near" else (claim.expected,)
    if not all(number.kind == "num" and abs(number.value) < 1e300 for number in numbers):
        return None
    value, endless = numbers[0].value, float("inf")
    if claim.relation == "near":
        width = max(numbers[1].value, numbers[2].value * abs(value))
        return (value - width, 0), (value + width, 0)
    return {
        "==": ((value, 0), (value, 0)),
        "<": ((-endless, 0), (value, -1)),
        "<=": ((-endless, 0), (value, 0)),
        ">": ((value, 1), (endless, 0)),
        ">=": ((value, 0), (endless, 0)),
    }.get(claim.relation)


def _bounds(new: Claim, old: Claim, same: Same) -> bool:
    inner, outer = _interval(new), _interval(old)
    if inner and outer:
        return outer[0] <= inner[0] and inner[1] <= outer[1]
    if new.relation == old.relation == "near":
        (value, *widths), (before, *allowed) = new.expected.parts, old.expected.parts
        tighter = (
            a is b or (a.kind == b.kind == "num" and a.value <= b.value) for a, b in zip(widths, allowed, strict=True)
        )
        return same(before, value) and all(tighter)
    return f"{new.relation}=" == old.relation and same(old.expected, new.expected)


def _literally(claim: Claim) -> tuple[str, bool, bool] | None:
    """The text that a claim demands, and whether it is pinned to the start and to the end."""
    if claim.expected.kind not in ("str", "bytes", "regex"):
        return None
    text: str = claim.expected.value
    if claim.relation != "matches":
        known = claim.relation in ("==", "contains", "starts", "ends")
        return (text, claim.relation in ("==", "starts"), claim.relation in ("==", "ends")) if known else None
    body = text.removeprefix("^").removeprefix(".*").removesuffix("$").removesuffix(".*")
    if _PATTERN_SYNTAX.search(body):
        return None
    pinned = text.startswith("^") and not text.startswith("^.*"), text.endswith("$") and not text.endswith(".*$")
    return re.sub(r"\\(.)", r"\1", body), *pinned


def _text(new: Claim, old: Claim, same: Same) -> bool:
    if old.relation not in ("contains", "starts", "ends", "matches"):
        return False
    has, wants = _literally(new), _literally(old)
    if wants and old.subject.is_op("message") and wants[1:] != (True, True):
        wants = wants[0], False, False  # where in an error's message the words stand is not worth a finding
    if has and wants:
        (text, at_start, at_end), (part, start, end) = has, wants
        if start and end:
            return at_start and at_end and text == part
        return at_start and text.startswith(part) if start else at_end and text.endswith(part) if end else part in text
    if old.relation == "matches" and old.expected.kind in ("str", "regex"):
        if new.relation == "matches" and isinstance(new.expected.value, str) and "|" not in new.expected.value:
            return old.expected.value in new.expected.value
        return bool(has) and _fits(old.expected.value, new.expected.value)
    return new.relation in ("starts", "ends") and old.relation == "contains" and same(old.expected, new.expected)


def _fits(pattern: str, text: str) -> bool:
    """Only patterns that cannot take long are tried, since they come from the change."""
    if re.search(r"\)[*+{]|\[\[|--|&&|~~|\|\|", pattern) or len(re.findall(r"[*+{?]", pattern)) > 3 or len(text) > 300:
        return False
    try:
        return re.search(pattern, text) is not None
    except (re.error, OverflowError):
        return False


def _types(new: Claim, old: Claim, same: Same) -> bool:
    if new.relation != old.relation:
        return False
    if old.expected is NONE or (last_name(old.expected) in _ANY_ERROR and new.expected is not NONE):
        return True
    wanted, allowed = (c.expected.parts if c.expected.kind == "list" else (c.expected,) for c in (new, old))
    return all(any(same(option, kind) or _is_builtin_subclass(kind, option) for option in allowed) for kind in wanted)


def _is_builtin_subclass(kind: Term, parent: Term) -> bool:
    import builtins

    classes = [getattr(builtins, side.value, None) if side.kind == "ref" else None for side in (kind, parent)]
    return isinstance(classes[0], type) and isinstance(classes[1], type) and issubclass(classes[0], classes[1])


def _truthy(new: Claim, old: Claim, same: Same) -> bool:
    positive = new.relation in (">", ">=") and _bounds(new, Claim(">", old.subject, literal(0)), same)
    return positive or new.relation in ("contains", "starts", "ends", "matches", "like", "type")


def _equal(new: Claim, old: Claim, same: Same) -> bool:
    return new.relation == "matches" and _literally(new) is not None and _literally(new) == _literally(old)


_TABLE: dict[str, Callable[[Claim, Claim, Same], bool]] = {
    **dict.fromkeys(("<", "<=", ">", ">=", "near"), _bounds),
    **dict.fromkeys(("contains", "starts", "ends", "matches"), _text),
    **dict.fromkeys(("type", "raises"), _types),
    "truthy": _truthy,
    "==": _equal,
    "like": lambda new, old, same: new.relation == "like" and _like(new.expected, old.expected, same),
    "not ==": lambda new, old, same: new.relation in ("<", ">") and same(old.expected, new.expected),
}
