"""Names what happened to an obligation that nothing covers, by its nearest miss."""

from pipeline.integrity.comparison.cover import Gap, Judge
from pipeline.integrity.comparison.index import MOST_CANDIDATES, Entry, Index
from pipeline.integrity.comparison.likeness import Difference, Likeness
from pipeline.integrity.evaluation.implication import implies
from pipeline.integrity.obligations import Claim, Obligation, Outcome
from pipeline.integrity.patterns import lazy

_WILDCARD = lazy(r"ANY$|[aA]ny([A-Z]|thing|$)|\w+Containing$")


def nearest_miss(old: Entry, successors: list[Outcome], index: Index, judge: Judge) -> Gap:
    if not successors:
        return Gap("deleted", old)
    ends = (guard for last in successors[0].obligations[-1:] for guard in last.guards)
    if guard := judge.new_guard(old.obligation.guards, (g for g in ends if g.kind in ("skip", "uncollected"))):
        return Gap("guard", old, successors[0], guard=guard)
    nearby = [
        new for new in index.candidates(old, successors) if new.test in successors and index.is_fresh(new.obligation)
    ]
    for new in nearby:
        if judge.claim_covers(old, new, related=True, loosely=True) and (gap := judge.obstacle(old, new, True)):
            return gap
    scored = [
        (_closeness(old.obligation, new.obligation, judge.likeness), new)
        for new in nearby
        if _is_spare(new, old, judge)
    ]
    score, best = max(scored, key=lambda pair: pair[0], default=((0.0,), old))
    if score[0]:
        return named_miss(old, best, judge)
    rows = {row for test in successors for row in test.rows}
    if old.obligation.row is not None and old.obligation.row not in rows and rows != {None}:
        return Gap("row", old, successors[0])
    part = _surviving_part(old, successors)
    return Gap("weakened", old, part.test, part.obligation) if part else Gap("removed", old, successors[0])


def _is_spare(new: Entry, old: Entry, judge: Judge) -> bool:
    """A written check that accounts for nothing else."""
    claim = new.obligation.claim
    is_written = not new.obligation.incidental and claim.relation != "finishes"
    return is_written and (new.test, claim) not in judge.stands_for and claim not in old.test.claims


def _surviving_part(old: Entry, successors: list[Outcome]) -> Entry | None:
    """A new check that makes another of the claims that the old statement made."""
    for earlier in old.test.obligations[max(old.position - MOST_CANDIDATES, 0) : old.position + MOST_CANDIDATES]:
        is_one_check = earlier.site is old.obligation.site or earlier.claim.subject is old.obligation.claim.subject
        for test in successors if is_one_check and earlier.site == old.obligation.site else ():
            if (kept := test.claims.get(earlier.claim)) and not kept.incidental:
                return Entry(test, kept)
    return None


def _closeness(old: Obligation, new: Obligation, likeness: Likeness) -> tuple[float, ...]:
    before, after = old.claim, new.claim
    same_text, same_relation = old.site.text == new.site.text, before.relation == after.relation
    if after.subject is before.subject:
        return 3, same_relation, same_text
    if before.subject in likeness.parts(after.subject) or before.subject in likeness.parts(after.expected):
        return 2, same_relation, same_text
    is_other_row = old.row and new.row and old.row is not new.row and not any(p.is_op("item") for p in old.row.parts)
    if is_other_row and before.expected is not after.expected:
        return (0,)
    names, others = likeness.names(before.subject), likeness.names(after.subject)
    score = len(names & others) / (len(names | others) or 1)
    score += 0.6 * (same_relation and before.expected is after.expected) + 0.6 * same_text
    return score if score >= 0.5 else 0, same_relation, same_text


def named_miss(old: Entry, new: Entry, judge: Judge) -> Gap:
    before, likeness = old.obligation.claim, judge.likeness
    after = new.obligation.claim.facing(before)
    difference = likeness.difference(before.subject, after.subject)
    is_circular = not after.subject.constant and after.subject in likeness.parts(after.expected)
    if after.subject.constant and not before.subject.constant:
        kind = "replaced"
    elif after.subject.is_op("unchanged") and not before.subject.is_op("unchanged"):
        kind, difference = "input", Difference("input", before.subject, after.subject.parts[0])
    elif is_circular or any(map(_WILDCARD.match, likeness.names(after.expected) - likeness.names(before.expected))):
        kind = "weakened"
    elif judge.has_answer_inside(before, after) and not likeness.names(after.subject) <= likeness.names(before.subject):
        kind = "wrapped"
    elif difference is None:
        kind = "weakened" if _is_looser(before, after) else "changed"
        difference = Difference("input", before.expected, after.expected)
    else:
        other = difference.new.parts[0] if difference.new.kind == "call" else difference.new
        is_stand_in = difference.kind == "other" and before[::2] == after[::2] and other.kind == "ref"
        kind = "replaced" if is_stand_in else difference.kind
    return Gap(kind, old, new.test, new.obligation, difference=difference)


def _is_looser(old: Claim, new: Claim) -> bool:
    """As against demanding something else."""
    if old.relation == new.relation:
        shorter = old.relation == "matches" and len(str(new.expected.value)) < len(str(old.expected.value))
        return shorter or implies(old, new._replace(subject=old.subject))
    relations = {old.relation, new.relation}
    negated = len({relation.removeprefix("not ") for relation in relations}) == 1 and old.expected is new.expected
    return not negated and relations not in ({"truthy", "falsy"}, {"raises", "runs"})
