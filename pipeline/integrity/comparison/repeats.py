"""The same check on two occasions is two checks, since the code under test may have changed its mind in between."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pipeline.integrity.comparison.cover import Gap, Judge
from pipeline.integrity.comparison.index import MOST_CANDIDATES, Entry, Index
from pipeline.integrity.comparison.misses import named_miss
from pipeline.integrity.comparison.vocabulary import is_housekeeping
from pipeline.integrity.obligations import Claim, Obligation, Outcome, Step
from pipeline.integrity.terms import Term

Place = tuple[tuple[Step, ...], Term | None, int]  # after which steps, in which row, and at which moment


def lost_repeats(test: Outcome, index: Index, judge: Judge) -> Iterator[Gap]:
    if len(test.claims) == len(test.obligations) or len(successors := index.successors(test)) != 1:
        return
    successor = successors[0]
    before, after = _by_claim(test), _by_claim(successor)
    unheard = [check for claim, checks in after.items() if claim not in before for check in checks]
    for claim, made in before.items():
        guards = {guard for check in made for guard in check.guards}
        kept = [check for check in after.get(claim, ()) if not judge.new_guard(guards, check.guards)]
        if not kept or len(made) == 1 or len(places := set(map(_place, kept))) >= (needed := _occasions(made)):
            continue
        if any(new.test is not successor and index.is_newcomer(new.test) for new in index.get(claim.subject)):
            continue  # the test was split
        lost = Entry(test, next((check for check in made if _place(check) not in places), made[-1]))
        others = [Entry(successor, check) for check in unheard[:MOST_CANDIDATES]]
        others += [Entry(successor, check) for check in _gained(before, after, claim.subject)]
        reworded = [new.obligation for new in others if judge.claim_covers(lost, new, related=True, loosely=True)]
        if len(places.union(map(_place, reworded))) < needed:
            rival = next((new for new in others if new.obligation.claim.subject is claim.subject), None)
            yield named_miss(lost, rival, judge) if rival else Gap("removed", lost, successor)


def _by_claim(test: Outcome) -> dict[Claim, list[Obligation]]:
    found = defaultdict(list)
    for check in test.obligations:
        if check.counts and not is_housekeeping(check.claim):
            found[check.claim].append(check)
    return found


def _gained(
    before: dict[Claim, list[Obligation]], after: dict[Claim, list[Obligation]], subject: Term
) -> Iterator[Obligation]:
    """Further copies of other checks that the test already made of this subject."""
    for claim, checks in after.items():
        if claim.subject is subject and claim in before:
            yield from checks[len(before[claim]) :]


def _place(check: Obligation) -> Place:
    return tuple(step for step in check.setup if step.kind != "use"), check.row, check.moment


def _occasions(checks: Iterable[Obligation]) -> int:
    """Rows that reach a check by the same steps share their occasions, so it may be hoisted out of their loop."""
    most: Counter[object] = Counter()
    for (steps, _), moments in Counter(place[:2] for place in set(map(_place, checks))).items():
        most[steps] = max(most[steps], moments)
    return most.total()
