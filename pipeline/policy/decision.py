"""One policy file's answer. Nothing is allowed by default, a deny wins, and order is irrelevant."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase

from pipeline.policy.schema import PolicyFile, Rule


@dataclass(frozen=True)
class Decision:
    allowed: bool
    why: str


def rules_for(policy: PolicyFile, names: Sequence[str]) -> list[Rule]:
    matching = (rule for rule in policy.repositories if any(fnmatchcase(name, rule.repo) for name in names))
    return sorted(matching, key=lambda rule: (rule.repo, rule.reason))


def denial(policy: PolicyFile, names: Sequence[str], vendor: str) -> Decision | None:
    rule = next((rule for rule in rules_for(policy, names) if vendor in rule.deny), None)
    return Decision(False, _cite(rule, f"denies {vendor}")) if rule else None


def decide(policy: PolicyFile, names: Sequence[str], vendor: str, today: date) -> Decision:
    if denied := denial(policy, names, vendor):
        return denied
    if not (rule := next((rule for rule in rules_for(policy, names) if vendor in rule.allow), None)):
        return Decision(False, f"no rule allows {vendor} for {' or '.join(names)}")
    if (last_day := policy.vendors[vendor].approved_until) and last_day < today:
        return Decision(False, f"the approval of {vendor} ended on {last_day}")
    return Decision(True, _cite(rule, f"allows {vendor}"))


def _cite(rule: Rule, effect: str) -> str:
    return f"the rule for {rule.repo} {effect}" + (f" ({rule.reason})" if rule.reason else "")
