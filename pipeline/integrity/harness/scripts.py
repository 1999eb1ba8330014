"""The test runs that a CI workflow, a Makefile or a package's scripts start."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from pipeline.integrity.harness import formats
from pipeline.integrity.harness.commands import CONDITIONAL, IGNORED, Invocation, invocations, variables_in
from pipeline.integrity.patterns import lazy

_HARMLESS_CONDITION = lazy(
    r"\W*(always\(\)|success\(\)|!\s*cancelled\(\)|true|[\w.]+\.draft == false|github\.repository\w* == \S+)?\W*"
)
NOT_THE_TEST_SCRIPT = "it is not the `test` script"
_SCRIPT_KEYS = {"run", "script", "command", "commands", "bash", "cmds", "cmd", "test_script"}


def in_workflow(path: str, text: str) -> Iterator[Invocation]:
    document = formats.parse(path, text)
    formats.leaves(document)  # refuses one that aliases make endless
    if isinstance(document, dict):
        yield from _in_steps(document, frozenset(_trigger_excuses(document.get("on"))), {}, ".github" in path)


def _trigger_excuses(triggers: Any) -> Iterator[str]:
    if triggers is None:
        return
    events = triggers if isinstance(triggers, (dict, list)) else [triggers]
    if not any(str(event).startswith(("pull_request", "workflow_call", "merge_group")) for event in events):
        yield "it does not run on pull requests"
        if "push" not in events:
            yield "it does not run on a push"
    watched = [value for keys, value in formats.leaves(triggers) if keys[-1:] == ("paths",)]
    if watched and all(re.search(r"^!|\bdocs?\b|\.(md|rst|txt)$", value) for value in watched):
        yield "it runs only for changes to documents"
    for keys, value in formats.leaves(triggers):
        if keys[-1:] == ("paths-ignore",) and re.search(r"^\*\*$|\b(src|tests?|lib)\b|\.(py|[jt]s|go|rs|java)$", value):
            yield f"it does not run for changes to {value}"


def _in_steps(node: Any, excuses: frozenset[str], variables: dict[str, str], github: bool) -> Iterator[Invocation]:
    if isinstance(node, list):
        for item in node:
            yield from _in_steps(item, excuses, variables, github)
    if not isinstance(node, dict):
        return
    excuses = excuses.union(_step_excuses(node))
    for declared in (node.get("env"), node.get("variables")):
        variables = variables | (
            {key: str(value) for key, value in declared.items()} if isinstance(declared, dict) else {}
        )
    for key, value in node.items():
        lines = [value] if isinstance(value, str) else value
        if key in _SCRIPT_KEYS and isinstance(lines, list) and all(isinstance(line, str) for line in lines):
            shell = str(node.get("shell", ""))
            stops = "{0}" not in shell or re.search(r" -\w*e|^(?!bash|sh)", shell) is not None
            runs = invocations(
                "\n".join(lines), variables, pipefail=not github or shell == "bash", stops_on_error=stops
            )
            yield from (run.excused(excuses).inside(str(node.get("working-directory", ""))) for run in runs)
        else:
            yield from _in_steps(value, excuses, variables, github)


def _step_excuses(step: dict[str, Any]) -> Iterator[str]:
    lenient = (str(step.get(key)) for key in ("continue-on-error", "allow_failure", "continueOnError"))
    if any(value.strip("${} ").lower() == "true" for value in lenient):
        yield IGNORED
    if "max_attempts" in step or "attempt_limit" in step:
        yield "it is retried"
    condition = str(step.get("if", "")) if step.get("when") not in ("manual", "never") else "false"
    if not _HARMLESS_CONDITION.fullmatch(condition):
        yield CONDITIONAL
        if re.search(r"(^|&&)\W*false\W*($|&&)", condition):
            yield "it never runs"


def in_makefile(path: str, text: str) -> Iterator[Invocation]:
    return _in_recipe(text, text)


def _in_recipe(recipe: str, makefile: str) -> Iterator[Invocation]:
    values = dict(re.findall(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", makefile.replace("\\\n", " "), re.MULTILINE))
    variables, lenient = variables_in(makefile), ".IGNORE" in makefile
    for line in re.findall(r"^[ \t]+(\S.*)", recipe.replace("\\\n", " "), re.MULTILINE):
        command = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], found[0]), line)
        ignored = lenient or "-" in command[: len(command) - len(command.lstrip("@-+"))]
        runs = invocations(command.lstrip("@-+"), variables, stops_on_error=False)
        yield from (run.excused([IGNORED] * ignored) for run in runs)


def in_target(makefile: str, target: str) -> list[Invocation] | None:
    """What a target runs, itself or through what it needs. None if there is no such target."""
    found = re.findall(r"^([\w-]+)[ \t]*:(?!=)(.*)((?:\n(?:[ \t].*)?)*)", makefile.replace("\\\n", " "), re.MULTILINE)
    rules = {name: (needs.split(), recipe) for name, needs, recipe in found}
    if target not in rules:
        return None
    reached = [target]
    for name in reached:
        reached += [needed for needed in dict.fromkeys(rules[name][0]) if needed in rules and needed not in reached]
    return list(_in_recipe("".join(rules[name][1] for name in reached), makefile))


def in_shell(path: str, text: str) -> Iterator[Invocation]:
    return invocations(text, {}, stops_on_error=re.match(r"#!.* -\w*e", text) is not None)


def in_noxfile(path: str, text: str) -> Iterator[Invocation]:
    for arguments in re.findall(r"^[ \t]*session\.run\(([^)]*)\)", text, re.MULTILINE):
        words = [found[1] for found in re.findall(r"""(["'])(.*?)\1""", arguments.partition("env=")[0])]
        yield from (
            run.excused([IGNORED] * ("success_codes" in arguments)) for run in invocations(shlex.join(words), {})
        )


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
        is_argument_list = is_tox and path.endswith(".toml")
        script = " ".join(f'"{p}"' if " " in p else p for p in parts) if is_argument_list else "\n".join(parts)
        script = re.sub(r"^- ?(.*)", r"\1 || true", script, flags=re.MULTILINE)
        excuses = [IGNORED] * lenient + [NOT_THE_TEST_SCRIPT] * (not is_tox and keys[-1] != "test")
        yield from (run.excused(excuses) for run in invocations(script, variables_in(text), stops_on_error=is_tox))
