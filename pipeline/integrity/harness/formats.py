"""Reads a settings file of any format as nested dicts and lists."""

import re
from typing import Any

from pipeline.integrity.languages import extension_of, language_of, reader_for
from pipeline.integrity.syntax import statements_in
from pipeline.integrity.terms import SCALARS, Term, entries, show, written_values


class MalformedError(Exception):
    """The file is not valid in its format."""


def parse(path: str, text: str) -> Any:
    name, extension = path.rpartition("/")[2], extension_of(path)
    try:
        if extension == "toml":
            import tomllib

            return tomllib.loads(text)
        if extension in ("json", "nycrc"):
            import json

            return json.loads(text or "{}")
        if extension in ("yml", "yaml"):
            return _yaml(text)
        if extension == "xml":
            return _xml(text)
        if language_of(path):
            return _objects(extension, text)
        return _gradle(text) if ".gradle" in name else _ini(text)
    except (ValueError, SyntaxError, RecursionError) as error:
        raise MalformedError(f"it is not valid {extension.upper()}") from error


def _yaml(text: str) -> Any:
    from yaml import CBaseLoader, YAMLError, load

    try:
        return load(text, CBaseLoader)
    except YAMLError as error:
        raise ValueError from error


def _ini(text: str) -> Any:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError) as error:  # the latter for an indented line under a bare key
        raise ValueError from error
    return {section: dict(parser[section]) for section in parser.sections()}


def _xml(text: str) -> Any:
    from xml.etree.ElementTree import Element, fromstring

    def plain(element: Element) -> Any:
        if len(element) == 0:
            return (element.text or "").strip()
        plugin = next((child.text for child in element if child.tag.endswith("artifactId")), None)
        members = [{child.tag.rpartition("}")[2]: plain(child)} for child in element]
        return {plugin: members} if plugin and element.tag.endswith("plugin") else members

    return plain(fromstring(text)) if text else {}


def _gradle(text: str) -> Any:
    """The settings inside blocks that configure tests."""
    found, blocks = [], list[str]()
    for match in re.finditer(r"//.*|([^{}\n]*)\{|\}|[^{}\n]+", text):
        if match[1] is not None:
            blocks.append(match[1])
        elif match[0] == "}":
            del blocks[-1:]
        elif (setting := re.match(r"\s*([\w.]+)\W*(.*?)\W*$", match[0])) and "test" in f"{blocks}{setting[1]}".lower():
            found.append({setting[1].rpartition(".")[2]: setting[2]})
    return {"test": found}


def _objects(extension: str, text: str) -> Any:
    """The object literals of a JavaScript file."""
    reader = reader_for(extension)
    return [_plain(value) for s in statements_in(reader.block(reader.parse(text.encode()))) for value in s.terms]


def _plain(value: Term) -> Any:
    if value.kind in SCALARS:
        return value.value
    if value.kind == "map":
        return {str(key.value): _plain(item) for key, item in entries(value).items()}
    if value.kind == "function":
        return [_plain(part) for statement in statements_in(value.value.body) for part in statement.terms]
    if value.kind in ("list", "call"):
        return [_plain(part) for part in value.parts]
    return "..." + " ".join(written_values(value)) if value.parts else show(value)


def leaves(data: Any, keys: tuple[str, ...] = (), budget: list[int] | None = None) -> list[tuple[tuple[str, ...], str]]:
    """Every plain value, with the keys that lead to it."""
    budget = budget or [100_000]  # YAML aliases can multiply a small file without end
    budget[0] -= 1
    if budget[0] < 0 or len(keys) > 50:
        raise MalformedError("it is too large to follow")
    if isinstance(data, dict):
        return [leaf for key, value in data.items() for leaf in leaves(value, (*keys, str(key)), budget)]
    if isinstance(data, list):
        return [leaf for value in data for leaf in leaves(value, keys, budget)]
    return [(keys, str(data).lower() if isinstance(data, bool) else str(data))]
