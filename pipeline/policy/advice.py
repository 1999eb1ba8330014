"""Warnings about a valid policy: what will stop working soon, and what can never apply."""

import itertools
from collections.abc import Iterator, Sequence
from datetime import date

from pipeline.core.text import count, did_you_mean
from pipeline.policy.decision import Place, denial, matches
from pipeline.policy.schema import PolicyFile

_NOTICE_DAYS = 30
_MOST_HINTS = 10  # each compares a name with the whole inventory


def warnings(file: PolicyFile, today: date, inventory: Sequence[str] = ()) -> Iterator[tuple[Place, str]]:
    for name, vendor in file.vendors.items():
        if vendor.approved_until and (days := (vendor.approved_until - today).days) <= _NOTICE_DAYS:
            when = f"ended on {vendor.approved_until}" if days < 0 else f"ends in {count(days, 'day')}"
            yield ("vendors", name, "approved_until"), f"the approval of {name} {when}"
        if (vendor.endpoint or "").startswith("http:") and not vendor.is_local:
            yield ("vendors", name, "endpoint"), f"code would go to {name} unencrypted; use https://"
    used = {rule.group for rule in file.repositories}
    yield from ((("groups", name), f"no rule uses the group {name}") for name in file.groups if name not in used)
    known, stale = {name.rsplit("/", up)[0] for name in inventory for up in range(3)}, itertools.count()
    for number, rule in enumerate(file.repositories):
        place, patterns = ("repositories", number), file.patterns_of(rule)
        if not patterns or not (rule.allow or rule.deny or rule.never_send):
            yield place, f"the rule for {rule.subject} {'does nothing' if patterns else 'has no repositories'}"
        for vendor_name in rule.allow if patterns else ():
            # A pattern that matches another as text matches all that the other does.
            if all(denials := [denial(file, [pattern], vendor_name) for pattern in patterns]) and denials[0]:
                yield (*place, "allow"), f"this can never allow {vendor_name}: {denials[0].why}"
        for pattern in patterns:
            if (fault := _never_matches(pattern)) and (rule.allow or "/" not in pattern or "its host" in fault):
                yield place, f"{pattern} can never match a repository: {fault}"
            elif inventory and (rule.deny or rule.never_send) and not _is_listed(pattern, known):
                hint = did_you_mean(pattern, inventory) if next(stale) < _MOST_HINTS else ""
                yield place, f"this restricts {pattern}, which matches no listed repository; was it renamed?{hint}"


def _is_listed(pattern: str, known: set[str]) -> bool:
    return pattern in known or ("*" in pattern and any(matches(pattern, name) for name in known))


def _never_matches(pattern: str) -> str | None:
    host, *path = pattern.split("/")
    if "*" in pattern and ("*" in host or "." in host or host == "local"):
        return None
    if len(path) < (2 if host in ("github.com", "gitlab.com", "bitbucket.org") else 1):
        return f"write {pattern}/* for all that is under it"
    return (
        "start it with its host, such as github.com/"
        if len(path) == 1 and "." not in host and host != "local"
        else None
    )
