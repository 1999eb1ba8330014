"""Reads a policy file. Any defect means that nothing is sent."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from pipeline.core.errors import RefusedError
from pipeline.core.text import did_you_mean
from pipeline.policy.decision import Place, decide
from pipeline.policy.schema import Example, PolicyFile, Requirements, Rule, Section, Vendor
from pipeline.policy.yaml_text import Document, Problem

_SECTIONS: dict[object, type[Section]] = {
    "vendors": Vendor,
    "repositories": Rule,
    "examples": Example,
    "require": Requirements,
}
_PLAIN_WORDS = {
    "list_type": "must be a list, such as [one, two]",
    "dict_type": "must hold keys with values, each on an indented line",
    "model_type": "must hold keys with values, such as `key: value`",
    "string_type": "must be one piece of text",
    "string_too_short": "is empty",
    "too_short": "is empty",
    "bool_parsing": "must be true or false",
    "bool_type": "must be true or false",
    "string_pattern_mismatch": "must be the name of a variable, such as OPENAI_API_KEY, and never the key itself",
}


@dataclass(frozen=True)
class Reading:
    document: Document
    file: PolicyFile | None  # None if there is any problem
    problems: list[Problem]


@cache  # the gate reads the policy again before every attempt
def examine(content: bytes) -> Reading:
    document, file = Document(content), None
    problems = list(document.problems)
    if document.data or not problems:
        try:
            file = PolicyFile.model_validate(document.data)
        except ValidationError as error:
            problems += [document.problem(fault["loc"], _in_plain_words(fault)) for fault in error.errors()]
    if file:
        faults = list(_undefined_names(file)) or _failing_examples(file)
        problems += [document.problem(place, message) for place, message in faults]
    return Reading(document, None if problems else file, sorted(set(problems)))


def read_policy(content: bytes, source: str) -> PolicyFile:
    if (reading := examine(content)).file is None:
        (line, column, message), more = reading.problems[0], len(reading.problems) - 1
        others = f"; `planlock policy check` lists {more} more" if more else ""
        raise RefusedError(f"{source}:{line}:{column}: {message}{others}")
    return reading.file


def _in_plain_words(fault: ErrorDetails) -> str:
    place, kind = fault["loc"], fault["type"]
    key = next((part for part in reversed(place) if isinstance(part, str)), "the file")
    if kind == "extra_forbidden":
        known = (_SECTIONS[place[0]] if len(place) > 1 else PolicyFile).model_fields
        return f"unknown key {key}{did_you_mean(key, known) or '; the keys here are ' + ', '.join(known)}"
    if kind == "missing":
        return f"{key} is missing"
    if kind == "literal_error":
        expected = fault["ctx"]["expected"].replace("'", "")
        hint = did_you_mean(str(fault["input"]), expected.replace(" or ", ", ").split(", "))
        return f"{key} must be {expected}, and not {fault['input'] or 'empty'}{hint}"
    return (
        f"{key} {_PLAIN_WORDS[kind]}"
        if kind in _PLAIN_WORDS
        else f"{key}: {fault['msg'].removeprefix('Value error, ')}"
    )


def _undefined_names(file: PolicyFile) -> Iterator[tuple[Place, str]]:
    used: list[tuple[Place, str]] = [
        (("examples", n, "vendor"), example.vendor) for n, example in enumerate(file.examples)
    ]
    for number, rule in enumerate(file.repositories):
        used += [
            (("repositories", number, key, n), v) for key in ("allow", "deny") for n, v in enumerate(getattr(rule, key))
        ]
        if rule.group and rule.group not in file.groups:
            hint = did_you_mean(rule.group, file.groups)
            yield ("repositories", number, "group"), f"the group {rule.group} is not defined under groups{hint}"
    for place, name in used:
        if name not in file.vendors:
            yield place, f"the vendor {name} is not defined under vendors{did_you_mean(name, file.vendors)}"


def _failing_examples(file: PolicyFile) -> Iterator[tuple[Place, str]]:
    for number, example in enumerate(file.examples):
        # Examples test the rules; an approval that runs out must not make the whole file invalid.
        decision = decide(file, [example.repo], example.vendor, date.min)
        if decision.allowed != (example.expect == "allow"):
            yield ("examples", number), f"an example expects {example.expect} for {example.repo}, but {decision.why}"
