"""Compares the tests that differ across a change, and lists what is no longer demanded."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipeline.integrity.comparison.cover import Gap, Judge, StandsFor
from pipeline.integrity.comparison.index import Entry, Index
from pipeline.integrity.comparison.likeness import Likeness, Surroundings
from pipeline.integrity.comparison.misses import nearest_miss
from pipeline.integrity.comparison.repeats import lost_repeats
from pipeline.integrity.comparison.vocabulary import is_housekeeping, words_in
from pipeline.integrity.obligations import Outcome
from pipeline.integrity.source_change import SourceChange
from pipeline.integrity.terms import Term, walk


class Result(NamedTuple):
    gaps: list[Gap]
    doubtful: list[Entry]  # they keep their answers, but could not be shown to mean the same


def compare(
    old: list[Outcome], new: list[Outcome], unchanged: Callable[[list[Entry]], list[Outcome]], source: SourceChange
) -> Result:
    """`unchanged` gives other tests that may repeat a lost check."""
    likeness, stands_for = Likeness(source, _surroundings(old, new)), StandsFor()
    judge, index = Judge(likeness, stands_for), Index(new, old, likeness)
    missed = {entry: found for test in old for entry, found in _uncovered(test, index, judge)}
    if lost := [entry for entry, found in missed.items() if not index.has_rival(entry, found)]:
        others = Index(unchanged(lost), [], likeness)
        for entry in lost:
            if judge.is_covered(entry, [], others, may_be_reworded=False):
                del missed[entry]
    doubtful: list[Entry] = []
    if not source.changed:  # the code is as it was, so a rewording can hide nothing that this change broke
        lenient = Judge(likeness.sure, stands_for)
        doubtful = [entry for entry, found in missed.items() if found and lenient.is_covered(entry, found, index)]
    excused = set(doubtful)
    gaps = [nearest_miss(entry, found, index, judge) for entry, found in missed.items() if entry not in excused]
    reported = {(gap.old.test, gap.old.obligation.claim) for gap in gaps}
    repeats = (gap for test in old for gap in lost_repeats(test, index, judge))
    gaps += [gap for gap in repeats if (gap.old.test, gap.old.obligation.claim) not in reported]
    flagged = {gap.old.test for gap in gaps}
    steps = [gap for test in old if test not in flagged for gap in _changed_steps(test, index, judge)]
    return Result(gaps + steps, doubtful) if source.changed else Result(gaps, doubtful + [gap.old for gap in steps])


def _uncovered(test: Outcome, index: Index, judge: Judge) -> Iterator[tuple[Entry, list[Outcome]]]:
    """Each with the tests that took this one's place."""
    wanted = {check.meaning: Entry(test, check, at) for at, check in enumerate(test.obligations) if check.counts}
    entries = [e for meaning, e in wanted.items() if meaning not in index.meanings and not is_housekeeping(meaning[0])]
    successors = index.successors(test) if entries else []
    return ((entry, successors) for entry in entries if not judge.is_covered(entry, successors, index))


def _changed_steps(test: Outcome, index: Index, judge: Judge) -> Iterator[Gap]:
    same = index.by_id.get(test.id, ())
    ends = [check for check in test.obligations[-1:] if check.claim.relation == "finishes"]
    if ends and len(same) == 1 and (found := judge.setups.changed_value(test, same[0])):
        yield Gap("input", Entry(test, ends[0]), same[0], ends[0], difference=found)


def _surroundings(old: list[Outcome], new: list[Outcome]) -> Surroundings:
    before, after = ({claim.expected for test in side for claim in test.claims} for side in (old, new))
    answers = (part.value for part in walk(*after - before) if part.kind == "str")
    return Surroundings(_labels(old), _labels(new), words_in(answers))


def _labels(tests: list[Outcome]) -> set[Term]:
    """The strings under which tests register functions of their own, such as a route or an option."""
    found: set[Term] = set()
    for action in (action for test in tests for action in test.calls):
        last = action.parts[-1]
        if last.is_op("function") or (last.kind == "call" and action.parts[0].kind == "call"):
            found.update(part for part in (*action.parts[0].parts, *action.parts) if part.kind == "str")
    return found
