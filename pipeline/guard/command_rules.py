"""The settings' own rules for commands."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pipeline.core.errors import PlanlockError
from pipeline.core.settings import CommandRule
from pipeline.guard.shell.calls import Call, parse, subcommand_of_git
from pipeline.guard.shell.words import UNKNOWN, program_of, written

_STRICTNESS = ("block", "ask", "allow")


def ruling_on(call: Call, rules: Sequence[CommandRule]) -> CommandRule | None:
    """The strictest that matches, unless a rule with all of its words and more says otherwise."""
    matching = [rule for rule in rules if matches(rule, call)]
    standing = [rule for rule in matching if not any(set(rule.match) < set(other.match) for other in matching)]
    return min(standing, key=lambda rule: _STRICTNESS.index(rule.decision), default=None)


def matches(rule: CommandRule, call: Call) -> bool:
    """Its options may be anywhere. Its other words come first and in order, but for options' values between them."""
    wanted, is_wary = parse(rule.match[1:]), rule.decision != "allow"
    is_unknown = is_wary and UNKNOWN in call.program and len(rule.match) > 1
    if not (is_unknown or fnmatchcase(call.program, program_of(rule.match[0]))):
        return False
    words = subcommand_of_git(call.words[1:]).operands if call.program == "git" else list(call.words[1:])
    given = parse(words)
    for option, value in wanted.options:
        is_there = given.has(option) if is_wary else option in dict(given.options)
        if not is_there or (
            value is not None and value not in given.values(option) and f"{option} {value}" not in " ".join(words)
        ):
            return False
    left, may_be_a_value = list(map(os.path.expanduser, wanted.operands)), False
    for word in words:
        if left and (fnmatchcase(written(word), left[0]) or (is_wary and word == UNKNOWN and not is_unknown)):
            del left[0]
        elif left and not word.startswith("-") and not may_be_a_value:
            return False
        may_be_a_value = word.startswith(("-", "+")) and "=" not in word
    return not left


def require_sound(rules: Sequence[CommandRule]) -> None:
    from pipeline.guard.shell.walk import calls_in

    for rule in rules:
        name = f"the command rule `{' '.join(rule.match)}`"
        if not (rule.match and rule.reason.strip() and rule.examples):
            raise PlanlockError(f"{name} needs a command to match, a reason and at least one example")
        for example in (*rule.examples, *rule.counterexamples):
            if any(matches(rule, call) for call in calls_in(example, "/", "/")) != (
                is_meant := example in rule.examples
            ):
                kind = "does not match its example" if is_meant else "matches its counterexample"
                raise PlanlockError(f"{name} {kind} `{example}`")
