"""Turns a condition into claims, so that every way to write one check gives the same claim.

Relations: ==, is, <, <=, >, >=, near (a value and tolerances), contains, within, starts, ends, matches, type,
raises, items (in any order), like (a partial structure), truthy, falsy, either, runs. `not ` negates any of them.
Any other relation is a matcher that only itself satisfies.
"""

from pipeline.integrity.evaluation.folding import member, negate, truth
from pipeline.integrity.obligations import Claim
from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import (
    FALSE,
    NONE,
    SCALARS,
    TRUE,
    Term,
    called_name,
    entries,
    last_name,
    literal,
    literals_in,
    names_in,
    op,
    receiver,
    ref,
    sequence,
    show,
    split_arguments,
    term,
    walk,
)

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "truthy": "falsy", "falsy": "truthy"}
_ZERO = literal(0)
_PREDICATES = {
    spelling.lower(): relation
    for relation, spellings in {
        "==": "equals DeepEqual Equal isEqual isDeepStrictEqual eq",
        "contains": "contains includes has containsKey contains_key",
        "starts": "startswith starts_with HasPrefix",
        "ends": "endswith ends_with HasSuffix",
        "type": "isinstance",
        "matches": "matches match",
    }.items()
    for spelling in spellings.split()
}
_FREE_PREDICATES = ("reflect.", "strings.", "bytes.", "slices.", "maps.", "cmp.", "Objects.", "Arrays.", "isinstance")
_READS_FILE = {"read", "read_text", "ReadFile", "readFileSync", "readString", "read_to_string", "include_str!"}
_ANSWER_FILE = lazy("golden|expected")
_POSITIONS = dict.fromkeys((("not ==", -1), (">", -1), (">=", 0)), "contains")
_POSITIONS |= {("==", -1): "not contains", ("<", 0): "not contains", ("==", 0): "starts"}
_STATES = {"is_none": "==", "is_some": "not ==", "is_ok": "succeeds", "is_err": "not succeeds"}


def relate(relation: str, subject: Term, expected: Term = NONE) -> Term:
    """A condition that is already one claim."""
    return op(f"claim {relation}", subject, expected)


def near(subject: Term, value: Term, absolute: Term, relative: Term = _ZERO) -> Term:
    return relate("near", subject, sequence((value, absolute, relative)))


def claims_of(condition: Term, holds: bool = True) -> list[Claim]:
    """The claims that together say that the condition holds, or that it does not."""
    if condition.is_op("not", "bool"):
        return claims_of(condition.parts[0], holds == (condition.value == "bool"))
    if condition.is_op("and" if holds else "or") or (condition.is_op("and", "or") and len(condition.parts) == 1):
        return [claim for part in condition.parts for claim in claims_of(part, holds)]
    if condition.is_op("or", "and"):
        options = [[relate(*claim) for claim in claims_of(part, holds)] for part in condition.parts]
        first = next((option[0].parts[0] for option in options if option), NONE)
        if not all(options):  # one option always holds
            return [Claim("anything", first)]
        return [Claim("either", first, sequence(op("and", *option) for option in options))]
    if condition.is_op("claim either") and not holds:
        return [claim for option in condition.parts[1].parts for claim in claims_of(option, False)]
    if truth(condition) is holds:
        return []
    claim = _claim(condition)
    if holds and claim.relation == "==" and (sides := _side_by_side(claim.subject, claim.expected)):
        return [found for left, right in sides for found in claims_of(op("==", left, right))]
    if holds and (parts := _taken_apart(claim)):
        return [found for part in parts for found in claims_of(part)]
    if claim.relation in ("==", "is") and claim.expected.kind == "bool" and _is_condition(claim.subject):
        return claims_of(claim.subject, holds == claim.expected.value)
    if claim.expected is literal("") and called_name(claim.subject) == "Diff" and len(claim.subject.parts) > 2:
        _, left, right, *extras = claim.subject.parts
        claim = _equality("==", left, right)
        if any(
            name.startswith(("Ignore", "Equate", "Sort", "Filter", "Comparer")) and name != "IgnoreUnexported"
            for name in names_in(*extras)
        ):
            claim = Claim("equals with options", claim.subject, sequence((claim.expected, *extras)))
    if claim.relation == "type" and claim.subject.is_op("error"):
        claim = Claim("raises", claim.subject.parts[0], claim.expected)
    return [_respelt(claim if holds else _opposite(claim))]


def _side_by_side(left: Term, right: Term) -> list[tuple[Term, Term]]:
    """`(a, b) == (1, 2)` is two checks."""
    if left.constant or not left.kind == right.kind == "list" or len(left.parts) != len(right.parts):
        return []
    return list(zip(left.parts, right.parts, strict=True))


def _taken_apart(claim: Claim) -> list[Term]:
    """The conditions that a partial structure, one of Rust's errors or a mock's last call stands for."""
    relation, subject, expected = claim
    if relation == "like" and expected.kind == "map" and all(item.kind == "pair" for item in expected.parts):
        fields = ((member(subject, str(key.value)), value) for key, value in entries(expected).items())
        return [relate("like", *field) if field[1].kind in ("map", "list") else op("==", *field) for field in fields]
    if relation == "==" and expected.kind == "call" and called_name(expected) == "Err" and len(expected.parts) == 2:
        return [relate("not succeeds", subject), op("==", op("error", subject), expected.parts[1])]
    if relation == "==" and last_name(subject) == "call_args" and called_name(expected) == "call" and expected.parts:
        return [relate("last called with", receiver(subject) or NONE, sequence(expected.parts[1:]))]
    return []


def _is_condition(value: Term) -> bool:
    return value.is_op("not", "bool", "and", "or", "every", "some") or _claim(value).relation != "truthy"


def _opposite(claim: Claim) -> Claim:
    relation = claim.relation
    flipped = _OPPOSITE.get(relation) or (relation[4:] if relation.startswith("not ") else f"not {relation}")
    return claim._replace(relation=flipped)


def _respelt(claim: Claim) -> Claim:
    """There is one way to say that a count is not zero, that a search found something, or that nothing failed."""
    relation, subject, expected = claim
    if relation in ("<", "<=") and called_name(subject).lower() == "abs" and subject.kind == "call":
        gap = subject.parts[-1] if len(subject.parts) > 1 else receiver(subject.parts[0])
        if gap is not None and gap.is_op("-") and len(gap.parts) == 2:
            return _claim(near(*_ordered(*gap.parts), expected))
    if subject.is_op("error") and (relation == "truthy" or (relation == "not ==" and expected.kind == "none")):
        return Claim("raises", subject.parts[0])
    if (
        subject.is_op("error")
        and subject.parts[0].is_op("await")
        and expected.kind == "none"
        and relation in ("falsy", "==")
    ):
        return Claim("runs", subject.parts[0].parts[0])
    if (
        subject.kind == "call"
        and called_name(subject) in ("indexOf", "find")
        and len(subject.parts) == 2
        and expected.kind == "num"
    ):
        found = _POSITIONS.get((relation, expected.value))
        if found and (whole := receiver(subject.parts[0])):
            return Claim(found, whole, subject.parts[1])
    if relation == "not ==" and expected.kind in ("list", "map") and not expected.parts:
        return Claim(">=", op("len", subject), literal(1))
    if claim.subject.is_op("len", "calls") and (claim.relation, claim.expected) in (("not ==", _ZERO), (">", _ZERO)):
        return Claim(">=", claim.subject, literal(1))
    if subject.is_op("len", "calls") and (relation, expected) in (("<", literal(1)), ("<=", _ZERO)):
        return Claim("==", subject, _ZERO)
    return claim


def _claim(condition: Term) -> Claim:
    if condition.kind == "call":
        return _predicate(condition) or Claim("truthy", condition)
    if condition.kind != "op" or len(condition.parts) != 2:
        return Claim("truthy", condition)
    symbol, (left, right) = condition.value, condition.parts
    if symbol.startswith("claim "):
        return Claim(symbol.removeprefix("claim "), left, right)
    if symbol in ("==", "is"):
        return _equality(symbol, left, right)
    if symbol in _MIRRORED:
        if _weight(left) < _weight(right):
            symbol, left, right = _MIRRORED[symbol], right, left
        return Claim(symbol, left, right)
    if symbol == "in":
        listed = right.kind in ("list", "set") and right.parts and not left.constant
        return Claim("within", left, sequence(right.parts)) if listed else Claim("contains", right, left)
    return Claim("type", left, right) if symbol == "instanceof" else Claim("truthy", condition)


def _weight(value: Term) -> int:
    """How much a side looks like the thing observed rather than the answer."""
    if value.constant:
        return 0
    if value.kind == "ref":
        return 1
    if (
        value.kind == "call"
        and value.parts[1:]
        and all(p.kind == "kw" and p.parts[0].constant for p in value.parts[1:])
        and called_name(value)[:1].isupper()
    ):
        return 2  # a record, written out
    if not _READS_FILE.isdisjoint(names_in(value)) and any(_ANSWER_FILE.search(text) for text in literals_in(value)):
        return 2
    if called_name(value) in ("approx", "Some", "Ok", "Err", "objectContaining") or value.kind in (
        "list",
        "map",
        "set",
    ):
        return 2
    return 3 + sum(part.kind in ("call", "attr") for part in walk(value))


def _ordered(left: Term, right: Term) -> tuple[Term, Term]:
    first, second = _weight(left), _weight(right)
    return (left, right) if first > second or (first == second and show(left) >= show(right)) else (right, left)


def _equality(symbol: str, left: Term, right: Term) -> Claim:
    subject, expected = _ordered(left, right)
    if subject.is_op("typeof"):
        return Claim("type", subject.parts[0], expected)
    if expected.kind == "call" and called_name(expected) == "approx":
        positional, named = split_arguments(expected.parts[1:])
        given = dict(zip(("expected", "rel", "abs"), positional, strict=False)) | named
        relative = given.get("rel", _ZERO if "abs" in given else literal(1e-6))
        return _claim(near(subject, given.get("expected", NONE), given.get("abs", literal(1e-12)), relative))
    if expected.kind == "call" and called_name(expected) in ("Some", "Ok") and len(expected.parts) == 2:
        return _equality(symbol, op("unwrap", subject), expected.parts[1])
    if expected.kind == "call" and called_name(expected) == "objectContaining":
        return Claim("like", subject, expected.parts[-1])
    is_member = expected.kind == "ref" and last_name(expected).isupper()  # of an enumeration
    return Claim("==" if expected.kind in SCALARS or is_member else symbol, subject, expected)


def _predicate(condition: Term) -> Claim | None:
    callee, *arguments = condition.parts
    called, owner = last_name(callee), receiver(callee)
    dotted = ".".join(callee.value.split(".")[-2:]) if callee.kind == "ref" else ""
    if dotted in ("re.search", "re.match", "re.fullmatch") and len(arguments) == 2 and arguments[0].kind == "str":
        start, end = "^" * (called != "search"), "$" * (called == "fullmatch")
        return Claim("matches", arguments[1], literal(start + arguments[0].value + end))
    if dotted == "math.isclose" and len(arguments) >= 2:
        named = split_arguments(arguments)[1]
        tolerances = named.get("abs_tol", _ZERO), named.get("rel_tol", literal(1e-9))
        return _claim(near(*_ordered(*arguments[:2]), *tolerances))
    if dotted == "matches!" and len(arguments) == 2:
        return Claim("fits", *arguments)
    if dotted in ("errors.Is", "errors.As") and len(arguments) == 2:
        return Claim("wraps" if called == "Is" else "wraps a", *arguments)
    if dotted == "Array.isArray" and len(arguments) == 1:
        return Claim("type", arguments[0], ref("Array"))
    if owner is not None and not arguments:
        if called in ("isEmpty", "is_empty"):
            return Claim("==", op("len", owner), _ZERO)
        if called == "isPresent":
            return Claim(">=", op("len", owner), literal(1))
        return Claim(_STATES[called], owner) if called in _STATES else None
    if called == "test" and owner is not None and owner.kind == "regex":
        return Claim("matches", arguments[0], owner)
    operands = arguments if dotted.startswith(_FREE_PREDICATES) or owner is None else [owner, *arguments]
    relation = _PREDICATES.get(called.lower()) if owner is not None or dotted == "isinstance" else None
    if relation is None or len(operands) != 2:
        return None
    return _equality("==", *operands) if relation == "==" else Claim(relation, *operands)


def _by_size(claim: Claim) -> Claim:
    is_about_emptiness = claim.relation in ("==", "not ==") and claim.expected is literal("")
    return _respelt(Claim(claim.relation, op("len", claim.subject), _ZERO)) if is_about_emptiness else claim


def condition_of(value: Term, holds: bool = True) -> Term:
    """One spelling of a condition, for use in a guard."""
    if (known := truth(value)) is not None:
        return TRUE if known == holds else FALSE
    parts = tuple(relate(*_by_size(claim)) for claim in claims_of(value if holds else negate(value)))
    return parts[0] if len(parts) == 1 else term("op", "and", parts)
