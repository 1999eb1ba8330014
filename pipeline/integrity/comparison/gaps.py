"""Compares the tests that differ across a change, and lists what is no longer demanded."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pipeline.integrity.comparison.cover import Gap, Judge, StandsFor
from pipeline.integrity.comparison.index import Entry, Index
from pipeline.integrity.comparison.likeness import Likeness
from pipeline.integrity.comparison.misses import nearest_miss
from pipeline.integrity.obligations import Claim, Obligation, Outcome
from pipeline.integrity.source_change import SourceChange
from pipeline.integrity.terms import Term

MIGRATION = 4  # a change that rewrites this many tests is given the benefit of the doubt


class Result(NamedTuple):
    gaps: list[Gap]
    doubtful: list[Entry]  # they keep their answers, but could not be shown to mean the same


def compare(
    old: list[Outcome], new: list[Outcome], unchanged: Callable[[list[Entry]], list[Outcome]], source: SourceChange
) -> Result:
    """`unchanged` gives other tests that may repeat a lost check."""
    labels, stands_for = (_labels(old), _labels(new)), StandsFor()
    judge = Judge(Likeness(source, labels), stands_for)
    index = Index(new, old, judge.likeness)
    missed: dict[Entry, list[Outcome]] = {}
    for test in old:
        wanted = {o.meaning: Entry(test, o, at) for at, o in enumerate(test.obligations) if o.counts}
        entries = [entry for meaning, entry in wanted.items() if meaning not in index.meanings]
        successors = index.successors(test) if entries else []
        missed |= {entry: successors for entry in entries if not judge.is_covered(entry, successors, index)}
    if missed:
        others = Index(unchanged(list(missed)), [], judge.likeness)
        missed = {e: found for e, found in missed.items() if not judge.is_covered(e, [], others, may_be_reworded=False)}
    doubtful: list[Entry] = []
    if missed and _count_rewritten(old, new) >= MIGRATION:
        lenient = Judge(Likeness(source, labels, migrating=True), stands_for)
        doubtful = [entry for entry, found in missed.items() if found and lenient.is_covered(entry, found, index)]
    reported, excused = {(entry.test, entry.obligation.claim) for entry in missed}, set(doubtful)
    gaps = [nearest_miss(entry, found, index, judge) for entry, found in missed.items() if entry not in excused]
    repeats = (gap for test in old for gap in _lost_repeats(test, index))
    return Result(gaps + [gap for gap in repeats if (gap.old.test, gap.old.obligation.claim) not in reported], doubtful)


def _count_rewritten(old: list[Outcome], new: list[Outcome]) -> int:
    """Tests whose own text changed, as against those that a helper or fixture changed under."""
    before, after = {test.text for test in old}, {test.text for test in new}
    return min(len(before - after), len(after - before))


def _lost_repeats(test: Outcome, index: Index) -> Iterator[Gap]:
    """The same check at two moments is two checks, since the code under test may have changed its mind."""
    if len(test.claims) == len(test.obligations) or not (same := index.by_id.get(test.id)):
        return
    if any(entry.obligation.claim not in test.claims for entry in index.fresh_in(same[0])):
        return  # one of the two may have been reworded
    after = _moments(same[0])
    for (claim, row), made in _moments(test).items():
        kept = after.get((claim, row), {})
        if 0 < len(kept) < len(made) and not any(index.is_newcomer(entry.test) for entry in index.get(claim.subject)):
            lost = next((check for moment, check in made.items() if moment not in kept), [*made.values()][-1])
            yield Gap("removed", Entry(test, lost), same[0])


def _moments(test: Outcome) -> dict[tuple[Claim, Term | None], dict[int, Obligation]]:
    found: dict[tuple[Claim, Term | None], dict[int, Obligation]] = defaultdict(dict)
    for check in test.obligations:
        if check.counts:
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
