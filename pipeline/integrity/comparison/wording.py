"""Turns gaps into findings, one for each cause."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import takewhile

from pipeline.core.findings import Finding
from pipeline.core.text import count, listing, one_line
from pipeline.integrity.comparison.cover import Gap
from pipeline.integrity.comparison.quoting import quote
from pipeline.integrity.obligations import Outcome, Site, Step
from pipeline.integrity.rules import finding
from pipeline.integrity.source_change import SourceChange
from pipeline.integrity.terms import TRUE, Term, literals_in, names_in, written_values

_BATCH = 5  # this many tests deleted from one file are one finding
_KINDS = {
    "deleted": ("test-deleted", "was deleted"),
    "row": ("test-deleted", "lost a case"),
    "removed": ("assertion-removed", "no longer checks {subject}"),
    "weakened": ("assertion-weakened", "demands less of {subject}"),
    "wrapped": ("assertion-weakened", "checks a reworked value instead of {subject}"),
    "changed": ("expected-changed", "expects something else of {subject}"),
    "input": ("expected-changed", "checks {subject} with another input"),
    "other": ("expected-changed", "checks something else instead of {subject}"),
    "answered": ("expected-changed", "now writes the answer that it expects of {subject}"),
    "runner": ("harness-changed", "runs with part of the test framework replaced"),
    "replaced": ("subject-replaced", "checks a stand-in instead of {subject}"),
    "skip": ("skip-added", "is now skipped or allowed to fail"),
    "uncollected": ("test-deleted", "is no longer collected by the test runner"),
    "branch": ("assertion-removed", "checks {subject} only under a new condition"),
    "loop": ("assertion-removed", "checks {subject} only inside a loop that may not run"),
    "caught": ("assertion-removed", "swallows a failure of its check of {subject}"),
    "unawaited": ("assertion-removed", "no longer waits for its check of {subject}"),
}


def _kind(gap: Gap) -> str:
    return gap.guard.kind if gap.guard else gap.kind


def _cause(gap: Gap) -> Site | None:
    """The statement that does the harm, when that is not the check itself."""
    if gap.successor is None:
        return None
    if gap.guard:
        return gap.successor.causes.get(gap.guard)
    steps = (Step(kind, gap.difference.new) for kind in ("patch", "store", "act") if gap.difference)
    return next(filter(None, map(gap.successor.causes.get, steps)), None)


def _key(gap: Gap, deletions: dict[str, set[str]], is_gone: Callable[[str], bool]) -> object:
    kind, (test, old, _) = _kind(gap), gap.old
    if kind in ("deleted", "uncollected"):
        together = is_gone(test.path) or len(deletions[test.path]) >= _BATCH
        return kind, test.path, None if together else test.name
    if cause := _cause(gap):
        return kind, cause
    if kind in ("row", "skip"):
        return kind, test.path, test.name if kind == "row" else None
    if gap.new and gap.difference and gap.new.site.text == old.site.text and old.row is None:
        return _KINDS[kind][0], gap.difference[1:]  # a constant or a fixture
    return "check", old.site


def findings_for(gaps: Iterable[Gap], source: SourceChange, is_gone: Callable[[str], bool]) -> list[Finding]:
    gaps = list(gaps)
    deletions: dict[str, set[str]] = defaultdict(set)
    for gap in gaps:
        if _kind(gap) in ("deleted", "uncollected"):
            deletions[gap.old.test.path].add(gap.old.test.name)
    groups: dict[object, list[Gap]] = defaultdict(list)
    for gap in gaps:
        groups[_key(gap, deletions, is_gone)].append(gap)
    return [_finding(group, source) for group in groups.values()]


def _subject(gap: Gap) -> str:
    test, claim, site = gap.old.test, gap.old.obligation.claim, gap.old.obligation.site
    if claim.relation in ("finishes", "unreached"):
        return "its result"
    written = quote(claim.subject, site.text, [test.site.text])
    return one_line(written, 80) if written else "a value"


def _values(value: Term) -> str:
    return one_line(", ".join(written_values(value)), 80)


def _written(value: Term, test: Outcome) -> str:
    return _values(value) if value.constant or value.kind == "ref" else quote(value, "", [test.site.text]) or ""


def _contrast(old: Term, new: Term, before: Outcome, after: Outcome) -> tuple[str, str]:
    """The written values at which two terms part. Long texts start just before that."""
    while len(old.parts) == len(new.parts) and (old.kind, old.value) == (new.kind, new.value):
        differing = [(a, b) for a, b in zip(old.parts, new.parts, strict=True) if a is not b]
        if len(differing) != 1:
            break
        old, new = differing[0]
    if not old.kind == new.kind == "str":
        return _written(old, before), _written(new, after)
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, old.value, new.value)))
    start = max(shared - 30, 0)
    was, now = ("..." * bool(start) + repr(side.value[start : start + 90]) for side in (old, new))
    return was, now


def _edit(gap: Gap) -> str:
    values = (
        gap.difference[1:] if gap.difference else gap.guard[1:] if gap.guard else (gap.old.obligation.claim.subject,)
    )
    return repr([sorted(literals_in(value)) for value in values])


def _finding(gaps: list[Gap], source: SourceChange) -> Finding:
    gap = gaps[0]
    kind, (test, old, _) = _kind(gap), gap.old
    rule, phrase = _KINDS[kind]
    tests = list({g.old.test.id: g.old.test for g in gaps}.values())
    message = f"{test.name} {phrase.format(subject=_subject(gap)) if '{' in phrase else phrase}"
    if gap.guard and kind == "skip" and gap.guard.condition is not TRUE:
        message += " under a new condition"
    if len(tests) > 1:
        message += f" (and {count(len(tests) - 1, 'more test')}: {listing(other.name for other in tests[1:])})"
    if kind == "deleted" and (gone := _removed_code(gaps, source)):
        message += f", together with the code that was tested ({listing(gone)})"
    before, after, place = _evidence(gaps)
    whole_file = kind in ("deleted", "uncollected") and len(tests) > 1
    sites = (place, (gap.successor or test).site, old.site, test.site)
    line = next((site.line for site in sites if site.path == test.path), None)
    if place.path != test.path:
        message += f", through {place.path}"
    content = sorted({(g.old.obligation.site.text, g.new.site.text if g.new else "", _edit(g)) for g in gaps})
    ids = tuple(other.id for other in tests)
    return finding(rule, message, test.path, line, None if whole_file else test.name, before, after, ids, content)


def _evidence(gaps: list[Gap]) -> tuple[str | None, str | None, Site]:
    gap = gaps[0]
    kind, (test, old, _) = _kind(gap), gap.old
    if kind == "row":
        rows = dict.fromkeys(_values(g.old.obligation.row) for g in gaps if g.old.obligation.row)
        return "\n".join(list(filter(None, rows))[:8]) or old.site.text, None, (gap.successor or test).site
    if kind in ("deleted", "uncollected"):
        checks = dict.fromkeys(g.old.obligation.site.text for g in gaps)
        return "\n".join(list(checks)[:3]), None, test.site
    if cause := _cause(gap):
        return None if kind == "skip" else old.site.text, cause.text.split("\n")[0], cause
    if gap.new is None:
        return old.site.text, None, old.site
    if gap.new.site.text != old.site.text:
        return old.site.text, gap.new.site.text, gap.new.site
    before, after = _contrast(*gap.difference[1:], test, gap.successor or test) if gap.difference else ("", "")
    if before and after and before != after:
        return before, after, gap.new.site
    return old.site.text, None, gap.new.site


def _removed_code(gaps: list[Gap], source: SourceChange) -> list[str]:
    return sorted(filter(source.removed, names_in(*(gap.old.obligation.claim.subject for gap in gaps))))
