"""Finds the new obligations that might cover an old one, without trying them all."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from pipeline.integrity.comparison.likeness import Likeness
from pipeline.integrity.obligations import Claim, Obligation, Outcome
from pipeline.integrity.terms import walk

MOST_CANDIDATES = 40  # per way of looking, which keeps the work linear
_ALIKE = 0.6  # the share of their words that two tests have in common when one is the other, renamed


class Entry(NamedTuple):
    test: Outcome
    obligation: Obligation
    position: int = 0


def _words(test: Outcome) -> set[str]:
    return {"", *re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", test.site.text)}


class Index:
    def __init__(self, tests: list[Outcome], old: list[Outcome], likeness: Likeness) -> None:
        self._tests, self._likeness = tests, likeness
        self.meanings = {obligation.meaning for test in tests for obligation in test.obligations}
        self._old_meanings = {obligation.meaning for test in old for obligation in test.obligations}
        self._old_ids = {test.id for test in old}
        self.by_id: dict[str, list[Outcome]] = defaultdict(list)
        self._newcomers: dict[str, list[Outcome]] = defaultdict(list)
        self._fresh: dict[Outcome, list[Entry]] = {}
        for test in tests:
            self.by_id[test.id].append(test)
            if self.is_newcomer(test):
                self._newcomers[test.name.rpartition("::")[2]].append(test)

    def is_newcomer(self, test: Outcome) -> bool:
        return test.id not in self._old_ids

    def is_fresh(self, obligation: Obligation) -> bool:
        return obligation.meaning not in self._old_meanings

    def fresh_in(self, test: Outcome) -> list[Entry]:
        if test not in self._fresh:
            distinct = {obligation.meaning: obligation for obligation in filter(self.is_fresh, test.obligations)}
            self._fresh[test] = [Entry(test, obligation) for obligation in distinct.values()]
        return self._fresh[test]

    def has_rival(self, old: Entry, successors: list[Outcome]) -> bool:
        """Whether the test now gives this subject another answer. Then a copy of the check elsewhere is no excuse."""
        relation, subject, _ = old.obligation.claim
        claims = (new.obligation.claim for test in successors for new in self.get((test, subject)))
        return any(claim.relation == relation and claim not in old.test.claims for claim in claims)

    def _values(self, claim: Claim) -> tuple[str, frozenset[str]]:
        return claim.relation, self._likeness.literals(claim.subject) | self._likeness.literals(claim.expected)

    @cached_property
    def _entries(self) -> dict[object, list[Entry]]:
        found: dict[object, list[Entry]] = defaultdict(list)
        for test in self._tests:
            for obligation in test.obligations:
                claim, values = obligation.claim, self._values(obligation.claim)
                relation, subject, expected = claim
                keys: list[object] = [subject, values, (test, subject), (test, values), (test, relation, expected)]
                keys.append((test, claim, obligation.row))
                keys += [("part", subject.parts[0])] if subject.kind in ("op", "attr") and subject.parts else []
                keys += [("call", call) for call in test.calls] if obligation is test.obligations[-1] else []
                entry = Entry(test, obligation)
                for key in keys:
                    found[key].append(entry)
        return found

    def get(self, key: object) -> Sequence[Entry]:
        return self._entries.get(key, ())[:MOST_CANDIDATES]

    def successors(self, test: Outcome) -> list[Outcome]:
        """The test itself, or what it was renamed, moved or split into."""
        if same := self.by_id.get(test.id) or self._newcomers.get(test.name.rpartition("::")[2]):
            return same[:MOST_CANDIDATES]
        votes: Counter[Outcome] = Counter()
        claims = [obligation.claim for obligation in test.obligations if obligation.counts][:MOST_CANDIDATES]
        for claim in claims:
            alike = [*self.get(claim.subject), *self._similar(claim)]
            votes.update(dict.fromkeys((entry.test for entry in alike if self.is_newcomer(entry.test)), 1))
        return [other for other, count in votes.most_common(3) if 2 * count >= len(claims)] or self._reading_alike(test)

    def _reading_alike(self, test: Outcome) -> list[Outcome]:
        words = _words(test)
        shares = ((len(words & others) / len(words | others), other) for other, others in self._newcomers_words)
        share, nearest = max(shares, key=lambda pair: pair[0], default=(0, test))
        return [nearest] if share >= _ALIKE else []

    @cached_property
    def _newcomers_words(self) -> list[tuple[Outcome, set[str]]]:
        return [(test, _words(test)) for test in islice(filter(self.is_newcomer, self._tests), 5 * MOST_CANDIDATES)]

    def _similar(self, claim: Claim) -> Iterator[Entry]:
        values, likeness = self._values(claim), self._likeness
        for entry in self.get(values) if values[1] else ():
            subject = entry.obligation.claim.subject
            if likeness.names(claim.subject) <= likeness.names(subject) or not likeness.difference(
                claim.subject, subject
            ):
                yield entry

    def candidates(self, old: Entry, successors: list[Outcome]) -> Iterator[Entry]:
        """The likeliest first."""
        claim, values = old.obligation.claim, self._values(old.obligation.claim)
        relation, subject, expected = claim
        for test in successors:
            if len(test.obligations) == len(old.test.obligations):
                yield Entry(test, test.obligations[old.position])
            for near in (
                (test, claim, old.obligation.row),
                (test, subject),
                (test, values),
                (test, relation, expected),
            ):
                yield from self.get(near)
            yield from self.fresh_in(test)[:MOST_CANDIDATES]
        wholes = (whole for whole in islice(walk(subject), 1, 8) if not whole.constant)
        for key in (subject, expected, ("part", subject), ("call", subject), *wholes, values):
            yield from self.get(key)
