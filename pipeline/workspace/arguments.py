"""A model's values for an action's parameters: checked, and put into the argument list. No shell sees them."""

import posixpath
import re
from collections.abc import Mapping

from pipeline.core.errors import PlanlockError
from pipeline.core.settings import Action, Parameter

_LONGEST_VALUE = 1000
_OPTION_STARTS = ("-", "@", "+")  # @ names a file of options to many programs


class ArgumentError(PlanlockError):
    """The call is rejected, and nothing runs."""


def schema_of(action: Action) -> dict[str, object]:
    def described(parameter: Parameter) -> dict[str, object]:
        kind = "string" if parameter.type == "path" else parameter.type
        facts = {"description": parameter.description, "enum": list(parameter.choices), "maximum": parameter.maximum}
        facts["pattern"] = parameter.pattern and f"^(?:{parameter.pattern})$"
        least = {"minimum": parameter.minimum} if kind == "integer" else {}
        return {"type": kind, **least, **{key: value for key, value in facts.items() if value}}

    properties = {name: described(parameter) for name, parameter in action.parameters.items()}
    required = [name for name, parameter in action.parameters.items() if not (parameter.optional or parameter.flag)]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def command_for(action: Action, values: Mapping[str, object]) -> list[str]:
    """A word whose optional parameter has no value is left out."""
    if unknown := sorted(values.keys() - action.parameters.keys()):
        raise ArgumentError(f"there is no parameter {unknown[0]}; it takes {', '.join(action.parameters) or 'none'}")
    texts = {name: _as_text(name, parameter, values.get(name)) for name, parameter in action.parameters.items()}
    argv = []
    for word in action.command:
        if all(text is not None for name, text in texts.items() if f"{{{name}}}" in word):
            argv.append(re.sub(r"\{([^{}]+)\}", lambda place: texts.get(place[1]) or place[0], word))
    return argv


def _as_text(name: str, parameter: Parameter, value: object) -> str | None:
    if value is None:
        if parameter.optional or parameter.flag:
            return None
        raise ArgumentError(f"{name} is missing")
    if fault := _fault(parameter, value):
        raise ArgumentError(f"{name} must be {fault}")
    if parameter.type == "boolean":
        return parameter.flag if value in (True, "true") else None
    return str(value)


def _fault(parameter: Parameter, value: object) -> str | None:
    if parameter.type == "boolean":
        return None if isinstance(value, bool) or value in ("true", "false") else "true or false"
    if parameter.type == "integer":
        most = 10**18 if parameter.maximum is None else parameter.maximum
        is_in_range = re.fullmatch("[0-9]{1,18}", str(value)) and parameter.minimum <= int(str(value)) <= most
        return None if is_in_range else f"a whole number from {parameter.minimum}" + f" to {most}" * (most < 10**18)
    if not (isinstance(value, str) and value.strip() and value.isprintable() and len(value) <= _LONGEST_VALUE):
        return f"one line of text, of at most {_LONGEST_VALUE:,} characters"
    if parameter.choices:
        return None if value in parameter.choices else f"one of {', '.join(parameter.choices)}"
    if value.lstrip().startswith(_OPTION_STARTS) or "{python}" in value:
        return f"a value and not an option: it cannot start with {' or '.join(_OPTION_STARTS)}, or hold {{python}}"
    if parameter.type == "path" and posixpath.normpath(value).split("/")[0] in ("", "..", "~"):
        return "a path inside the repository, from its top"
    return (
        f"of the form {parameter.pattern}" if parameter.pattern and not re.fullmatch(parameter.pattern, value) else None
    )
