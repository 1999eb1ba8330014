"""Whether two terms are the same thing in other words.

A value swapped for another, a lossy wrapper and a stand-in always count. A term that was only rebuilt is in doubt.
Doubt is dropped when the source changed the names involved, since then the source asked for the rewording.
"""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from typing import NamedTuple

from pipeline.integrity.comparison import vocabulary as known
from pipeline.integrity.source_change import SourceChange
from pipeline.integrity.terms import (
    RECORD,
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


class Surroundings(NamedTuple):
    """What the rest of the changed tests say."""

    old_labels: set[Term]  # the names that tests give their own handlers
    new_labels: set[Term]
    new_answers: set[str]  # the words that only new checks expect


class Difference(NamedTuple):
    """Kinds: `input` (a value), `other` (another thing is observed), `wrapped` (it is blurred) and `replaced`."""

    kind: str
    old: Term
    new: Term


class Likeness:
    def __init__(self, source: SourceChange, around: Surroundings, *, doubts: bool = True) -> None:
        """Without `doubts`, only a certain difference counts."""
        self.source, self._around, self._doubts = source, around, doubts
        self.literals = cache(literals_in)
        self.parts = cache(lambda value: frozenset(walk(value)))
        self.names = cache(names_in)
        self._compared = cache(self._compare)

    @cached_property
    def sure(self) -> "Likeness":
        """The same comparison, without its doubts."""
        return Likeness(self.source, self._around, doubts=False) if self._doubts else self

    def words(self, *values: Term) -> set[str]:
        return known.words_in(text for value in values for text in self.literals(value))

    def same_answer(self, old: Term, new: Term) -> bool:
        return self.difference(old, new, ANSWER) is None

    def difference(self, old: Term, new: Term, place: int = OBSERVED) -> Difference | None:
        return None if old is new else self._compared(old, new, place)

    def doubt(self, kind: str, old: Term, new: Term) -> Difference | None:
        """A difference that may be only a rewording."""
        counts = self._doubts and not any(map(self.source.reshaped, self.names(old) ^ self.names(new)))
        return Difference(kind, old, new) if counts else None

    def _substituted(self, old: Term, new: Term, place: int) -> Difference | None:
        """One name for another among the inputs, where the source did not make the same move."""
        before, after = called_name(old), called_name(new)
        if place == CALLBACK or not self._doubts or known.is_local(old) or known.is_local(new):
            return None
        if known.are_kindred(before, after) or self.source.moved_from(before, after):
            return None
        return self.doubt("input", old, new)

    def _other_input(self, old: Term, new: Term, place: int) -> Difference | None:
        is_certain = place < DEEP or (place == DEEP and old.kind in SCALARS and new.kind in SCALARS)
        return Difference("input", old, new) if is_certain or self._doubts else None

    def _first(self, pairs: Iterable[tuple[Term, Term]], place: int) -> Difference | None:
        return next(filter(None, (self.difference(old, new, place) for old, new in pairs)), None)

    def _compare(self, old: Term, new: Term, place: int) -> Difference | None:
        if old.kind in SCALARS and new.kind in SCALARS:
            return None if self._is_same_value(old, new, place) else self._other_input(old, new, place)
        if place == OBSERVED and known.only_doubles(self.names(new)) and not known.only_doubles(self.names(old)):
            return Difference("replaced", old, new)
        if place > OBSERVED and known.is_scratch(old) and known.is_scratch(new):
            return None
        if self._wraps(new, old) or self._wraps(old, new):
            return self._layered(old, new, place)
        if old.kind == new.kind and old.kind in _ALIKE:
            return _ALIKE[old.kind](self, old, new, place)
        if (old.kind, old.value, len(old.parts)) == (new.kind, new.value, len(new.parts)):
            return self._first(zip(old.parts, new.parts, strict=True), place)
        if old.kind == new.kind == "list" and place >= DEEP and set(old.parts) < set(new.parts):
            return None
        if (old.constant and new.constant) or (
            old.kind == new.kind and old.kind in ("list", "set") and place < CALLBACK
        ):
            return self._other_input(old, new, place)
        return self._rebuilt(old, new, place)

    def _is_same_value(self, old: Term, new: Term, place: int) -> bool:
        if old.value == new.value and place > OBSERVED and "bool" not in (old.kind, new.kind):
            return True
        if not old.kind == new.kind == "str":
            return place == CALLBACK and "none" in (old.kind, new.kind)  # nothing can have used its result
        if place >= DEEP and known.is_this_machine(old.value) and known.is_this_machine(new.value):
            return True
        before, after, answers = self._around
        if place != ANSWER and old in before and old not in after and new in after:
            return True
        if place > OBSERVED and old.value.count("\n") > 2 and old.value.split() == new.value.split():
            return not self._doubts or old.value.lstrip().startswith(("{", "["))  # only its layout changed
        if place > OBSERVED and (inserted := known.inserted_words(old.value, new.value)):
            return not self._doubts or not inserted.isdisjoint(answers)  # an input may grow to feed new checks
        if all(re.fullmatch(r"\w+(\.\w+)+", side.value) for side in (old, new)):  # such as a patch's target
            (home, _, was), (other, _, now) = old.value.rpartition("."), new.value.rpartition(".")
            if home == other and self.source.renamed(was, now):
                return True
        return self.source.moved_file(old.value, new.value)

    def _wraps(self, outer: Term, inner: Term) -> bool:
        return not inner.constant and inner in self.parts(outer)

    def _same_name(self, old: str, new: str) -> bool:
        return known.plain_spelling(old) == known.plain_spelling(new) or self.source.renamed(old, new)

    def _is_stand_in(self, old: Term, new: Term, place: int) -> bool:
        if place == CALLBACK or old.kind != "ref" or known.is_local(old) or self.source.removed(last_name(old)):
            return False
        return known.is_local(new) or (known.is_double(new) and not known.is_double(old))

    def _swap(self, old: Term, new: Term, place: int) -> Difference | None:
        """One name for another, with no rename behind it."""
        before, after = last_name(old), last_name(new)
        if place != ANSWER:
            if known.are_kindred(before, after) and not self.source.edited(before) and not self.source.added(after):
                return None  # it moves to an interface that was already there
            if not old.kind == new.kind == "ref" and (not self._doubts or self.source.removed(before)):
                return None
        return Difference("other", old, new)

    def _operations(self, old: Term, new: Term, place: int) -> Difference | None:
        if old.value != new.value:
            same_operands = old.parts == new.parts and not any(side.value[0].isalpha() for side in (old, new))
            return Difference("input", old, new) if same_operands else self._rebuilt(old, new, place)
        aligned = len(old.parts) == len(new.parts)
        if old.is_op("function", "class", "given", "extended"):
            compared = aligned and old.value != "given"
            return self._first(zip(old.parts, new.parts, strict=True), CALLBACK) if compared else None
        if not aligned:
            filtered = old.is_op("mapped", "some") and len(new.parts) > len(old.parts) and place <= OBSERVED
            return Difference("wrapped", old, new) if filtered else self._rebuilt(old, new, place)
        if place <= OBSERVED and old.is_op("cell", "later", "item", "key"):  # these hold where a value came from
            place = INPUT
        first = self._first(zip(old.parts[:1], new.parts, strict=False), place)
        operands = INPUT if place == OBSERVED and not old.is_op("and", "or", "if", "text") else place
        return first or self._first(zip(old.parts[1:], new.parts[1:], strict=True), operands)

    def _members(self, old: Term, new: Term, place: int) -> Difference | None:
        swap = self._substituted if place > OBSERVED else self._swap
        swapped = None if self._same_name(old.value, new.value) else swap(old, new, place)
        return swapped or self.difference(old.parts[0], new.parts[0], DEEP if place == ANSWER else place)

    def _references(self, old: Term, new: Term, place: int) -> Difference | None:
        if self._is_stand_in(old, new, place):
            return Difference("replaced", old, new)
        owner, other = receiver(old), receiver(new)
        if self._same_name(last_name(old), last_name(new)):
            if owner and other and known.is_member(old) and (known.is_member(owner) or old.value.endswith("__")):
                return self._references(owner, other, place)
            return Difference("replaced", old, new) if self.source.is_second_copy(old.value, new.value) else None
        whole_module = "package" in (old.value, new.value) or old is other or new is owner
        if (known.is_local(old) and known.is_local(new)) or (whole_module and place != ANSWER):
            return None
        if place <= OBSERVED:
            return self._swap(old, new, place)
        siblings = owner is other is not None and last_name(old)[:1].isupper()
        errors = known.is_error_type(old) and known.is_error_type(new) and known.is_standard(new) and place == INPUT
        if (siblings and place < CALLBACK) or (errors and not self.source.removed(last_name(old))):
            return self._other_input(old, new, place)
        return self._substituted(old, new, place) if owner is other is not None else None

    def _maps(self, old: Term, new: Term, place: int) -> Difference | None:
        shared = set(old.parts) & set(new.parts)
        lost, gained = ([item for item in side.parts if item not in shared] for side in (old, new))
        keys = INPUT if old.value == RECORD else place  # the tests may name their own fields as they like
        for item in lost[:200]:
            if partner := next((other for other in gained if self._same_key(item, other, keys)), None):
                lost.remove(item)
                gained.remove(partner)
                matters = place <= OBSERVED or not known.is_incidental(item.parts[0].value)
                if matters and (found := self.difference(item.parts[-1], partner.parts[-1], place)):
                    return found
        if not (lost or gained) or place <= OBSERVED:
            return Difference("input", old, new) if lost or gained else None
        asked_for = all(self.source.reshaped(str(item.parts[0].value)) for item in lost + gained if item.parts)
        excused = asked_for or place == CALLBACK or (place == DEEP and not lost)
        return None if excused else self._other_input(old, new, DEEP)

    def _same_key(self, old: Term, new: Term, place: int) -> bool:
        if not old.kind == new.kind == "pair":
            return old.kind == new.kind and bool(old.parts)
        before, after = old.parts[0], new.parts[0]
        if before.kind == after.kind == "str":
            tests = (self._same_name, self.source.renamed_key) if place > OBSERVED else (self.source.renamed,)
            return before is after or any(same(before.value, after.value) for same in tests)
        return self.difference(before, after, INPUT) is None

    def _calls(self, old: Term, new: Term, place: int) -> Difference | None:
        inner = place if place in (ANSWER, CALLBACK) else min(place + 1, DEEP)
        callee, other = old.parts[0], new.parts[0]
        before, after = last_name(callee), last_name(other)
        same_form = callee.kind == other.kind and len(old.parts) == len(new.parts)
        if known.is_double(old) and known.is_double(new):
            return self.difference(known.stubbed(old), known.stubbed(new), place)
        if self._is_stand_in(callee, other, place):
            return Difference("replaced", callee, other)
        if not (before and after):
            found = self.difference(callee, other, place)
        elif (
            self._same_name(before, after) or "package" in (before, after) or all(map(known.is_local, (callee, other)))
        ):
            if callee.kind != other.kind and len(old.parts) != len(new.parts):
                return self._rebuilt(old, new, inner)
            found = self._references(callee, other, place) if callee.kind == other.kind == "ref" else None
        elif place == OBSERVED and same_form and not known.is_standard(callee):
            found = self._swap(callee, other, place)
        elif place > OBSERVED and old.parts[1:] == new.parts[1:] and receiver(callee) is receiver(other):
            return (
                None if known.is_plumbing(old) and known.is_plumbing(new) else self._substituted(callee, other, place)
            )
        else:
            return self._rebuilt(old, new, place)
        if not found and callee.kind == other.kind == "attr":
            found = self.difference(callee.parts[0], other.parts[0], inner)
        return found or self._arguments(old, new, inner)

    def _arguments(self, old: Term, new: Term, place: int) -> Difference | None:
        (lost, before), (gained, after) = (split_arguments(side.parts[1:]) for side in (old, new))
        tuned = (key for key in before if known.is_incidental(key) and after.get(key, before[key]) is not before[key])
        if place == INPUT and any(before[key].constant and after[key].constant for key in tuned) and self._doubts:
            return Difference("input", old, new)
        before, after = ({k: v for k, v in side.items() if not known.is_incidental(k)} for side in (before, after))
        shared = [(before[key], after[key]) for key in before if key in after]
        if len(lost) == len(gained) and before.keys() == after.keys():
            found = self._first([*zip(lost, gained, strict=True), *shared], place)
            same_values = found and self.literals(old) == self.literals(new)
            return None if same_values and self.source.reshaped(called_name(new)) else found
        if found := self._first(shared, place):
            return found
        lost += self._only_in(before, after)
        gained += self._only_in(after, before)
        for value in lost[:50]:
            if partner := next((other for other in gained if self.difference(value, other, place) is None), None):
                lost.remove(value)
                gained.remove(partner)
        if not (lost or gained) or place == CALLBACK or (lost and gained and self.words(*lost) == self.words(*gained)):
            return None
        keys = before.keys() ^ after.keys()
        if place != ANSWER and any(map(self.source.reshaped, {called_name(old), called_name(new), *keys})):
            optional = place == INPUT and not lost and self._doubts and any(map(self.source.is_new_option, keys))
            return Difference("input", old, new) if optional else None
        if place == ANSWER or (place == INPUT and self.words(*lost) and self.words(*gained)):
            return Difference("input", old, new) if self.words(*lost, *gained) else None
        return self.doubt("input", old, new) if any(value.constant for value in lost + gained) else None

    def _only_in(self, named: dict[str, Term], others: dict[str, Term]) -> list[Term]:
        """Spelling out a default passes nothing new."""
        extra = ((key, value) for key, value in named.items() if key not in others)
        return [v for key, v in extra if v.kind not in SCALARS or not self.source.is_default(key, v.value)]

    def _layered(self, old: Term, new: Term, place: int) -> Difference | None:
        """One is the other with something around it."""
        added = self._wraps(new, old)
        outer, inner = (new, old) if added else (old, new)
        around = self.parts(outer) - self.parts(inner)
        layers = {last_name(part) or part.value for part in around if part.kind in ("ref", "attr", "op")}
        if added and place == OBSERVED and layers in ({"str"}, {"String"}):  # a value of any type now passes
            return self.doubt("wrapped", old, new)
        if place == CALLBACK or known.all_lossless(layers):
            return None
        if added and place <= INPUT and known.any_lossy(layers - {"if"} if inner.kind == "ref" else layers):
            return Difference("wrapped" if place == OBSERVED else "input", old, new)
        if place > OBSERVED and not any(part.constant for part in around):
            prepared = added and place == INPUT and new.kind == "call" and not known.is_plumbing(new)
            return self.doubt("input", old, new) if prepared else None
        if not added and place <= OBSERVED and not any(map(self.source.edited, layers)):
            return None
        if self.source.reshaped(called_name(inner)) and place != ANSWER:
            return None
        return self.doubt("input" if place != OBSERVED else "wrapped" if added else "other", old, new)

    def _rebuilt(self, old: Term, new: Term, place: int) -> Difference | None:
        """The two have different shapes."""
        if place == CALLBACK or self._is_named_value(old, new):
            return None
        if place <= INPUT and old.constant and new.is_op("if", "or", "one of") and old in new.parts:
            return Difference("input", old, new)  # it is now only one of the possible values
        lost, gained = self._missing(old, new), self._missing(new, old)
        if place > OBSERVED:
            if place == INPUT and old in self.parts(new) and known.any_lossy(self.names(new)):
                return Difference("input", old, new)
            written_out = new.constant and place == INPUT
            computed = old.constant and known.exercised_by(new) is not None
            computed |= place == INPUT and old.kind == new.kind == "call" and not self.words(new)
            return (
                self.doubt("input", old, new)
                if (lost and (gained or computed)) or (written_out and (lost or gained))
                else None
            )
        if place == OBSERVED and called_name(new).startswith("unwrap_or"):
            return Difference("wrapped", old, new)
        if place == OBSERVED and self.names(old) and not self.names(new):
            return Difference("replaced", old, new)
        if (lost and gained) or ((old.constant or new.constant) and (lost or gained)):
            return Difference("input", old, new)
        if gained and known.any_lossy(self._operators(new) - self._operators(old) - {"/", "if"}):
            return Difference("wrapped" if place == OBSERVED else "input", old, new)
        if place == ANSWER:
            return self._rebuilt_answer(old, new)
        if known.any_lossy(self.names(new) - self.names(old)) and self.names(old) <= self.names(new):
            return Difference("wrapped", old, new)
        exercised = known.exercised_by(old)
        return self.doubt("other", old, new) if exercised and exercised not in self.names(new) else None

    def _rebuilt_answer(self, old: Term, new: Term) -> Difference | None:
        is_text = any(side.is_op("text") for side in (old, new))
        if (is_text and self.words(old) != self.words(new)) or (old.constant != new.constant and not self.words(old)):
            return Difference("input", old, new)
        is_type = old.kind == new.kind == "call" and all(called_name(side)[:1].isupper() for side in (old, new))
        if is_type and not known.is_local(old.parts[0]) and not known.is_standard(old.parts[0]):
            return Difference("other", old, new)
        computed = known.exercised_by(new) and not known.exercised_by(old)  # perhaps by the code under test
        if computed and old.constant and not called_name(new)[:1].isupper():
            return Difference("input", old, new)
        exercised = known.exercised_by(old)
        unrelated = exercised and exercised not in self.names(new) and not self.words(old) & self.words(new)
        return self.doubt("other", old, new) if computed or unrelated or "ref" in (old.kind, new.kind) else None

    def _operators(self, value: Term) -> set[str]:
        return {part.value for part in self.parts(value) if part.kind == "op"}

    def _is_named_value(self, old: Term, new: Term) -> bool:
        """One is a literal, and the other is a constant of the source with that very value."""
        name, value = (new, old) if new.kind == "ref" else (old, new)
        if name.kind != "ref" or value.kind not in ("str", "num"):
            return False
        return self.source.has_constant(last_name(name), value.value, before=name is old)

    def _missing(self, old: Term, new: Term) -> set[str]:
        """Words of one term's literals that the other has neither in a literal nor in a name."""
        spelt = {word.lower() for word in known.words_in(self.names(new))}
        return {word for word in self.words(old) - self.words(new) if word.lower() not in spelt}


_ALIKE = {
    "ref": Likeness._references,
    "call": Likeness._calls,
    "attr": Likeness._members,
    "map": Likeness._maps,
    "op": Likeness._operations,
}
