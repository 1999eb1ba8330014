"""What one policy allows that another did not, in sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from pipeline.core.patterns import matcher
from pipeline.core.text import listing
from pipeline.policy.decision import Place, decide, denial, withheld_patterns
from pipeline.policy.schema import PolicyFile, Requirements, Vendor

NOTHING_ALLOWED = PolicyFile(version=1, vendors={})
_MOST_NAMED = 8


class Difference(NamedTuple):
    widens: bool
    sentence: str
    place: Place = ()  # in the new file


def differences(old: PolicyFile, new: PolicyFile, inventory: Sequence[str] = ()) -> list[Difference]:
    """Widening first. A pattern, read as a name, stands for every repository that no narrower one singles out."""
    subjects = sorted({*old.rules_by_pattern, *new.rules_by_pattern})
    found = [*_of_decisions(old, new, subjects), *_of_withholding(old, new, subjects), *_of_requirements(old, new)]
    in_use = {name for rule in new.repositories for name in rule.allow}
    for name in (name for name in new.vendors if name in old.vendors):
        changes = _of_vendor(name, old.vendors[name], new.vendors[name])
        found += [change._replace(widens=change.widens and name in in_use) for change in changes]
    found += [
        d._replace(sentence=f"Of the listed repositories: {d.sentence}") for d in _of_decisions(old, new, inventory)
    ]
    return sorted(found, key=lambda difference: not difference.widens)


def _of_decisions(old: PolicyFile, new: PolicyFile, names: Sequence[str]) -> Iterator[Difference]:
    grouped: dict[tuple[str, bool, str], list[str]] = defaultdict(list)
    places: dict[tuple[str, bool, str], Place] = {}
    for name in names:
        for vendor in old.vendors | new.vendors:
            before, after = (decide(policy, [name], vendor, date.min) for policy in (old, new))
            was_denied, is_denied = (denial(policy, [name], vendor) is not None for policy in (old, new))
            if before.allowed != after.allowed:
                key = vendor, after.allowed, "may now see" if after.allowed else "may no longer see"
            elif was_denied != is_denied and vendor in new.vendors and vendor in old.vendors:
                # A deny also stops a fork that has this repository as another remote, whatever allows the fork.
                key = (
                    vendor,
                    was_denied,
                    "is no longer denied for" if was_denied else "is now denied for",
                )
            else:
                continue
            grouped[key].append(name)
            places.setdefault(key, after.place)
    for (vendor, widens, verb), changed in grouped.items():
        endpoint = f" (at {new.vendors[vendor].destination})" if vendor not in old.vendors else ""
        sentence = f"{vendor}{endpoint} {verb} {listing(changed, _MOST_NAMED)}."
        yield Difference(widens, sentence, places[vendor, widens, verb])


def _of_withholding(old: PolicyFile, new: PolicyFile, names: Sequence[str]) -> Iterator[Difference]:
    for before, after, widens in ((old, new, True), (new, old, False)):
        verb = "no longer" if widens else "now"
        for pattern in (pattern for pattern in before.never_send if not _is_covered(pattern, after.never_send)):
            yield Difference(widens, f"Files that match {pattern} are {verb} withheld everywhere.", ("never_send",))
        lost: dict[str, list[str]] = defaultdict(list)
        for name in names:
            for pattern in withheld_patterns(before, [name]).keys() - withheld_patterns(after, [name]).keys():
                lost[pattern] += [] if pattern in before.never_send else [name]
        for pattern, where in sorted(lost.items()):
            if where:
                yield Difference(
                    widens, f"Files that match {pattern} are {verb} withheld in {listing(where, _MOST_NAMED)}."
                )
        for pattern in (pattern for pattern in before.secret_patterns if pattern not in after.secret_patterns):
            yield Difference(
                widens, f"Text that matches {pattern} is {verb} treated as a secret.", ("secret_patterns",)
            )


def _is_covered(pattern: str, others: list[str]) -> bool:
    """A plain name is covered by a wider pattern too, unless that one is tied to the top and it is not."""
    wider = [other for other in others if pattern.startswith("/") or not other.startswith("/")]
    name = pattern.lstrip("/")
    is_plain = set("*?[").isdisjoint(name)
    return pattern in others or (is_plain and all(map(matcher(wider), (name, f"{name.rstrip('/')}/inner"))))


def _of_requirements(old: PolicyFile, new: PolicyFile) -> Iterator[Difference]:
    for before, after, widens in ((old.require, new.require, True), (new.require, old.require, False)):
        lost = [f"Protection of {path}" for path in before.protected if path not in after.protected]
        lost += [key for key in Requirements.model_fields if getattr(before, key) is True and not getattr(after, key)]
        yield from (
            Difference(widens, f"{what} is {'no longer' if widens else 'now'} required.", ("require",)) for what in lost
        )


def _of_vendor(name: str, old: Vendor, new: Vendor) -> Iterator[Difference]:
    before, after = (vendor.route | {"made_by": vendor.maker(name)} for vendor in (old, new))
    for key in (key for key in before if before[key] != after[key]):
        sentence = f"The {key} of {name} changes from {before[key] or 'none'} to {after[key] or 'none'}."
        yield Difference(True, sentence, ("vendors", name, key))
    for models, others, widens in ((new.models, old.models, True), (old.models, new.models, False)):
        if changed := [model for model in models if model not in others]:
            verb = "now" if widens else "no longer"
            yield Difference(widens, f"{name} may {verb} use {', '.join(changed)}.", ("vendors", name, "models"))
    if old.models[0] != new.models[0]:
        yield Difference(False, f"The default model of {name} is now {new.models[0]}.", ("vendors", name, "models"))
    if old.approved_until != new.approved_until:
        ends = [f"ends on {vendor.approved_until}" if vendor.approved_until else "has no end" for vendor in (old, new)]
        is_later = (new.approved_until or date.max) > (old.approved_until or date.max)
        sentence = (
            f"The approval of {name} now {ends[1]}, where it {ends[0].replace('ends', 'ended').replace('has', 'had')}."
        )
        yield Difference(is_later, sentence, ("vendors", name, "approved_until"))
