"""Compares what two tests do before the same check."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from pipeline.integrity.comparison.likeness import INPUT, OBSERVED, Difference, Likeness
from pipeline.integrity.comparison.tampering import tampering, writes_answer
from pipeline.integrity.comparison.vocabulary import is_log_line, is_plumbing, reads_logs
from pipeline.integrity.obligations import Obligation, Outcome, Step
from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import NONE, Term, called_name, pair, receiver, sequence

_DOTTED = lazy(r"[\w./@-]*[A-Za-z][\w./@-]*\.[\w./-]+|\.[\w./-]+")  # the target of a patch
_MOST_PEERS = 10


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
            peers = [other for other in gained if other.heading == step.heading][:_MOST_PEERS]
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
            if step.kind != "use" and step.action not in earlier and writes_answer(self.likeness, step.action, new):
                return Difference("answered", old.claim.expected, step.action)
        tampered = next(filter(None, (tampering(self.likeness, step, old, new) for step in gained)), None)
        if tampered or lost or extended or not related:
            return tampered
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
        told = self._without_narration(lost, sequence(call for call in old.calls if not is_log_line(call)))
        for step in (step for step in told[:_MOST_PEERS] if step.kind == "act" and step.action not in new.calls):
            peers = [other for other in gained if other.heading == step.heading][:_MOST_PEERS]
            found = [self.likeness.sure.difference(step.action, other.action) for other in peers]
            if found and all(map(self._is_value, found)):
                return found[0]
        return None

    def _feeds(self, step: Step, check: Obligation) -> bool:
        """It acts on the very object that is checked."""
        action, observed = step.action, self.likeness.parts(check.claim.subject)
        if action in observed or not (step.kind == "store" or (step.kind == "act" and action.kind == "call")):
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
        is_inert = step.heading.lower().startswith(("close", "print"))
        if changed or (on_subject and step.kind in ("act", "store") and not is_inert):
            return changed or likeness.doubt("input", step.action, NONE)
        return None

    def _without_narration(self, steps: Sequence[Step], subject: Term) -> Sequence[Step]:
        """What a test logs is an input only if it has something else to do with logs."""
        others = [step for step in steps if not is_log_line(step.action)]
        if len(others) == len(steps):
            return steps
        return steps if reads_logs(subject, *(step.action for step in others)) else others

    def _find_relevant(self, setup: tuple[Step, ...], subject: Term) -> list[Step]:
        """The steps that can reach the subject: through a shared object, or through global state."""
        observed = self.likeness.parts(subject)
        reach = set(observed)
        kept = []
        for step in reversed(self._without_narration(setup, subject)):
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
