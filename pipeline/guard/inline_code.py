"""The files that a one-off script names in its calls. The hook at a stop sees what it really did."""

import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pipeline.guard.consequences import Effect

if TYPE_CHECKING:
    import ast

_KINDS: dict[Literal["read", "write", "remove", "delete"], re.Pattern[str]] = {
    "delete": re.compile("rmtree|rmSync|rm_rf|rmdirSync"),
    "remove": re.compile("(unlink|remove|rename|move)(Sync)?"),
    "write": re.compile("(write|append)(_text|_bytes|File|FileSync)|truncate"),
    "read": re.compile("read(_text|_bytes|File|FileSync)|dotenv_values"),
}


def effects_of_code(code: str, *, is_python: bool) -> Iterator[Effect]:
    quoted = ((name, [path]) for name, path in re.findall(r"""(\w+)\(\s*['"]([^'"\n]+)['"]""", code))
    for name, arguments in _python_calls(code) if is_python else quoted:
        first, second = [*arguments, "", ""][:2]
        if name == "open":
            yield Effect("write" if set(second) & set("wax+") else "read", first)
        elif name.startswith("copy"):
            yield from (Effect("read", first), Effect("write", second))
        yield from (Effect(kind, first) for kind, pattern in _KINDS.items() if pattern.fullmatch(name))


def _python_calls(code: str) -> Iterator[tuple[str, list[str]]]:
    """Each function's name with its arguments, a path's own first. What is not a plain path is empty."""
    import ast

    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):
        return
    known: dict[str, str] = {}
    for node in (node for node in nodes if isinstance(node, ast.Assign)):
        known |= {target.id: _path(node.value, known) for target in node.targets if isinstance(target, ast.Name)}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        owner = _path(call.func.value, known) if isinstance(call.func, ast.Attribute) else ""
        arguments = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
        yield _name(call), [owner] * bool(owner) + [_path(argument, known) for argument in arguments]


def _name(call: "ast.Call") -> str:
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _path(node: "ast.expr", known: dict[str, str]) -> str:
    import ast

    match node:
        case ast.Constant(value=str(text)) if "\n" not in text:
            return os.path.expanduser(text)
        case ast.Name(id=name):
            return known.get(name, "")
        case ast.Call() if _name(node) == "home":
            return os.path.expanduser("~")
        case ast.BinOp(op=ast.Div()):
            parts = [_path(node.left, known), _path(node.right, known)]
        case ast.Call() if _name(node) in ("Path", "join", "expanduser"):
            parts = [_path(argument, known) for argument in node.args]
        case _:
            return ""
    return os.path.join(*parts) if parts and all(parts) else ""
