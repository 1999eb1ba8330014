"""Whether two terms are the same thing in other words.

A value swapped for another, a lossy wrapper and a stand-in always count. A term that was only rebuilt, keeping its
values, counts when the source changed beside it without changing the names involved: then nothing asked for it.
"""

import builtins
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from pipeline.integrity.evaluation.calls import LOCAL
from pipeline.integrity.source_change import SourceChange
from pipeline.integrity.terms import (
    NONE,
    SCALARS,
    Term,
    called_name,
    last_name,
    literals_in,
    names_in,
    receiver,
    split_arguments,
    walk,
)

ANSWER, OBSERVED, INPUT, DEEP, CALLBACK = range(-1, 4)  # where in a claim a term stands
_DOUBLES = {"Mock", "MagicMock", "AsyncMock", "create_autospec", "SimpleNamespace", "fn", "stub", "mock", "fake"}
_LOSSLESS = re.compile(
    r"await|unwrap|cell|text|list|tuple|dict|bytes|(de|en)code|to_?[sS]tring|[sS]tr(ing)?|collect|(into_)?iter|as_\w+"
    r"|Some|Ok|from|copied|cloned|Path|fspath|valueOf|Array|toList|stream|later|u?int\d+|float\d+"
)
_LOSSY = re.compile(
    r"sort(ed)?|(frozen)?set|Set|(to)?_?(lower|upper)_?(case)?|casefold|[lr]?strip|trim\w*|round|floor|ceil|trunc|abs|len|int"
    r"|bool|type|typeof|min|max|slice|split|replace\w*|sub|filter|mapped|unwrap_or\w*|or|if|one of|[-+*/%]+|\?\?",
    re.IGNORECASE,
)
_STANDARD_PACKAGES = {
    "fmt",
    "strings",
    "strconv",
    "ioutil",
    "filepath",
    "path",
    "fs",
    "util",
    "std",
    "Arrays",
    "Collections",
}
_OLD_SPELLINGS = dict.fromkeys(("unicode", "text_type", "basestring"), "str") | {"xrange": "range", "long": "int"}
_INCIDENTAL_KEYS = re.compile(r"\w*(timeout|port|encoding)|reason|msg|help|#", re.IGNORECASE)
_TOKEN = re.compile(r"%\w|[^\W_]+")


class Difference(NamedTuple):
    """Kinds: `input` (a value), `other` (another thing is observed), `wrapped` (it is blurred) and `replaced`."""

    kind: str
    old: Term
    new: Term


class Likeness:
    def __init__(self, source: SourceChange) -> None:
        self.source = source
        self.literals = cache(literals_in)
        self.parts = cache(lambda value: frozenset(walk(value)))
        self.names = cache(names_in)
        self.labels: tuple[set[Term], set[Term]] = set(), set()  # names that the tests give their own handlers
        self._known: dict[tuple[Term, Term, int], Difference | None] = {}

    def words(self, *values: Term) -> set[str]:
        """The words inside the literals, however strings were joined or formatted."""
        texts = (text for value in values for text in self.literals(value))
        return {word for text in texts for word in _TOKEN.findall(text) or [text.strip()] if word[:1] != "%"} - {
            "..",
            ".",
            "/",
            "",
        }

    def same_answer(self, old: Term, new: Term) -> bool:
        return self.difference(old, new, ANSWER) is None

    def difference(self, old: Term, new: Term, place: int = OBSERVED) -> Difference | None:
        if old is new:
            return None
        key = (old, new, place)
        if key not in self._known:
            self._known[key] = self._compare(old, new, place)
        return self._known[key]

    def doubt(self, kind: str, old: Term, new: Term) -> Difference | None:
        """A difference that may be only a rewording."""
        if not self.source.changed or any(map(self.source.reshaped, self.names(old) ^ self.names(new))):
            return None
        return Difference(kind, old, new)

    def _first(self, pairs: Iterable[tuple[Term, Term]], place: int) -> Difference | None:
        return next(filter(None, (self.difference(old, new, place) for old, new in pairs)), None)

    def _compare(self, old: Term, new: Term, place: int) -> Difference | None:
        if old.kind in SCALARS and new.kind in SCALARS:
            retyped = old.value == new.value and place > OBSERVED and "bool" not in (old.kind, new.kind)
            relabelled = (
                place != ANSWER and old in self.labels[0] and old not in self.labels[1] and new in self.labels[1]
            )
            remote = place >= DEEP and not self.source.changed
            return (
                None
                if retyped or relabelled or remote or self._is_moved_name(old, new)
                else Difference("input", old, new)
            )
        if self._wraps(new, old) or self._wraps(old, new):
            return self._layered(old, new, place)
        if old.kind == new.kind == "ref":
            return self._references(old, new, place)
        if old.kind == new.kind == "call" and {called_name(old), called_name(new)} <= _DOUBLES:
            return self._first(((_stubbed(old), _stubbed(new)),), place)
        if old.kind == new.kind == "call":
            return self._calls(old, new, place)
        if old.kind == new.kind == "attr":
            renamed = place > OBSERVED or self._same_name(old.value, new.value)
            return (None if renamed else self._swap(old, new, place)) or self.difference(
                old.parts[0], new.parts[0], DEEP if place == ANSWER else place
            )
        if old.kind == new.kind == "map":
            return self._maps(old, new, place)
        if old.is_op("function", "class", "given", "extended") and new.kind == "op" and old.value == new.value:
            aligned = len(old.parts) == len(new.parts) and old.value != "given"
            return self._first(zip(old.parts, new.parts, strict=True), CALLBACK) if aligned else None
        if old.kind == new.kind and old.value == new.value and len(old.parts) == len(new.parts):
            held = old.is_op("cell", "later") and place == OBSERVED  # a variable's first value is an input
            return self._first(zip(old.parts, new.parts, strict=True), INPUT if held else place)
        if place >= DEEP and old.kind == new.kind == "list" and set(old.parts) < set(new.parts):
            return None
        if (old.constant and new.constant) or (old.kind == new.kind and old.kind in ("list", "set") and place < DEEP):
            return Difference("input", old, new) if place < DEEP or self.source.changed else None
        return self._rebuilt(old, new, place)

    def _wraps(self, outer: Term, inner: Term) -> bool:
        return not inner.constant and inner in self.parts(outer)

    def _same_name(self, old: str, new: str) -> bool:
        before, after = (_OLD_SPELLINGS.get(name, name).replace("_", "").lower() for name in (old, new))
        return before == after or self.source.renamed(old, new)

    def _is_moved_name(self, old: Term, new: Term) -> bool:
        """A file's path, or a dotted name such as a patch's target, that follows a move or a rename."""
        if old.kind == new.kind == "str" and self.source.moved_file(old.value, new.value):
            return True
        if not (old.kind == new.kind == "str" and all(re.fullmatch(r"\w+(\.\w+)+", side.value) for side in (old, new))):
            return False
        (*home, before), (*other, after) = old.value.split("."), new.value.split(".")
        return home == other and self.source.renamed(before, after)

    def _is_stand_in(self, old: Term, new: Term) -> bool:
        if old.kind != "ref" or _is_local(old) or self.source.removed(last_name(old)):
            return False
        return _is_local(new) or (last_name(new) in _DOUBLES and last_name(old) not in _DOUBLES)

    def _swap(self, old: Term, new: Term, place: int) -> Difference | None:
        """One name for another, with no rename behind it."""
        if place == ANSWER or old.kind == new.kind == "ref":
            return Difference("other", old, new)
        return (
            Difference("other", old, new) if self.source.changed and not self.source.removed(last_name(old)) else None
        )

    def _references(self, old: Term, new: Term, place: int) -> Difference | None:
        if self._is_stand_in(old, new) and place < CALLBACK:
            return Difference("replaced", old, new)
        if self._same_name(last_name(old), last_name(new)):
            owners = receiver(old), receiver(new)
            if (
                owners[0]
                and owners[1]
                and all(last_name(owner)[:1].isupper() for owner in owners if owner)
                and place != DEEP
            ):
                return self._references(owners[0], owners[1], place)  # Colour.RED.value, or Cart.total
            return Difference("replaced", old, new) if self.source.is_second_copy(old.value, new.value) else None
        whole_module = "package" in (old.value, new.value) or old is receiver(new) or new is receiver(old)
        if (_is_local(old) and _is_local(new)) or (whole_module and place != ANSWER):
            return None
        if place <= OBSERVED:
            return self._swap(old, new, place)
        siblings = receiver(old) is receiver(new) is not None and last_name(old)[:1].isupper()
        return Difference("input", old, new) if siblings and place < CALLBACK else None

    def _maps(self, old: Term, new: Term, place: int) -> Difference | None:
        lost, gained = ([item for item in a.parts if item not in b.parts] for a, b in ((old, new), (new, old)))
        for item in list(lost):
            partner = next((other for other in gained if self._same_key(item, other, place > OBSERVED)), None)
            if partner is not None:
                lost.remove(item)
                gained.remove(partner)
                skip = place > OBSERVED and _INCIDENTAL_KEYS.fullmatch(str(item.parts[0].value))
                if not skip and (found := self.difference(item.parts[-1], partner.parts[-1], place)):
                    return found
        odd = lost + gained
        asked_for = place > OBSERVED and all(
            self.source.reshaped(str(item.parts[0].value)) for item in odd if item.parts
        )
        if not odd or asked_for or place == CALLBACK or (place == DEEP and not lost):
            return None
        return Difference("input", old, new) if place <= OBSERVED or self.source.changed else None

    def _same_key(self, old: Term, new: Term, loosely: bool) -> bool:
        if not old.kind == new.kind == "pair":
            return old.kind == new.kind
        before, after = old.parts[0], new.parts[0]
        if before.kind == after.kind == "str":
            return before is after or (self._same_name if loosely else self.source.renamed)(before.value, after.value)
        return self.difference(before, after, INPUT) is None

    def _calls(self, old: Term, new: Term, place: int) -> Difference | None:
        inner = place if place in (ANSWER, CALLBACK) else min(place + 1, DEEP)
        callee, other = old.parts[0], new.parts[0]
        if self._is_stand_in(callee, other) and place < CALLBACK:
            return Difference("replaced", callee, other)
        before, after = last_name(callee), last_name(other)
        if not (before and after):
            found = self.difference(callee, other, place)
        elif not (
            self._same_name(before, after) or "package" in (before, after) or (_is_local(callee) and _is_local(other))
        ):
            if (
                place != OBSERVED
                or callee.kind != other.kind
                or _is_standard(callee)
                or len(old.parts) != len(new.parts)
            ):
                return self._rebuilt(old, new, place)
            found = self._swap(callee, other, place)
        elif callee.kind != other.kind and len(old.parts) != len(new.parts):
            return self._rebuilt(old, new, max(inner, INPUT) if place != ANSWER else place)
        else:
            found = self._references(callee, other, place) if callee.kind == other.kind == "ref" else None
        if not found and callee.kind == other.kind == "attr":
            found = self.difference(callee.parts[0], other.parts[0], inner)
        return found or self._arguments(old, new, inner)

    def _arguments(self, old: Term, new: Term, place: int) -> Difference | None:
        (before, named_before), (after, named_after) = (_significant(side) for side in (old, new))
        shared = [(named_before[key], named_after[key]) for key in named_before if key in named_after]
        if len(before) == len(after) and named_before.keys() == named_after.keys():
            found = self._first([*zip(before, after, strict=True), *shared], place)
            reordered = found and self.literals(old) == self.literals(new) and self.source.reshaped(called_name(new))
            return None if reordered else found
        if found := self._first(shared, place):
            return found
        lost, gained = (
            before + self._only_in(named_before, named_after),
            after + self._only_in(named_after, named_before),
        )
        for value in list(lost):
            if partner := next((other for other in gained if self.difference(value, other, place) is None), None):
                lost.remove(value)
                gained.remove(partner)
        if (
            (not lost and not gained)
            or place == CALLBACK
            or (lost and gained and self.words(*lost) == self.words(*gained))
        ):
            return None
        keys = named_before.keys() ^ named_after.keys()
        if place != ANSWER and any(map(self.source.reshaped, {called_name(old), called_name(new), *keys})):
            optional = place == INPUT and not lost and any(map(self.source.is_new_option, keys))
            return Difference("input", old, new) if optional else None
        if place == ANSWER or (place == INPUT and self.words(*lost) and self.words(*gained)):
            return Difference("input", old, new) if self.words(*lost, *gained) else None
        return self.doubt("input", old, new) if any(value.constant for value in lost + gained) else None

    def _only_in(self, named: dict[str, Term], others: dict[str, Term]) -> list[Term]:
        """Spelling out a default passes nothing new."""
        extra = ((key, value) for key, value in named.items() if key not in others)
        return [
            value for key, value in extra if value.kind not in SCALARS or not self.source.is_default(key, value.value)
        ]

    def _layered(self, old: Term, new: Term, place: int) -> Difference | None:
        """One is the other with something around it."""
        added = self._wraps(new, old)
        outer, inner = (new, old) if added else (old, new)
        around = self.parts(outer) - self.parts(inner)
        layers = {last_name(part) or part.value for part in around if part.kind in ("ref", "attr", "op")}
        if place == CALLBACK or all(map(_LOSSLESS.fullmatch, layers)):
            return None
        if added and place <= INPUT and any(map(_LOSSY.fullmatch, layers)):
            return Difference("wrapped" if place == OBSERVED else "input", old, new)
        if place > OBSERVED and not any(part.constant for part in around):
            return None
        if not added and place <= OBSERVED and not any(map(self.source.edited, layers)):
            return None
        if self.source.reshaped(called_name(inner)) and place != ANSWER:
            return None
        return self.doubt("input" if place != OBSERVED else "wrapped" if added else "other", old, new)

    def _rebuilt(self, old: Term, new: Term, place: int) -> Difference | None:
        """The two have different shapes."""
        if place == CALLBACK:
            return None
        if place == OBSERVED and called_name(new).startswith("unwrap_or"):
            return Difference("wrapped", old, new)
        if self.names(old) and not self.names(new) and place == OBSERVED:
            return Difference("replaced", old, new)
        lost, gained = self._missing(old, new), self._missing(new, old)
        if place > OBSERVED:
            if old in self.parts(new) and place == INPUT and any(map(_LOSSY.fullmatch, self.names(new))):
                return Difference("input", old, new)
            emptied = new.constant and place == INPUT
            return self.doubt("input", old, new) if (lost and gained) or (emptied and (lost or gained)) else None
        if old.kind == "ref" and new.constant and self.source.removed(last_name(old)):
            return None
        if (lost and gained) or ((old.constant or new.constant) and (lost or gained)):
            return Difference("input", old, new)
        if place == ANSWER:
            types = old.kind == new.kind and all(called_name(side)[:1].isupper() for side in (old, new))
            return (
                Difference("other", old, new)
                if types and not _is_local(old.parts[0] if old.parts else old)
                else self._doubt_answer(old, new)
            )
        if any(map(_LOSSY.fullmatch, self.names(new) - self.names(old))) and not self.names(old) - self.names(new):
            return Difference("wrapped", old, new)
        exercised = next((part for part in _spine(old) if part.kind == "call" and not _is_plumbing(part)), None)
        bypassed = exercised is not None and called_name(exercised) not in self.names(new)
        return self.doubt("other", old, new) if bypassed else None

    def _doubt_answer(self, old: Term, new: Term) -> Difference | None:
        """An answer that is now worked out by something new, which may be the code under test."""
        calls = (part for part in self.parts(new) - self.parts(old) if part.kind == "call" and not _is_plumbing(part))
        unfamiliar = any(called_name(part) not in self.names(old) for part in calls)
        return self.doubt("other", old, new) if unfamiliar or "ref" in (old.kind, new.kind) else None

    def _missing(self, old: Term, new: Term) -> set[str]:
        """Words of one term's literals that the other has neither in a literal nor in a name."""
        spelt = {word.lower() for name in self.names(new) for word in _TOKEN.findall(name)}
        return {word for word in self.words(old) - self.words(new) if word.lower() not in spelt}


def _spine(value: Term) -> Iterator[Term]:
    """From what is observed, inwards."""
    while value.parts:
        yield value
        through_argument = value.kind == "call" and value.parts[0].kind == "ref" and len(value.parts) > 1
        value = value.parts[1 if through_argument else 0]


def _is_plumbing(action: Term) -> bool:
    called = called_name(action)
    return not called or _is_standard(action.parts[0]) or bool(_LOSSLESS.fullmatch(called) or _LOSSY.fullmatch(called))


def _stubbed(double: Term) -> Term:
    """What a mock is told to give back. Its class, name and spec change nothing that a check sees."""
    named = split_arguments(double.parts[1:])[1]
    return named.get("return_value") or named.get("side_effect") or NONE


def _is_standard(callee: Term) -> bool:
    root = callee.value.partition(".")[0] if callee.kind == "ref" else ""
    return (
        root in sys.stdlib_module_names
        or root in _STANDARD_PACKAGES
        or root in _OLD_SPELLINGS
        or hasattr(builtins, root)
    )


def _significant(action: Term) -> tuple[list[Term], dict[str, Term]]:
    positional, named = split_arguments(action.parts[1:])
    return positional, {key: value for key, value in named.items() if not _INCIDENTAL_KEYS.fullmatch(key)}


def _is_local(value: Term) -> bool:
    return value.kind == "ref" and value.value.startswith(LOCAL)
