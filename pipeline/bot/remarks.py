"""Models' findings across reviewers and pushes: one remark for each place, with an id that lasts."""

from collections.abc import Mapping

from pipeline.bot.results import Remark, Reviews
from pipeline.checks.concerns import TEST_PASSES, Concern, Proof, SourceFile, place_of
from pipeline.core.digests import digest
from pipeline.core.findings import Finding
from pipeline.workspace.change import Change

_PROOFS = ("confirmed", "reproduced", "", "not reproduced")
_SEVERITIES = ("blocker", "major", "minor")
_BLOCKING = {"confirmed": _PROOFS[:1], "reproduced": _PROOFS[:2], "never": ()}


def name_of_test(test: SourceFile) -> str:
    return digest([test.path, test.content])[:16]


def has_failing_test(concern: Concern) -> bool:
    return concern.proof in _PROOFS[:2]


def carried_over(
    earlier: list[Remark], raised: list[Concern], read_now: Mapping[str, set[str]], change: Change
) -> list[Remark]:
    """A finding stands until its reviewer reads that file again, or, if its test failed, until that passes."""

    def stands(remark: Remark, concern: Concern) -> bool:
        is_reverted = remark.in_diff and concern.path not in change.files
        is_unread = concern.path not in read_now.get(concern.raised_by, ())
        return has_failing_test(concern) or (is_unread and not is_reverted and place_of(concern, change) is not None)

    places = {remark.id: list(remark.concerns) for remark in earlier}
    remarks = {r.id: r.model_copy(update={"concerns": [c for c in r.concerns if stands(r, c)]}) for r in earlier}
    taken: set[tuple[str, str]] = set()  # a reviewer's two findings on one line are two findings
    for concern in {concern.id: concern for concern in raised}.values():
        near = (name for name, others in places.items() if any(_overlap(concern, other, change) for other in others))
        name = next((name for name in near if (name, concern.raised_by) not in taken), concern.id)
        taken.add((name, concern.raised_by))
        places.setdefault(name, []).append(concern)
        remark = remarks.setdefault(name, Remark(id=name, concerns=[], in_diff=concern.path in change.files))
        if not any(other.raised_by == concern.raised_by and other.test == concern.test for other in remark.concerns):
            remark.concerns.append(concern)
    return [remark for remark in remarks.values() if remark.concerns]


def with_proofs(remarks: list[Remark], reproductions: Mapping[str, tuple[Proof, str]]) -> list[Remark]:
    """A finding whose test failed before and passes now is mended."""

    def proved(concern: Concern) -> Concern | None:
        if not (concern.test and (outcome := reproductions.get(name_of_test(concern.test)))):
            return concern
        if has_failing_test(concern) and outcome[0] == "not reproduced":  # breaking the test mends nothing
            return None if outcome[1] == TEST_PASSES else concern.model_copy(update={"evidence": outcome[1]})
        return concern.model_copy(update={"proof": outcome[0], "evidence": outcome[1]})

    updated = (r.model_copy(update={"concerns": list(filter(None, map(proved, r.concerns)))}) for r in remarks)
    return [remark for remark in updated if remark.concerns]


def ordered(remark: Remark) -> list[Concern]:
    return sorted(remark.concerns, key=_weight)


def as_findings(reviews: Reviews, change: Change, blocks: str) -> list[Finding]:
    """Those with the best proof first, and then those that more makers found."""

    def makers(remark: Remark) -> int:
        return len({reviews.makers.get(c.raised_by, c.raised_by.partition("/")[0]) for c in remark.concerns})

    findings = []
    for remark in sorted(
        reviews.remarks, key=lambda r: (_weight(ordered(r)[0])[0], -makers(r), _weight(ordered(r)[0]))
    ):
        best, place = ordered(remark)[0], place_of(ordered(remark)[0], change)
        agreement = f"{makers(remark)} makers agree" if makers(remark) > 1 else best.raised_by
        finding = best.model_copy(update={"raised_by": agreement}).as_finding(blocking=best.proof in _BLOCKING[blocks])
        evidence = "\n".join([best.quote, *(f"{c.raised_by}: {c.problem}" for c in ordered(remark))])
        removed = best.quote if place and place.removed else None
        findings.append(
            finding._replace(key=remark.id, line=place and place.lines[0], before=removed, evidence=evidence)
        )
    return findings


def _weight(concern: Concern) -> tuple[int, int]:
    return _PROOFS.index(concern.proof), _SEVERITIES.index(concern.severity)


def _overlap(one: Concern, other: Concern, change: Change) -> bool:
    here, there = (place_of(concern, change) if one.path == other.path else None for concern in (one, other))
    return bool(here and there and here.removed == there.removed and set(here.lines) & set(there.lines))
