"""Reads a policy file. Any defect means that nothing is sent."""

from datetime import date

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pipeline.core.errors import RefusedError
from pipeline.core.text import one_line
from pipeline.policy.decision import decide
from pipeline.policy.schema import PolicyFile

_SYNTAX_HINTS = {"'\\t'": "indent with spaces, not tabs", "alias": 'put quotes around a pattern that starts with "*"'}


def read_policy(content: bytes, source: str) -> PolicyFile:
    try:
        policy = PolicyFile.model_validate(YAML(typ="safe", pure=True).load(content) or {})
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), one_line(getattr(error, "problem", None) or str(error))
        hint = "".join(f"; {hint}" for sign, hint in _SYNTAX_HINTS.items() if sign in str(error))
        raise RefusedError(f"{source}{f', line {mark.line + 1}' if mark else ''}: {problem}{hint}") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
        problem = "is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        raise RefusedError(f"{source}: {place}{': ' if place else ''}{problem}") from None
    except ValueError as error:  # a date that does not exist
        raise RefusedError(f"{source}: {error}") from None
    for example in policy.examples:
        # Examples test the rules; an approval that runs out must not make the whole file invalid.
        decision = decide(policy, [example.repo], example.vendor, date.min)
        if decision.allowed != (example.expect == "allow"):
            raise RefusedError(f"{source}: an example expects {example.expect} for {example.repo}, but {decision.why}")
    return policy
