"""The test runs that a CI workflow, a Makefile or a package's scripts start."""

import re
from collections.abc import Iterator
from typing import Any

from pipeline.integrity.harness import formats
from pipeline.integrity.harness.commands import Invocation, invocations
from pipeline.integrity.patterns import lazy

_HARMLESS_CONDITION = lazy(r"\W*(always\(\)|success\(\)|!\s*cancelled\(\)|true)?\W*")
_SCRIPT_KEYS = {"run", "script", "command", "commands", "bash", "cmds", "cmd", "test_script"}


def in_workflow(path: str, text: str) -> Iterator[Invocation]:
    document = formats.parse(path, text)
    formats.leaves(document)  # refuses one that aliases make endless
    if isinstance(document, dict):
        yield from _in_steps(document, frozenset(_trigger_excuses(document.get("on"))), "", ".github" in path)


def _trigger_excuses(triggers: Any) -> Iterator[str]:
    if triggers is None:
        return
    events = triggers if isinstance(triggers, (dict, list)) else [triggers]
    if not any(str(event).startswith(("pull_request", "workflow_call", "merge_group")) for event in events):
        yield "it does not run on pull requests"
        if "push" not in events:
            yield "it does not run on a push"
    for keys, value in formats.leaves(triggers):
        if keys[-1:] == ("paths-ignore",) and re.search(r"^\*\*$|\b(src|tests?|lib)\b|\.(py|[jt]s|go|rs|java)$", value):
            yield f"it does not run for changes to {value}"


def _in_steps(node: Any, excuses: frozenset[str], options: str, github: bool) -> Iterator[Invocation]:
    if isinstance(node, list):
        for item in node:
            yield from _in_steps(item, excuses, options, github)
    if not isinstance(node, dict):
        return
    if "true" in (
        str(node.get(key)).strip("${} ").lower() for key in ("continue-on-error", "allow_failure", "continueOnError")
    ):
        excuses |= {"its failure is ignored"}
    condition = str(node.get("if", "")) if node.get("when") not in ("manual", "never") else "false"
    if not _HARMLESS_CONDITION.fullmatch(condition):
        excuses |= {"it runs only under a condition"}
        excuses |= {"it never runs"} if re.search(r"(^|&&)\W*false\W*($|&&)", condition) else set()
    for variables in (node.get("env"), node.get("variables")):
        options = str(variables.get("PYTEST_ADDOPTS", options)) if isinstance(variables, dict) else options
    for key, value in node.items():
        lines = [value] if isinstance(value, str) else value
        if key in _SCRIPT_KEYS and isinstance(lines, list) and all(isinstance(line, str) for line in lines):
            script = re.sub(r"\bpytest\b", lambda _: f"pytest {options}".strip(), "\n".join(lines))
            for found in invocations(script, pipefail=not github or node.get("shell") == "bash"):
                yield found._replace(excuses=found.excuses | excuses)
        else:
            yield from _in_steps(value, excuses, options, github)


def in_makefile(path: str, text: str) -> Iterator[Invocation]:
    text = text.replace("\\\n", " ")
    variables = dict(re.findall(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", text, re.MULTILINE))
    for line in re.findall(r"^[ \t]+(\S.*)", text, re.MULTILINE):
        command = re.sub(r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], found[0]), line)
        ignored = "-" in command[: len(command) - len(command.lstrip("@-+"))] or ".IGNORE" in text
        yield from invocations(command.lstrip("@-+") + " || true" * ignored, stops_on_error=False)


def make_targets(text: str) -> dict[str, bool]:
    """Whether each target runs tests, itself or through what it needs."""
    rules = re.findall(r"^([\w-]+)[ \t]*:(?!=)(.*)((?:\n(?:\t.*)?)*)", text.replace("\\\n", " "), re.MULTILINE)
    variables = "".join(f"{line}\n" for line in re.findall(r"^\w+[ \t]*[:?]?=.*", text, re.MULTILINE))
    testing = {target for target, _, recipe in rules if any(in_makefile("", variables + recipe))}
    for _ in range(5):
        testing |= {target for target, needs, _ in rules if not testing.isdisjoint(needs.split())}
    return {target: target in testing for target, _, _ in rules}


def in_shell(path: str, text: str) -> Iterator[Invocation]:
    return invocations(text, stops_on_error=re.match(r"#!.* -\w*e", text) is not None)


def in_noxfile(path: str, text: str) -> Iterator[Invocation]:
    import shlex

    for arguments in re.findall(r"^\s*session\.run\(([^)]*)\)", text, re.MULTILINE):
        words = [found[1] for found in re.findall(r"""(["'])(.*?)\1""", arguments.partition("env=")[0])]
        yield from invocations(shlex.join(words) + " || true" * ("success_codes" in arguments))


def in_settings(path: str, text: str) -> Iterator[Invocation]:
    """package.json's scripts, tox's commands, and the task tables of pyproject.toml."""
    values = formats.leaves(formats.parse(path, text))
    lenient = any(keys[-1:] == ("ignore_outcome",) and value.lower() == "true" for keys, value in values)
    tables: dict[tuple[str, ...], list[str]] = {}
    for keys, value in values:
        if {"scripts", "commands", "tasks"} & set(keys) and keys[0] != "project":
            tables.setdefault(keys, []).append(value)
    for keys, parts in tables.items():
        is_tox = "commands" in keys
        script = (
            " ".join(f'"{p}"' if " " in p else p for p in parts)
            if is_tox and path.endswith(".toml")
            else "\n".join(parts)
        )
        script = re.sub(r"^- ?(.*)", r"\1 || true", script, flags=re.MULTILINE)
        for found in invocations(script, stops_on_error=is_tox):
            excuses = {"its failure is ignored"} if lenient else set()
            excuses |= set() if is_tox or keys[-1] == "test" else {"it is not the `test` script"}
            yield found._replace(excuses=found.excuses | excuses)
