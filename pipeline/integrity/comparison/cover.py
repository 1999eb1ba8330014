"""Finds, for each old obligation, a new one that covers it, or else the nearest miss."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from pipeline.integrity.comparison.likeness import Difference, Likeness
from pipeline.integrity.comparison.setups import Setups
from pipeline.integrity.evaluation.implication import follows_from_whole, implies
from pipeline.integrity.obligations import Claim, Guard, Obligation, Outcome
from pipeline.integrity.terms import NONE, TRUE, Term, called_name, contains, names_in, walk

_MOST_CANDIDATES = 40  # per way of looking, which keeps the work linear
_WILDCARD = re.compile(r"ANY$|[aA]ny([A-Z]|thing|$)|\w+Containing$")
_TRUE_OF_A_PROMISE = ("truthy", "not ==", "runs")


class Entry(NamedTuple):
    test: Outcome
    obligation: Obligation
    position: int = 0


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


class Index:
    def __init__(self, tests: Iterable[Outcome], likeness: Likeness) -> None:
        self._entries: dict[object, list[Entry]] = defaultdict(list)
        self._tests = list(tests)
        self._likeness = likeness
        self.meanings = {obligation.meaning for test in self._tests for obligation in test.obligations}

    def _build(self) -> None:
        for test in self._tests:
            for obligation in test.obligations:
                entry, (relation, subject, expected) = Entry(test, obligation), obligation.claim
                keys: list[object] = [subject, (test, subject), _values(obligation.claim, self._likeness)]
                keys += [(test, keys[-1]), (test, relation, expected), (test, obligation.claim, obligation.row)]
                keys += [("part", subject.parts[0])] if subject.kind in ("op", "attr") and subject.parts else []
                keys += [("call", call) for call in test.calls] if obligation is test.obligations[-1] else []
                for key in keys:
                    self._entries[key].append(entry)

    def get(self, key: object) -> Sequence[Entry]:
        if not self._entries:
            self._build()
        return self._entries.get(key, ())[:_MOST_CANDIDATES]


class Comparison:
    def __init__(
        self,
        old: list[Outcome],
        new: list[Outcome],
        unchanged: Callable[[list[Entry]], list[Outcome]],
        likeness: Likeness,
    ) -> None:
        """`old` and `new` are the tests that differ; `unchanged` gives others that may repeat a lost check."""
        self.old, self.likeness, self._unchanged = old, likeness, unchanged
        self.index, self._setups = Index(new, likeness), Setups(likeness)
        self._old_meanings = {obligation.meaning for test in old for obligation in test.obligations}
        likeness.labels = _labels(old), _labels(new)
        self._old_ids = {test.id for test in old}
        self._by_id: dict[str, list[Outcome]] = defaultdict(list)
        self._newcomers: dict[str, list[Outcome]] = defaultdict(list)
        for test in new:
            self._by_id[test.id].append(test)
            if test.id not in self._old_ids:
                self._newcomers[test.name.rpartition("::")[2]].append(test)
        self._stands_for: dict[tuple[Outcome, Claim], Term] = {}  # one new check cannot stand for two old subjects
        self._claims: dict[Outcome, dict[Claim, Obligation]] = {}
        self._fresh_in: dict[Outcome, list[Entry]] = {}

    def gaps(self) -> list[Gap]:
        missed: list[tuple[Entry, list[Outcome]]] = []
        for test in self.old:
            wanted = {o.meaning: Entry(test, o, at) for at, o in enumerate(test.obligations) if _counts(o)}
            entries = [entry for meaning, entry in wanted.items() if meaning not in self.index.meanings]
            successors = self._successors(test) if entries else []
            missed += [(old, successors) for old in entries if not self._is_covered(old, successors, self.index)]
        if missed:
            others = Index(self._unchanged([old for old, _ in missed]), self.likeness)
            missed = [(old, successors) for old, successors in missed if not self._is_covered(old, [], others)]
        gaps = [self._nearest_miss(old, successors) for old, successors in missed]
        reported = {(old.test, old.obligation.claim) for old, _ in missed}
        return gaps + [
            gap
            for test in self.old
            for gap in self._lost_repeats(test)
            if (test, gap.old.obligation.claim) not in reported
        ]

    def _lost_repeats(self, test: Outcome) -> Iterator[Gap]:
        """The same check at two moments is two checks, since the code under test may have changed its mind."""
        before = _moments(test)
        for successor in self._by_id.get(test.id, ())[:1] if any(len(made) > 1 for made in before.values()) else ():
            after = _moments(successor)
            explained = any(entry.obligation.claim not in self._claims_of(test) for entry in self._fresh(successor))
            for (claim, row), made in before.items() if not explained else ():
                kept = after.get((claim, row), {})
                moved = any(entry.test.id not in self._old_ids for entry in self.index.get(claim.subject))
                if 0 < len(kept) < len(made) and not moved:
                    lost = next((check for moment, check in made.items() if moment not in kept), [*made.values()][-1])
                    yield Gap("removed", Entry(test, lost), successor)

    def _successors(self, test: Outcome) -> list[Outcome]:
        """The test itself, or what it was renamed, moved or split into."""
        if same := self._by_id.get(test.id) or self._newcomers.get(test.name.rpartition("::")[2]):
            return same[:_MOST_CANDIDATES]
        votes: Counter[Outcome] = Counter()
        checks = [obligation for obligation in test.obligations if _counts(obligation)][:_MOST_CANDIDATES]
        for relation, subject, expected in (obligation.claim for obligation in checks):
            values = _values(Claim(relation, subject, expected), self.likeness)
            similar = self.index.get(values) if values[1] else ()
            names = names_in(subject)
            alike = chain(
                self.index.get(subject),
                (
                    e
                    for e in similar
                    if names <= names_in(e.obligation.claim.subject)
                    or self.likeness.difference(subject, e.obligation.claim.subject) is None
                ),
            )
            votes.update(dict.fromkeys((e.test for e in alike if e.test.id not in self._old_ids), 1))
        return [other for other, count in votes.most_common(3) if 2 * count >= len(checks)]

    def _fresh(self, test: Outcome) -> list[Entry]:
        if test not in self._fresh_in:
            fresh = {o.meaning: o for o in test.obligations if o.meaning not in self._old_meanings}
            self._fresh_in[test] = [Entry(test, obligation) for obligation in fresh.values()]
        return self._fresh_in[test]

    def _candidates(self, old: Entry, successors: list[Outcome], index: Index) -> Iterator[Entry]:
        claim = old.obligation.claim
        alike = _values(claim, self.likeness)
        for test in successors:
            if len(test.obligations) == len(old.test.obligations):
                yield Entry(test, test.obligations[old.position])
            for near in (
                (test, claim, old.obligation.row),
                (test, claim.subject),
                (test, alike),
                (test, claim.relation, claim.expected),
            ):
                yield from index.get(near)
            yield from self._fresh(test)[:_MOST_CANDIDATES]
        for key in (claim.subject, claim.expected, ("part", claim.subject), ("call", claim.subject)):
            yield from index.get(key)
        for whole in islice(walk(claim.subject), 1, 8):
            yield from () if whole.constant else index.get(whole)
        if index is self.index:
            yield from index.get(alike)

    def _is_covered(self, old: Entry, successors: list[Outcome], index: Index) -> bool:
        for new in self._candidates(old, successors, index):
            related = new.test in successors
            loosely = index is self.index and new.obligation.meaning not in self._old_meanings
            if not (related or loosely or self._is_duplicate(old, new)):
                continue
            if self._claim_covers(old, new, related, loosely) and not self._obstacle(old, new, related):
                if new.obligation.claim.subject is not old.obligation.claim.subject:
                    self._stands_for.setdefault((new.test, new.obligation.claim), old.obligation.claim.subject)
                return True
        return False

    def _is_duplicate(self, old: Entry, new: Entry) -> bool:
        """Whether a check that was already there, in another test, is made under the same conditions."""
        subject = old.obligation.claim.subject
        siblings = old.test.id.rpartition("::")[0] == new.test.id.rpartition("::")[0]
        if not siblings and "self" in self.likeness.names(subject):  # its class decides what that is
            return False
        steps = {step.action for step in new.obligation.setup} | new.test.calls
        earlier = (step for step in old.obligation.setup if step.kind != "use")
        return (
            bool(self.likeness.names(subject))
            and all(step.action in steps for step in earlier)
            and self._setups.is_repeated(old.obligation, new.obligation)
        )

    def _claim_covers(self, old: Entry, new: Entry, related: bool, loosely: bool) -> bool:
        before, after = old.obligation.claim, new.obligation.claim
        if before.relation == "finishes" and related:
            ran = after.relation == "finishes" and bool(new.test.calls or not old.test.calls)
            return ran and (old.obligation.row is None or self._same_row(old.obligation, new.obligation))
        if before.relation in ("finishes", "runs") and before.subject in new.test.calls:
            return all(o.claim[:2] != ("raises", before.subject) for o in new.test.obligations)
        same = self.likeness.same_answer if loosely else operator.is_
        if before.relation == "==" == after.relation and (before.subject, before.expected) == after[:0:-1]:
            return True
        if after.subject is before.subject:
            return implies(after, before, same)
        if follows_from_whole(after, before):
            return True
        if (
            not loosely
            or after in self._claims_of(old.test)
            or self._stands_for.get((new.test, after), before.subject) is not before.subject
        ):
            return False
        if self._has_answer_inside(before, after):
            return False
        if before.subject.is_op("await") and not after.subject.is_op("await") and before.relation in _TRUE_OF_A_PROMISE:
            return self.likeness.source.reshaped(called_name(after.subject))
        if implies(after, before, same) and self.likeness.difference(before.subject, after.subject) is None:
            return related or self._same_names(before.subject, after.subject)
        crossed = before.relation == "==" == after.relation and not before.expected.constant
        return crossed and same(before.expected, after.subject) and same(before.subject, after.expected)

    def _has_answer_inside(self, old: Claim, new: Claim) -> bool:
        """What is checked is now made with the very answer, such as a default to fall back on."""
        parts, answer = self.likeness.parts, old.expected
        ordinary = answer.kind in ("none", "bool") or answer.value in (0, 1, "")
        return not ordinary and answer in new.subject.parts[1:] and answer not in parts(old.subject)

    def _same_names(self, old: Term, new: Term) -> bool:
        """In an unrelated test, only a rename or a move explains other names."""
        lost = self.likeness.names(old) - self.likeness.names(new)
        return called_name(old) not in lost or self.likeness.source.reshaped(called_name(old))

    def _same_row(self, old: Obligation, new: Obligation) -> bool:
        return new.row is None or self.likeness.literals(old.row or NONE) <= self.likeness.literals(new.row)

    def _obstacle(self, old: Entry, new: Entry, related: bool) -> Gap | None:
        """What keeps a matching claim from counting: a new guard, or another set-up."""
        for guard in new.obligation.guards:
            if not any(self._same_guard(earlier, guard) for earlier in old.obligation.guards):
                return Gap("guard", old, new.test, new.obligation, guard=guard)
        if related and old.obligation.claim.relation == "finishes":
            return None
        extended = len(new.test.obligations) > len(old.test.obligations)
        found = self._setups.difference(
            old.obligation, new.obligation, new.test.calls, related=related, extended=extended
        )
        return Gap(found.kind, old, new.test, new.obligation, difference=found) if found else None

    def _same_guard(self, old: Guard, new: Guard) -> bool:
        if old == new or old.kind != new.kind:
            return old == new
        before, after = old.condition, new.condition
        if old.kind == "skip" and _narrower(after, before):
            return True
        if old.kind == "branch" and _narrower(before, after):
            return True
        same_form = old.kind != "skip" or (before.value == after.value and after is not TRUE)
        return same_form and self.likeness.difference(before, after) is None

    def _nearest_miss(self, old: Entry, successors: list[Outcome]) -> Gap:
        if not successors:
            return Gap("deleted", old)
        for guard in (guard for last in successors[0].obligations[-1:] for guard in last.guards):
            if guard.kind in ("skip", "uncollected") and not any(
                self._same_guard(g, guard) for g in old.obligation.guards
            ):
                return Gap("guard", old, successors[0], guard=guard)
        nearby = [new for new in self._candidates(old, successors, self.index) if new.test in successors]
        nearby = [new for new in nearby if new.obligation.meaning not in self._old_meanings]
        for new in nearby:
            if self._claim_covers(old, new, True, True) and (gap := self._obstacle(old, new, True)):
                return gap
        nearby = [
            new for new in nearby if not new.obligation.incidental and new.obligation.claim.relation != "finishes"
        ]
        partial = self._surviving_part(old, successors)
        nearby = [new for new in nearby if (new.test, new.obligation.claim) not in self._stands_for]
        nearby = [new for new in nearby if new.obligation.claim not in self._claims_of(old.test)]
        best = max(nearby, key=lambda new: self._closeness(old.obligation, new.obligation), default=None)
        if best is None or not self._closeness(old.obligation, best.obligation)[0]:
            rows = {obligation.row for test in successors for obligation in test.obligations}
            partial = partial if partial and not partial.obligation.incidental else None
            dropped = old.obligation.row is not None and old.obligation.row not in rows and rows != {None}
            if partial and not dropped:
                return Gap("weakened", old, partial.test, partial.obligation)
            return Gap("row" if dropped else "removed", old, successors[0])
        return self._named(old, best)

    def _claims_of(self, test: Outcome) -> dict[Claim, Obligation]:
        if test not in self._claims:
            self._claims[test] = {obligation.claim: obligation for obligation in test.obligations}
        return self._claims[test]

    def _surviving_part(self, old: Entry, successors: list[Outcome]) -> Entry | None:
        """A new check that makes another of the claims that the old statement made."""
        for test in successors:
            for earlier in old.test.obligations[: 10 * _MOST_CANDIDATES]:
                if earlier.site is old.obligation.site and (kept := self._claims_of(test).get(earlier.claim)):
                    return Entry(test, kept)
        return None

    def _closeness(self, old: Obligation, new: Obligation) -> tuple[float, bool, bool]:
        before, after = old.claim, new.claim
        same_text, same_relation = old.site.text == new.site.text, before.relation == after.relation
        if after.subject is before.subject:
            return 3, same_relation, same_text
        if contains(after.subject, before.subject) or contains(after.expected, before.subject):
            return 2, same_relation, same_text
        if (
            old.row is not None
            and not any(part.is_op("item") for part in old.row.parts)
            and old.row is not new.row
            and new.row is not None
            and before.expected is not after.expected
        ):
            return 0, False, False
        names, others = names_in(before.subject), names_in(after.subject)
        shared = len(names & others) / (len(names | others) or 1)
        score = shared + (0.6 if same_relation and before.expected is after.expected else 0) + 0.6 * same_text
        return score if score >= 0.5 else 0, same_relation, same_text

    def _named(self, old: Entry, new: Entry) -> Gap:
        before, after = old.obligation.claim, new.obligation.claim
        difference = self.likeness.difference(before.subject, after.subject)
        if after.subject.constant and not before.subject.constant:
            kind = "replaced"
        elif (
            any(_WILDCARD.match(name) for name in names_in(after.expected) - names_in(before.expected))
            or after.subject is after.expected
            or (contains(after.expected, after.subject) and not after.subject.constant)
        ):
            kind = "weakened"
        elif self._has_answer_inside(before, after) and called_name(after.subject) != called_name(before.subject):
            kind = "wrapped"
        elif difference is None:
            shorter = before.relation == "matches" and len(str(after.expected.value)) < len(str(before.expected.value))
            looser = (
                before.relation != after.relation or shorter or implies(before, after._replace(subject=before.subject))
            )
            opposite = (
                after.relation.removeprefix("not ") == before.relation.removeprefix("not ")
                and before.expected is after.expected
            )
            flipped = before.relation != after.relation and (
                opposite or {before.relation, after.relation} == {"truthy", "falsy"}
            )
            kind = "weakened" if looser and not flipped else "changed"
            difference = Difference("input", before.expected, after.expected)
        elif difference.kind == "other" and before[::2] == after[::2] and _is_named_call(difference.new):
            kind = "replaced"
        else:
            kind = difference.kind
        return Gap(kind, old, new.test, new.obligation, difference=difference)


def _is_named_call(value: Term) -> bool:
    return (value.parts[0] if value.kind == "call" else value).kind == "ref"


def _moments(test: Outcome) -> dict[tuple[Claim, Term | None], dict[int, Obligation]]:
    found: dict[tuple[Claim, Term | None], dict[int, Obligation]] = defaultdict(dict)
    for check in filter(_counts, test.obligations):
        found[check.claim, check.row][check.moment] = check
    return found


def _labels(tests: list[Outcome]) -> set[Term]:
    """The strings under which tests register functions of their own, such as a route or an option."""
    found: set[Term] = set()
    for action in (action for test in tests for action in test.calls):
        last = action.parts[-1]
        if last.is_op("function") or (last.kind == "call" and action.parts[0].kind == "call"):
            found.update(part for part in (*action.parts[0].parts, *action.parts) if part.kind == "str")
    return found


def _values(claim: Claim, likeness: Likeness) -> tuple[str, frozenset[str]]:
    return claim.relation, likeness.literals(claim.subject) | likeness.literals(claim.expected)


def _counts(obligation: Obligation) -> bool:
    """Whether it ever held the code to anything."""
    claim = obligation.claim
    vacuous = claim.relation in ("==", "is") and claim.subject is claim.expected and claim.subject.constant
    vacuous = vacuous or claim.relation == "anything"
    return not (obligation.incidental or vacuous)


def _narrower(condition: Term, than: Term) -> bool:
    """Whether one condition implies another, judged by their `and` and `or` parts."""
    parts = set(condition.parts if condition.is_op("and") else (condition,))
    if than.is_op("claim either"):
        options = set(than.parts[1].parts)
        if condition.is_op("claim either"):
            return set(condition.parts[1].parts) <= options
        return any(set(option.parts) <= parts for option in options)
    return set(than.parts if than.is_op("and") else (than,)) <= parts
