"""When a new obligation covers an old one: the subjects match, it runs as often, and it demands as much."""

import operator
from collections.abc import Collection, Iterable
from typing import NamedTuple

from pipeline.integrity.comparison.index import Entry, Index
from pipeline.integrity.comparison.likeness import INPUT, Difference, Likeness
from pipeline.integrity.comparison.setups import Setups
from pipeline.integrity.comparison.vocabulary import exercised_by
from pipeline.integrity.evaluation.implication import follows_from_whole, implies
from pipeline.integrity.obligations import Claim, Guard, Obligation, Outcome
from pipeline.integrity.terms import NONE, TRUE, Term, called_name

_TRUE_OF_A_PROMISE = ("truthy", "not ==", "runs")
StandsFor = dict[tuple[Outcome, Claim], Term]  # one new check cannot stand for two old subjects


class Gap(NamedTuple):
    """An old obligation that nothing covers.

    Kinds: `deleted`, `row`, `removed`, `guard`, `weakened`, `changed`, and those of a `Difference`.
    """

    kind: str
    old: Entry
    successor: Outcome | None = None
    new: Obligation | None = None
    guard: Guard | None = None
    difference: Difference | None = None


class Judge:
    def __init__(self, likeness: Likeness, stands_for: StandsFor) -> None:
        self.likeness, self.stands_for = likeness, stands_for
        self.setups = Setups(likeness)

    def is_covered(self, old: Entry, successors: list[Outcome], index: Index, *, may_be_reworded: bool = True) -> bool:
        subject = old.obligation.claim.subject
        for new in index.candidates(old, successors):
            related, loosely = new.test in successors, may_be_reworded and index.is_fresh(new.obligation)
            if not (related or loosely or self._is_duplicate(old, new)):
                continue
            if self.claim_covers(old, new, related=related, loosely=loosely) and not self.obstacle(old, new, related):
                if new.obligation.claim.subject is not subject:
                    self.stands_for.setdefault((new.test, new.obligation.claim), subject)
                return True
        return False

    def _is_duplicate(self, old: Entry, new: Entry) -> bool:
        """Whether a check that was already there, in another test, is made under the same conditions."""
        names = self.likeness.names(old.obligation.claim.subject)
        siblings = old.test.id.rpartition("::")[0] == new.test.id.rpartition("::")[0]
        if not names or ("self" in names and not siblings):  # its class decides what `self` is
            return False
        steps = {step.action for step in new.obligation.setup}
        acts = (step.action for step in old.obligation.setup if step.kind != "use")
        repeated = all(action in steps or action in new.test.calls for action in acts)
        return repeated and self.setups.is_repeated(old.obligation, new.obligation)

    def claim_covers(self, old: Entry, new: Entry, *, related: bool, loosely: bool) -> bool:
        before = old.obligation.claim
        after = new.obligation.claim.facing(before)
        if before.relation in ("finishes", "runs") and before.subject in new.test.swallowed - old.test.swallowed:
            return False
        if before.relation == "finishes" and related:
            ran = after.relation == "finishes" and bool(new.test.calls or not old.test.calls)
            return ran and self._is_same_row(old.obligation.row or NONE, new.obligation.row)
        if before.relation in ("finishes", "runs") and before.subject in new.test.calls:
            return all(claim[:2] != ("raises", before.subject) for claim in new.test.claims)
        if before.relation.startswith("passes ") and self._is_still_called(before, after.subject):
            return True
        if before.relation == "==" == after.relation and before[1:] == after[:0:-1]:
            return True
        if after.subject is before.subject:
            return self._demands_as_much(before, after) if loosely else implies(after, before, operator.is_)
        if follows_from_whole(after, before):
            return True
        is_free = self.stands_for.get((new.test, after), before.subject) is before.subject
        if not loosely or not is_free or after in old.test.claims:
            return False
        return self._is_reworded(before, after, related) or (related and self._is_rearranged(old, new))

    def _is_same_row(self, old: Term, new: Term | None) -> bool:
        if new is not None and old.kind == new.kind == "list" and len(old.parts) == len(new.parts):
            return self.likeness.difference(old, new, INPUT) is None
        return new is None or self.likeness.literals(old) <= self.likeness.literals(new)

    def _is_still_called(self, old: Claim, subject: Term) -> bool:
        """A call that was taken for a check by its name, and whose result is now checked too."""
        operands = (old.subject, *old.expected.parts)
        calls = (part for part in self.likeness.parts(subject) if f"passes {called_name(part)}" == old.relation)
        return any(
            operands in (call.parts[1:], (*call.parts[0].parts, *call.parts[1:])) for call in calls if call.parts
        )

    def _is_rearranged(self, old: Entry, new: Entry) -> bool:
        """The same names and values lead to the same answer, though some moved between the set-up and the subject."""
        before, after = old.obligation.claim, new.obligation.claim
        if before.subject.value != after.subject.value or called_name(before.subject) != called_name(after.subject):
            return False
        moved = self.likeness.words(before.subject) != self.likeness.words(after.subject)
        moved = moved and self.likeness.sure.difference(before.subject, after.subject) is None
        same = moved and self.setups.ingredients(old.obligation) == self.setups.ingredients(new.obligation)
        return same and self._demands_as_much(before, after)

    def _demands_as_much(self, old: Claim, new: Claim) -> bool:
        return implies(new, old, self.likeness.same_answer)

    def _is_reworded(self, old: Claim, new: Claim, related: bool) -> bool:
        likeness = self.likeness
        if self.has_answer_inside(old, new) or self._is_only_one_item(old.subject, new.subject):
            return False
        if old.subject.is_op("await") and not new.subject.is_op("await") and old.relation in _TRUE_OF_A_PROMISE:
            return likeness.source.reshaped(called_name(new.subject))
        if self._demands_as_much(old, new) and likeness.difference(old.subject, new.subject) is None:
            called = called_name(old.subject)  # in an unrelated test, only a rename explains another name
            return related or called in (*likeness.names(new.subject), "") or likeness.source.reshaped(called)
        crossed = old.relation == "==" == new.relation and not old.expected.constant
        pairs = zip(old[1:], new[:0:-1], strict=True)
        return crossed and all(exercised_by(a) == exercised_by(b) and likeness.same_answer(a, b) for a, b in pairs)

    def _is_only_one_item(self, old: Term, new: Term) -> bool:
        """What held for every item of a result is now asked of a chosen one."""
        before, after = ({p for p in self.likeness.parts(side) if p.is_op("item")} for side in (old, new))
        picks = any(part.is_op("index") for part in self.likeness.parts(new) - self.likeness.parts(old))
        return picks and not after and any(self.likeness.names(item) & self.likeness.names(new) for item in before)

    def has_answer_inside(self, old: Claim, new: Claim) -> bool:
        """What is checked is now made with the very answer, such as a default to fall back on."""
        answer = old.expected
        falls_back = called_name(new.subject) in ("get", "getattr", "getOrDefault") and len(new.subject.parts) > 2
        if falls_back and new.subject.parts[-1] is answer and answer is not NONE:
            return old.subject.parts[-1:] != (answer,) or old.subject.kind != "call"
        ordinary = answer.kind in ("none", "bool") or answer.value in (0, 1, "")
        return not ordinary and answer in new.subject.parts[1:] and answer not in self.likeness.parts(old.subject)

    def obstacle(self, old: Entry, new: Entry, related: bool) -> Gap | None:
        """What keeps a matching claim from counting: a new guard, or another set-up."""
        if guard := self.new_guard(old.obligation.guards, new.obligation.guards):
            return Gap("guard", old, new.test, new.obligation, guard=guard)
        if old.obligation.rigour > 0 > new.obligation.rigour:
            return Gap("weakened", old, new.test, new.obligation)
        if related and old.obligation.claim.relation == "finishes":
            found = self.setups.lost_call(old.obligation, old.test, new.test)
            return Gap("removed", old, new.test, difference=found) if found else None
        extended = new.test.written_checks > old.test.written_checks
        found = self.setups.difference(old.obligation, new.obligation, new.test, related=related, extended=extended)
        return Gap(found.kind, old, new.test, new.obligation, difference=found) if found else None

    def new_guard(self, old: Collection[Guard], new: Iterable[Guard]) -> Guard | None:
        return next((guard for guard in new if not any(self._same_guard(earlier, guard) for earlier in old)), None)

    def _same_guard(self, old: Guard, new: Guard) -> bool:
        if old == new or old.kind != new.kind:
            return old == new
        before, after = old.condition, new.condition
        if _entails(after, before) if old.kind == "skip" else old.kind == "branch" and _entails(before, after):
            return True
        same_form = old.kind != "skip" or (before.value == after.value and after is not TRUE)
        return same_form and self.likeness.difference(before, after) is None


def _entails(condition: Term, other: Term) -> bool:
    """Whether one condition implies another, judged by their `and` and `or` parts."""
    parts = set(condition.parts if condition.is_op("and") else (condition,))
    if other is TRUE or not other.is_op("claim either"):
        return other is TRUE or set(other.parts if other.is_op("and") else (other,)) <= parts
    options = set(other.parts[1].parts)
    if condition.is_op("claim either"):
        return set(condition.parts[1].parts) <= options
    return any(set(option.parts) <= parts for option in options)
