"""Reads settings from TOML. Without pydantic, which would double the start-up time of `scan`."""

import re
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any, Literal, NoReturn, Union, get_args, get_origin

from pipeline.core.errors import PlanlockError
from pipeline.core.layout import SETTINGS_FILE
from pipeline.core.settings import Action, Command, Settings
from pipeline.core.text import did_you_mean

_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "<"}
_INTERPRETER = re.compile(r"[a-z]{0,2}sh|\{python\}|python[\d.]*|node|perl|ruby")
_PLAIN_KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", float: "a number"}


def settings_table(read: Callable[[str], bytes | None]) -> tuple[str, Any] | None:
    """The file that holds settings and its raw table, given a way to read a repository's files."""
    if (content := read(SETTINGS_FILE)) is not None:
        table = parse_toml(content, SETTINGS_FILE)
        return SETTINGS_FILE, table["tool"].get("planlock", table) if set(table) == {"tool"} else table
    if b"planlock" in (content := read("pyproject.toml") or b""):
        table = parse_toml(content, "pyproject.toml").get("tool", {}).get("planlock")
        return None if table is None else ("pyproject.toml", table)
    return None


def load_settings(read: Callable[[str], bytes | None]) -> Settings | None:
    if (found := settings_table(read)) is None:
        return None
    try:
        settings: Settings = typed_table(found[1], Settings, found[0])
        list(map(re.compile, settings.secret_patterns))
        for name, action in settings.actions.items():
            _check_action(action, f"actions.{name}")
    except ValueError as error:
        raise PlanlockError(f"{found[0]}: {error}") from None
    except re.error as error:
        raise PlanlockError(
            f"{found[0]}: secret_patterns holds {error.pattern!r}, which is not valid: {error}"
        ) from None
    return settings


def typed_table(table: dict[str, Any], kind: Any, name: str) -> Any:
    try:
        return _convert(table, kind, "")
    except ValueError as error:
        raise PlanlockError(f"{name}: {error}") from None


def parse_toml(content: bytes, name: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise PlanlockError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise PlanlockError(f"{name} is not valid TOML: {error}") from None


def _convert(value: Any, kind: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Command:
        return _command(value, key)
    if origin in (UnionType, Union):
        return _convert(value, arguments[0], key)
    if origin is Literal:
        return value if value in arguments else _reject(key, f"one of {', '.join(arguments)}", value)
    if origin is tuple:
        return tuple(_convert(item, arguments[0], key) for item in (value if isinstance(value, list) else [value]))
    if origin is Mapping or hasattr(kind, "_fields"):
        if not isinstance(value, dict):
            _reject(key, "a table", value)
        if origin is Mapping:
            return {name: _convert(item, arguments[1], f"{key}.{name}".lstrip(".")) for name, item in value.items()}
        return _section(value, kind, key)
    if type(value) is not kind and (kind, type(value)) != (float, int):
        _reject(key, _PLAIN_KINDS[kind], value)
    if kind in (int, float) and not value >= 0:
        _reject(key, "zero or more", value)
    return value


def _section(table: dict[str, Any], kind: Any, key: str) -> Any:
    prefix = f"{key}." if key else ""
    fields = kind.__annotations__
    values = {}
    for written, value in table.items():
        name = written.replace("-", "_")
        if name not in fields:
            hint = did_you_mean(name, fields) or f"; the keys here are {', '.join(fields)}"
            raise ValueError(f"unknown key {prefix}{written}{hint}")
        values[name] = _convert(value, fields[name], prefix + name)
    for name in fields:
        if name not in values and name not in kind._field_defaults:
            raise ValueError(f"{prefix}{name} is missing")
    return kind(**values)


def _command(value: Any, key: str) -> tuple[str, ...]:
    import shlex

    words: tuple[str, ...] = _convert(shlex.split(value) if isinstance(value, str) else value, tuple[str, ...], key)
    if operators := _SHELL_OPERATORS.intersection(words):
        raise ValueError(f'{key} uses {min(operators)}, but no shell runs it; write ["sh", "-c", "..."]')
    return words


def _check_action(action: Action, key: str) -> None:
    for name, parameter in action.parameters.items():
        places = [at for at, word in enumerate(action.command) if f"{{{name}}}" in word]
        if not places or name == "python":
            raise ValueError(f"{key}.parameters.{name} needs a name of its own, and a place in the command: {{{name}}}")
        if any(at == 0 or _is_code(action.command, at) for at in places):
            raise ValueError(f"{key}.command would run {{{name}}} as a program or as code; pass it as an argument")
        if bool(parameter.flag) != (parameter.type == "boolean"):
            raise ValueError(f"{key}.parameters.{name} must have a flag if, and only if, its type is boolean")
        try:
            re.compile(parameter.pattern)
        except re.error as error:
            raise ValueError(f"{key}.parameters.{name}.pattern is not valid: {error}") from None


def _is_code(command: tuple[str, ...], at: int) -> bool:
    is_interpreted = any(_INTERPRETER.fullmatch(word.rpartition("/")[2]) for word in command[:at])
    is_module = "-m" in command[: at - 1]  # the options after it are the module's
    return is_interpreted and not is_module and bool(re.fullmatch(r"-[a-z]*[cemp]|--eval", command[at - 1]))


def _reject(key: str, wanted: str, value: object) -> NoReturn:
    raise ValueError(f"{key} must be {wanted}, not {value!r}")
