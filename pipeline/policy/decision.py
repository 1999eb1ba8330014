"""One policy file's answer. Nothing is allowed by default, a deny wins, and order is irrelevant."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from pipeline.policy.schema import PolicyFile, Rule

Place = tuple[str | int, ...]  # the keys and item numbers that lead to something in the file


@dataclass(frozen=True)
class Decision:
    allowed: bool
    why: str
    place: Place = ()


def matches(pattern: str, name: str) -> bool:
    """Only * is special."""
    first, *others = pattern.split("*")
    if not others or not name.startswith(first):
        return pattern == name
    at = len(first)
    for part in others[:-1]:
        if (at := name.find(part, at)) < 0:
            return False
        at += len(part)
    return name[at:].endswith(others[-1])


def rules_for(policy: PolicyFile, names: Sequence[str]) -> list[tuple[int, Rule]]:
    """Numbered, and in an order that does not depend on the file's."""
    patterns = {*names, *(pattern for pattern in policy.wildcards if any(matches(pattern, name) for name in names))}
    numbers = {number for pattern in patterns for number in policy.rules_by_pattern.get(pattern, ())}
    rules = ((number, policy.repositories[number]) for number in sorted(numbers))
    return sorted(rules, key=lambda pair: ("*" in pair[1].subject, pair[1].subject, pair[1].reason or ""))


def withheld_patterns(policy: PolicyFile, names: Sequence[str]) -> dict[str, Place]:
    places: dict[str, Place] = {}
    for number, rule in rules_for(policy, _with_owners(names)):
        places |= {pattern: ("repositories", number, "never_send", n) for n, pattern in enumerate(rule.never_send)}
    return places | {pattern: ("never_send", n) for n, pattern in enumerate(policy.never_send)}


def denial(policy: PolicyFile, names: Sequence[str], vendor: str) -> Decision | None:
    return _by_rule(policy, _with_owners(names), vendor, "deny")


def decide(policy: PolicyFile, names: Sequence[str], vendor: str, today: date) -> Decision:
    if not (decision := denial(policy, names, vendor) or _by_rule(policy, names, vendor, "allow")):
        return Decision(False, f"no rule allows {vendor} for {' or '.join(names)}")
    if decision.allowed and (last_day := policy.vendors[vendor].approved_until) and last_day < today:
        return Decision(False, f"the approval of {vendor} ended on {last_day}", ("vendors", vendor, "approved_until"))
    return decision


def _with_owners(names: Sequence[str]) -> list[str]:
    """A restriction on an organisation or a group, as its page's address names it, covers all that is under it."""
    return [name.rsplit("/", up)[0] for name in names for up in range(max(name.count("/"), 1))]


def _by_rule(policy: PolicyFile, names: Sequence[str], vendor: str, key: str) -> Decision | None:
    for number, rule in rules_for(policy, names):
        if vendor in getattr(rule, key):
            why = f"the rule for {rule.subject} {'allows' if key == 'allow' else 'denies'} {vendor}"
            return Decision(
                key == "allow", why + f" ({rule.reason})" * bool(rule.reason), ("repositories", number, key)
            )
    return None
