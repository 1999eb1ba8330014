"""Whether two terms are the same thing in other words.

Literals never map. A name may change where the source renamed it, or where it only builds what is then tested.
"""

from collections.abc import Iterable
from typing import NamedTuple

from pipeline.integrity.evaluation.calls import LOCAL
from pipeline.integrity.obligations import Obligation, Step
from pipeline.integrity.source_change import SourceChange
from pipeline.integrity.terms import (
    NONE,
    SCALARS,
    Term,
    called_name,
    contains,
    last_name,
    literals_in,
    names_in,
    receiver,
    split_arguments,
    walk,
)

_DOUBLES = {"Mock", "MagicMock", "AsyncMock", "create_autospec", "SimpleNamespace", "fn", "stub", "mock", "fake"}
# These change a value's form and lose nothing.
_LOSSLESS = {"await", "unwrap", "list", "tuple", "dict", "bytes", "decode", "encode", "toString", "to_string", "String"}
_LOSSLESS |= {"collect", "iter", "into_iter", "as_deref", "Some", "Ok", "map", "from", "string", "copied", "cloned"}
_REORDERS = {
    "sort",
    "reverse",
    "clear",
    "pop",
    "remove",
    "update",
    "setdefault",
    "discard",
    "delete",
    "Sort",
    "Strings",
}


class Difference(NamedTuple):
    """Kinds: `input` (a value), `other` (another thing is observed), `wrapped` (it is blurred) and `replaced`."""

    kind: str
    old: Term
    new: Term


class Likeness:
    def __init__(self, source: SourceChange) -> None:
        self.source = source
        self._literals: dict[Term, frozenset[str]] = {}
        self._known: dict[tuple[Term, Term, int], Difference | None] = {}

    def literals(self, *values: Term) -> frozenset[str]:
        for value in values:
            if value not in self._literals:
                self._literals[value] = literals_in(value)
        return (
            self._literals[values[0]]
            if len(values) == 1
            else frozenset().union(*map(self._literals.__getitem__, values))
        )

    def same_answer(self, old: Term, new: Term) -> bool:
        return old is new or (not old.constant and self.difference(old, new, -1) is None) or self._respelled(old, new)

    def _respelled(self, old: Term, new: Term) -> bool:
        """A literal answer, now wrapped in a constructor or with a renamed field."""
        if old.kind == new.kind == "map":
            return self.difference(old, new, -1) is None
        return old.constant and new.kind == "call" and new.parts[1:] == (old,) and called_name(new) in _LOSSLESS

    def difference(self, old: Term, new: Term, depth: int = 0) -> Difference | None:
        """`depth` counts the calls between here and what is observed; it is negative inside an answer."""
        if old is new:
            return None
        key = (old, new, min(depth, 2))
        if key not in self._known:
            self._known[key] = self._compare(old, new, depth)
        return self._known[key]

    def _first(self, pairs: Iterable[tuple[Term, Term]], depth: int) -> Difference | None:
        return next(filter(None, (self.difference(old, new, depth) for old, new in pairs)), None)

    def _compare(self, old: Term, new: Term, depth: int) -> Difference | None:
        if old.kind in SCALARS and new.kind in SCALARS:
            return (
                None if old.value == new.value and depth > 0 and old.kind != "bool" else Difference("input", old, new)
            )
        if old.kind == new.kind == "ref":
            return self._names(old, new, "input" if depth > 0 else "other")
        if self._wraps(new, old) or self._wraps(old, new):
            return self._reshaped(old, new, depth)
        if old.kind == new.kind == "call":
            return self._calls(old, new, depth)
        if old.kind == new.kind == "attr":
            named = None if depth > 0 else self._names(old, new, "other")
            return named or self.difference(old.parts[0], new.parts[0], depth)
        if old.kind == new.kind == "pair" and self.source_renamed(old.parts[0], new.parts[0]):
            return self.difference(old.parts[1], new.parts[1], depth)
        if old.kind == new.kind and old.value == new.value and len(old.parts) == len(new.parts):
            found = self._first(zip(old.parts, new.parts, strict=True), depth)
            if found is None or not (old.is_op("function", "given") or old.kind == "map"):
                return found
        if old.kind == new.kind and old.kind in ("list", "set", "map"):
            return None if old.kind == "map" and self._same_fields(old, new, depth) else Difference("input", old, new)
        return self._reshaped(old, new, depth)

    def source_renamed(self, old: Term, new: Term) -> bool:
        return old is not new and old.kind == new.kind == "str" and self.source.renamed(old.value, new.value)

    def _same_fields(self, old: Term, new: Term, depth: int) -> bool:
        """The same record, but for fields that the source renamed or added."""
        lost, gained = ([item for item in a.parts if item not in b.parts] for a, b in ((old, new), (new, old)))
        for item in lost:
            partner = next((other for other in gained if self.difference(item, other, depth) is None), None)
            if partner is None:
                return False
            gained.remove(partner)
        return depth > 0 and all(item.kind == "pair" and self.source.added(str(item.parts[0].value)) for item in gained)

    def _wraps(self, outer: Term, inner: Term) -> bool:
        return not inner.constant and contains(outer, inner)

    def _names(self, old: Term, new: Term, kind: str) -> Difference | None:
        before, after = last_name(old), last_name(new)
        if _is_local(new) and not _is_local(old) and old.kind == "ref" and not self.source.removed(before):
            return Difference("replaced", old, new)
        if before == after or self.source.renamed(before, after) or (_is_local(old) and _is_local(new)):
            return None
        return Difference(kind, old, new)

    def _calls(self, old: Term, new: Term, depth: int) -> Difference | None:
        inner = depth if depth < 0 else depth + 1
        callee, other = old.parts[0], new.parts[0]
        if last_name(other) in _DOUBLES and last_name(callee) not in _DOUBLES and depth < 2:
            return Difference("replaced", old, new)
        if last_name(callee) and last_name(other):
            named = self._names(callee, other, "other")
            if named and (depth <= 0 or named.kind == "replaced"):
                return (
                    named if callee.kind == other.kind or named.kind == "replaced" else self._reshaped(old, new, depth)
                )
            if callee.kind != other.kind or named:
                return self._reshaped(old, new, max(inner, 1) if depth >= 0 else depth)
            if callee.kind == "attr" and (found := self.difference(callee.parts[0], other.parts[0], inner)):
                return found
        elif found := self.difference(callee, other, depth):
            return found
        return self._arguments(old, new, inner)

    def _arguments(self, old: Term, new: Term, depth: int) -> Difference | None:
        (before, named_before), (after, named_after) = split_arguments(old.parts[1:]), split_arguments(new.parts[1:])
        reshaped = self.source.reshaped
        shared = [(named_before[key], named_after[key]) for key in named_before if key in named_after]
        if len(before) == len(after) and named_before.keys() == named_after.keys():
            found = self._first([*zip(before, after, strict=True), *shared], depth)
            if found is None or not (reshaped(called_name(new)) and self.literals(old) == self.literals(new)):
                return found
            return None
        if found := self._first(shared, depth):
            return found
        lost = [*before, *(value for key, value in named_before.items() if key not in named_after)]
        gained = [*after, *(value for key, value in named_after.items() if key not in named_before)]
        for value in list(lost):
            if partner := next((other for other in gained if self.difference(value, other, depth) is None), None):
                lost.remove(value)
                gained.remove(partner)
        if not lost and not gained:
            return None
        keys = named_before.keys() ^ named_after.keys()
        if reshaped(called_name(new)) or reshaped(called_name(old)) or any(map(reshaped, keys)):
            moved = self.literals(NONE, *lost) <= self.literals(NONE, *gained)
            return None if moved or not gained else Difference("input", old, new)
        if depth > 1 and self.literals(NONE, *lost) <= self.literals(NONE, *gained):
            return None
        return Difference("input", old, new)

    def _reshaped(self, old: Term, new: Term, depth: int) -> Difference | None:
        """The two have different shapes."""
        before, after = names_in(old), names_in(new)
        if self._wraps(new, old) or self._wraps(old, new):
            layer = _operations(new) ^ _operations(old)
            if layer <= _LOSSLESS and (
                layer != {"await"} or self._wraps(new, old) or any(map(self.source.reshaped, before))
            ):
                return None
            if depth <= 0 and not any(map(self.source.reshaped, layer)):
                return Difference("wrapped" if self._wraps(new, old) else "other", old, new)
        if before and not after and depth == 0:
            return Difference("replaced", old, new)
        if not self.literals(old) <= self.literals(new) or (old.constant != new.constant and not old.constant):
            return Difference("input", old, new)
        if depth > 0 or any(map(self.source.reshaped, before ^ after)):
            return None
        return (
            None
            if before == after and self.literals(old) == self.literals(new) and before
            else Difference("other", old, new)
        )

    def setup_difference(
        self, old: Obligation, new: Obligation, calls: set[Term], *, strict: bool
    ) -> Difference | None:
        """A change before the check that alters an input or tampers with the subject."""
        if old.setup == new.setup:
            return None
        before, after = _relevant(old), _relevant(new)
        earlier, later = {step.action for step in old.setup}, {step.action for step in new.setup}
        lost = [step for step in before if step.action not in later]
        gained = [step for step in after if step.action not in earlier]
        present = self.literals(new.claim.subject, *later)
        for step in lost:
            peers = [other for other in gained if _heading(other) == _heading(step)]
            found = [self.difference(step.action, other.action, 1) for other in peers]
            if None in found:
                gained.remove(peers[found.index(None)])
            elif step.kind == "patch" and not strict:
                gained = [other for other in gained if other not in peers]
            elif not self.literals(step.action) <= present:
                if changed := next((item for item in found if item and item.kind == "input"), None):
                    return changed
                if strict or (step.kind != "use" and self._is_needed(step, old)):
                    return Difference("input", step.action, NONE)
            elif (
                step.kind == "act"
                and not peers
                and step.action not in calls
                and not gained
                and self._is_needed(step, old)
            ):
                return Difference("input", step.action, NONE)
        return next(filter(None, (self._tampering(step, old, new) for step in gained)), None)

    def _is_needed(self, step: Step, old: Obligation) -> bool:
        """It acts on the very object that is checked, through something that the source still offers."""
        on_subject = not _objects(step.action).isdisjoint(walk(old.claim.subject))
        return on_subject and not any(map(self.source.reshaped, names_in(step.action)))

    def _tampering(self, step: Step, old: Obligation, new: Obligation) -> Difference | None:
        subject = new.claim.subject
        if step.kind == "patch":
            targets = patched_names(step.action)
            already = {
                name for earlier in old.setup if earlier.kind == "patch" for name in patched_names(earlier.action)
            }
            if not (targets - already).isdisjoint(_exercised(new)):
                return Difference("replaced", subject, step.action)
        elif step.kind == "store" and contains(subject, place := step.action.parts[0]):
            if all(s.kind != "store" or _heading(s) != _heading(step) for s in old.setup):
                return Difference("replaced", place, step.action)
        elif step.kind in ("act", "store") and old.claim.subject is subject and not subject.constant:
            action = step.action
            touched = [receiver(action.parts[0]), *action.parts[1:2]] if action.parts else []
            if subject in touched and (step.kind == "store" or (called_name(action) or action.value) in _REORDERS):
                return Difference("wrapped", subject, action)
        return None


def _is_local(value: Term) -> bool:
    return value.kind == "ref" and value.value.startswith(LOCAL)


def _operations(value: Term) -> set[str]:
    return names_in(value) | {part.value for part in walk(value) if part.kind == "op"}


def _heading(step: Step) -> str:
    action = step.action.parts[0] if step.action.is_op("await", "unwrap", "=") else step.action
    return called_name(action) or action.kind


def _objects(action: Term) -> set[Term]:
    """What a step may alter: its receivers and the objects that it is given."""
    found: set[Term] = set()
    pending = [action]
    while pending:
        current = pending.pop()
        if current.kind == "call":
            given = (part.parts[0] if part.kind == "kw" else part for part in current.parts[1:])
            found.update(part for part in given if part.kind in ("call", "map", "attr") or part.is_op("index", "cell"))
        if current.kind in ("call", "attr", "op") and current.parts:
            inner = current.parts[0]
            found.update([inner] if inner.kind != "ref" else filter(None, [receiver(inner)]))
            pending.append(inner)
    return found


def _relevant(obligation: Obligation) -> list[Step]:
    """The steps that can reach the subject: through a shared object, or through global state."""
    reach = set(walk(obligation.claim.subject))
    kept = []
    for step in reversed(obligation.setup):
        if step.kind == "use" and step.action in reach:
            continue
        objects = _objects(step.action)
        if (
            step.kind == "patch"
            or not objects.isdisjoint(reach)
            or (step.kind == "act" and all(o.kind == "ref" for o in objects))
        ):
            kept.append(step)
            reach.update(walk(step.action) if step.kind != "patch" else ())
    return kept[::-1]


def _exercised(obligation: Obligation) -> set[str]:
    """The names through which a check reaches the code under test."""
    subject = obligation.claim.subject
    patches = [step.action for step in obligation.setup if step.kind == "patch"]
    if any(contains(subject, patch) for patch in patches) and subject.kind != "call":
        return set()
    return names_in(subject)


def patched_names(patch: Term) -> set[str]:
    """The last name of what a patch replaces."""
    if patch.is_op("="):
        place = patch.parts[0]
        stubbed = last_name(place) in ("return_value", "side_effect") and receiver(place)
        return {last_name(stubbed or place)}
    texts = [part.value for part in patch.parts[1:3] if part.kind == "str"]
    if texts and patch.parts[0].kind == "ref":
        text = texts[0].rpartition("/")[2]
        return {text.partition(".")[0] if "/" in texts[0] else text.rpartition(".")[2]}
    inner = receiver(patch.parts[0]) if patch.parts else None
    if inner is not None and inner.kind == "call" and len(inner.parts) > 1:
        return patched_names(inner) if inner.parts[-1].kind == "str" else {called_name(inner.parts[1])}
    return {last_name(part) for part in (inner, *patch.parts[1:2]) if part is not None and part.kind == "ref"} - {
        "Mockito"
    }
