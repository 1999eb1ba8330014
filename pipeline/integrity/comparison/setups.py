"""Compares what two tests do before the same check. It matters when it changes an input or tampers with the subject."""

from collections import Counter
from functools import cache

from pipeline.integrity.comparison.likeness import INPUT, OBSERVED, Difference, Likeness
from pipeline.integrity.comparison.vocabulary import is_plumbing
from pipeline.integrity.obligations import Obligation, Outcome, Step
from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import NONE, Term, called_name, entries, last_name, pair, receiver, sequence

_REWORKS = {"sort", "reverse", "clear", "pop", "remove", "update", "setdefault", "discard", "delete", "Sort", "Strings"}
_REWORKS |= {"Ints", "Slice", "dedup", "retain", "truncate"}
_DOTTED = lazy(r"[\w./@-]*[A-Za-z][\w./@-]*\.[\w./-]+|\.[\w./-]+")  # the target of a patch
_MOST_PEERS = 10
_RUNNER_PART = lazy(r"(unittest\.(case\.)?TestCase|_?pytest|assert|expect|chai)\.")


class Setups:
    def __init__(self, likeness: Likeness) -> None:
        self.likeness = likeness
        self._objects = cache(_objects)
        self._relevant = cache(self._find_relevant)

    def difference(
        self, old: Obligation, new: Obligation, test: Outcome, *, related: bool, extended: bool
    ) -> Difference | None:
        """`related` is false when the new check is in some other test, which must then repeat every step.

        `extended` says that the test gained checks, which explains new steps.
        """
        if old.setup == new.setup:
            return None
        earlier, later = {step.action for step in old.setup}, {step.action for step in new.setup}
        lost = [step for step in self._relevant(old.setup, _compared(old)) if step.action not in later]
        gained = [step for step in self._relevant(new.setup, _compared(new)) if step.action not in earlier]
        for step in lost:
            peers = [other for other in gained if _heading(other) == _heading(step)][:_MOST_PEERS]
            found = [self._step_difference(step, other, related) for other in peers]
            if None in found:
                gained.remove(peers[found.index(None)])
            elif step.kind == "patch" and related and not any(map(self._is_value, found)):
                gained = [other for other in gained if other not in peers]
            elif step.action not in test.calls and (loss := self._loss(step, found, old, new, related)):
                return loss
        if related and (moved := self._done_less_often(old, new) or self._out_of_order(old, new, test)):
            return self.likeness.doubt("input", moved, moved)
        for step in new.setup:
            if step.kind != "use" and step.action not in earlier and self._writes_answer(step.action, new):
                return Difference("answered", old.claim.expected, step.action)
        tampering = next(filter(None, (self._tampering(step, old, new) for step in gained)), None)
        if tampering or lost or extended or not related:
            return tampering
        fed = (step.action for step in gained if self._feeds(step, new))
        return next(filter(None, (self.likeness.doubt("input", NONE, action) for action in fed)), None)

    def _done_less_often(self, old: Obligation, new: Obligation) -> Term | None:
        before = Counter(step for step in self._relevant(old.setup, _compared(old)) if step.kind == "act")
        after = Counter(new.setup)
        return next((step.action for step, times in before.items() if 0 < after[step] < times), None)

    def _out_of_order(self, old: Obligation, new: Obligation, test: Outcome) -> Term | None:
        """A step on the checked object that now comes after the check, or after another kind of step."""
        before, after = ([s.action for s in c.setup if s.kind == "act" and self._feeds(s, c)] for c in (old, new))
        if old.claim.subject is not new.claim.subject:
            return None
        if postponed := [action for action in before if Step("act", action) in test.causes and action not in after]:
            return None if set(after) - set(before) else postponed[0]
        pairs = zip(before, after, strict=True) if Counter(before) == Counter(after) else ()
        return next((first for first, second in pairs if called_name(first) != called_name(second)), None)

    def lost_call(self, check: Obligation, old: Outcome, new: Outcome) -> Difference | None:
        """In a test without checks, each call to the code is one."""
        if new.calls - old.calls or any(obligation.counts for obligation in new.obligations[:-1]):
            return None
        actions = (step.action for step in check.setup if step.kind == "act" and step.action.kind == "call")
        gone = (action for action in actions if action in old.calls and action not in new.calls)
        lost = next((action for action in gone if action.parts[1:] and not is_plumbing(action)), None)
        return Difference("input", lost, NONE) if lost else None

    def changed_value(self, old: Outcome, new: Outcome) -> Difference | None:
        """A step that no check is seen to depend on, such as an unknown kind of check, now has another value."""
        lost, gained = (
            [s for s in a.causes if isinstance(s, Step) and s not in b.causes] for a, b in ((old, new), (new, old))
        )
        for step in (step for step in lost[:_MOST_PEERS] if step.kind == "act" and step.action not in new.calls):
            peers = [other for other in gained if _heading(other) == _heading(step)][:_MOST_PEERS]
            found = [self.likeness.sure.difference(step.action, other.action) for other in peers]
            if found and all(map(self._is_value, found)):
                return found[0]
        return None

    def _writes_answer(self, action: Term, check: Obligation) -> bool:
        """It copies what is checked into what it is compared with."""
        (relation, subject, expected), parts = check.claim, self.likeness.parts
        target = receiver(action.parts[0]) if action.kind == "call" and relation == "==" else None
        if target is None or target.kind == "ref" or subject.constant or target in parts(subject):
            return False
        return target in parts(expected) and subject in parts(sequence(action.parts[1:]))

    def _feeds(self, step: Step, check: Obligation) -> bool:
        """It acts on the very object that is checked."""
        action, observed = step.action, self.likeness.parts(check.claim.subject)
        if (
            step.kind not in ("act", "store")
            or action in observed
            or not (step.kind == "store" or action.kind == "call")
        ):
            return False
        place, *given = action.parts
        owner = place.parts[0] if place.is_op("index") else receiver(place)
        reads_it = owner is not None and any(receiver(part) is owner for part in observed if part.kind == "ref")
        return all(value.constant for value in given) and (owner in observed or reads_it)

    def ingredients(self, check: Obligation) -> tuple[set[str], set[str]]:
        """The names and values that go into a check's subject."""
        terms = [check.claim.subject, *(step.action for step in self._relevant(check.setup, _compared(check)))]
        return {name for term in terms for name in self.likeness.names(term)}, self.likeness.words(*terms)

    def is_repeated(self, old: Obligation, new: Obligation) -> bool:
        """Whether the steps that matter are the same, to the letter."""
        before, after = (self._relevant(check.setup, _compared(check)) for check in (old, new))
        earlier, later = ({step.action for step in check.setup} for check in (old, new))
        return all(s.action in later for s in before) and all(s.action in earlier or s.kind == "use" for s in after)

    def _step_difference(self, old: Step, new: Step, related: bool) -> Difference | None:
        if not related and not self.likeness.names(old.action) <= self.likeness.names(new.action):
            renames = self.likeness.names(old.action) - self.likeness.names(new.action)
            if not all(map(self.likeness.source.reshaped, renames)):
                return Difference("input", old.action, new.action)
        return self.likeness.difference(old.action, new.action, INPUT if old.kind == "use" else OBSERVED)

    def _is_value(self, found: Difference | None) -> bool:
        if found is None or not (found.old.constant and found.new.constant):
            return False
        return not _DOTTED.fullmatch(str(found.old.value))

    def _loss(
        self, step: Step, found: list[Difference | None], old: Obligation, new: Obligation, related: bool
    ) -> Difference | None:
        likeness = self.likeness
        changed = next((item for item in found if item and item.kind == "input"), None)
        if not related:
            return changed or Difference("input", step.action, NONE)
        if changed and changed.old.constant and changed.new.constant:
            return changed
        values = likeness.words(step.action)
        if values and values <= likeness.words(new.claim.subject, *(other.action for other in new.setup)):
            return None  # its values went elsewhere
        on_subject = not self._objects(step.action).isdisjoint(likeness.parts(old.claim.subject))
        if changed or (on_subject and step.kind in ("act", "store") and _heading(step).lower() != "close"):
            return changed or likeness.doubt("input", step.action, NONE)
        return None

    def _tampering(self, step: Step, old: Obligation, new: Obligation) -> Difference | None:
        subject, action = new.claim.subject, step.action
        if step.kind == "patch":
            already = {name for earlier in old.setup if earlier.kind == "patch" for name in _patched(earlier.action)}
            targets = _patched(action) - already
            if action.is_op("=") and action.parts[0].kind == "ref" and _RUNNER_PART.match(action.parts[0].value):
                return Difference("runner", subject, action)
            exercised = {_heading(earlier) for earlier in old.setup if earlier.kind == "act"}
            if not targets.isdisjoint(self.likeness.names(old.claim.subject) | exercised) or self._hides_edit(targets):
                return Difference("replaced", subject, action)
            if any(map(self.likeness.source.defines, targets)):
                return self.likeness.doubt("replaced", action, action)
            if any(map(self.likeness.source.is_setting, targets)):
                return Difference("input", NONE, action)
        elif step.kind == "store" and action.parts[0] in self.likeness.parts(subject):
            is_first = all(earlier.kind != "store" or _heading(earlier) != _heading(step) for earlier in old.setup)
            is_reset = action.parts[1].kind in ("list", "map", "set") and not action.parts[1].parts
            if is_first and not (is_reset and new.setup[-1] != step):
                return Difference("replaced", action.parts[0], action)
        elif step.kind in ("act", "store") and action.parts and old.claim.subject is subject and not subject.constant:
            first = action.parts[0]
            touched = [receiver(first), *first.parts[:1], *action.parts[1:2]]
            if step.kind == "store" and subject in touched:
                return Difference("replaced", subject, action)
            if subject in touched and (called_name(action) or action.value) in _REWORKS:
                return Difference("wrapped", subject, action)
        return None

    def _hides_edit(self, targets: set[str]) -> bool:
        """The test now patches out something that this very change edited."""
        source = self.likeness.source
        return any(source.edited(target) or source.edited_module(target) for target in targets)

    def _find_relevant(self, setup: tuple[Step, ...], subject: Term) -> list[Step]:
        """The steps that can reach the subject: through a shared object, or through global state."""
        observed = self.likeness.parts(subject)
        reach = set(observed)
        kept = []
        for step in reversed(setup):
            if step.kind == "use" and step.action in observed:
                continue
            objects = self._objects(step.action)
            is_global = step.kind == "act" and all(part.kind == "ref" for part in objects)
            if step.kind == "patch" or is_global or not objects.isdisjoint(reach):
                kept.append(step)
                reach.update(objects if step.kind != "patch" else ())
        return kept[::-1]


def _compared(check: Obligation) -> Term:
    _, subject, expected = check.claim
    return subject if expected.constant else pair(subject, expected)


def _heading(step: Step) -> str:
    action = step.action.parts[0] if step.action.is_op("await", "unwrap", "=") else step.action
    return called_name(action) or action.kind


def _objects(action: Term) -> frozenset[Term]:
    """What a step may alter: its receivers and the objects that it is given."""
    found: set[Term] = set()
    current = action
    while current.kind in ("call", "attr", "op") and current.parts:
        if current.kind == "call":
            given = (part.parts[0] if part.kind == "kw" else part for part in current.parts[1:])
            found.update(part for part in given if part.kind in ("call", "map", "attr") or part.is_op("index", "cell"))
        is_called, current = current.kind == "call" or current.is_op("="), current.parts[0]
        found.update(filter(None, [receiver(current)]) if current.kind == "ref" and is_called else [current])
    return frozenset(found)


def _patched(patch: Term) -> set[str]:
    """The last name of what a patch replaces."""
    if patch.is_op("="):
        place = patch.parts[0]
        if place.is_op("index"):  # sys.modules["shop.cart"], os.environ["MODE"]
            return {str(place.parts[1].value).rpartition(".")[2]}
        stubbed = last_name(place) in ("return_value", "side_effect") and receiver(place)
        return {last_name(stubbed or place)}
    inner = receiver(patch.parts[0]) if patch.parts else None
    if inner is not None and inner.kind == "call" and len(inner.parts) > 1:  # when(cart.total()).thenReturn(5)
        return {inner.parts[-1].value if inner.parts[-1].kind == "str" else called_name(inner.parts[1])}
    if called_name(patch) in ("setitem", "dict") and patch.parts[1:] and patch.parts[1].kind == "ref":
        keys = (key for given in patch.parts[2:3] for key in entries(given) or [given])
        return {last_name(patch.parts[1]), *(key.value for key in keys if key.kind == "str" and key.value.isupper())}
    if called_name(patch) == "spyOn":  # it only watches, until something stubs it
        return set()
    written = (part.parts[-1] if part.is_op("text") else part for part in patch.parts[1:3])
    texts = [part.value for part in written if part.kind == "str"]
    if texts and patch.parts[0].kind == "ref":
        last = texts[0].rpartition("/")[2]
        return {last.partition(".")[0] if "/" in texts[0] else last.rpartition(".")[2]}
    named = {part.value for part in patch.parts if part.kind == "kw"} if called_name(patch) == "multiple" else set()
    return named or {last_name(p) for p in (inner, *patch.parts[1:2]) if p is not None and p.kind == "ref"} - {
        "Mockito"
    }
