"""Turns the words of a command, as typed, into the words that a program would get."""

import re
from collections.abc import Callable, Sequence

from tree_sitter import Node

from pipeline.guard.shell.calls import Call, parse
from pipeline.guard.shell.state import State
from pipeline.guard.shell.words import UNKNOWN, as_wildcards, unquoted, with_braces_expanded
from pipeline.guard.shell.wrappers import listed_by

SPLIT = "\ue008"  # where an unquoted value falls into words
_STAND_INS = {"brace_expression": as_wildcards("*"), "arithmetic_expansion": "0", "process_substitution": "/dev/fd/63"}


class Expander:
    def __init__(self, root: str, run: Callable[[Node, State], list[Call]]) -> None:
        """`run` follows the commands inside a word."""
        self._root, self._run = root, run

    def assignment(self, node: Node, state: State) -> str:
        value, is_plain = node.child_by_field_name("value"), any(child.type == "=" for child in node.children)
        values = with_braces_expanded(self._expand(value, state, quoted=True) if value else "")
        return f"{text_of(node.child_by_field_name('name'))}={values[0] if is_plain and len(values) == 1 else UNKNOWN}"

    def words(self, nodes: Sequence[Node], state: State) -> list[str]:
        texts: list[str] = []
        for previous, node in zip([None, *nodes], nodes, strict=False):
            is_joined = previous is not None and _touch(previous, node)
            texts.append((texts.pop() if is_joined else "") + self._expand(node, state, quoted=False))
        fields = [field for text in texts for field in text.split(SPLIT) if field or SPLIT not in text]
        return [word for field in fields for word in with_braces_expanded(field)]

    def _expand(self, node: Node, state: State, *, quoted: bool) -> str:
        text = text_of(node)
        match node.type:
            case "word" | "number" | "$" | "==" | "=~":
                is_first = node.parent is None or node.parent.type != "concatenation" or node.prev_sibling is None
                if is_first and text.startswith("~"):
                    user, slash, rest = text.partition("/")
                    return (state.variables.get("HOME", UNKNOWN) if user == "~" else UNKNOWN) + slash + unquoted(rest)
                return unquoted(text)
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return text[2:-1].encode().decode("unicode_escape", errors="replace")
            case "string" | "translated_string":
                return self._quoted(node, state)
            case "concatenation" | "command_name":
                return "".join(self._expand(part, state, quoted=quoted) for part in node.children)
            case "simple_expansion" | "expansion":
                self._run(node, state)
                value = self._variable(text.strip(), state)
            case "command_substitution":
                value = self._result_of(self._run(node, state), state)
            case _:
                self._run(node, state)
                return _STAND_INS.get(node.type, UNKNOWN)
        return value if quoted else SPLIT.join(map(as_wildcards, re.split(r"\s+", value))) or SPLIT

    def _quoted(self, node: Node, state: State) -> str:
        source, pieces, done = node.text or b"", [], 1 + (node.type == "translated_string")
        for part in (*(part for part in node.named_children if part.type != "string_content"), None):
            end = part.start_byte - node.start_byte if part else len(source) - 1
            pieces.append(re.sub(r'\\([\\"$`])|\\\n', r"\1", source[done:end].decode(errors="replace")))
            if part:
                pieces += [
                    " " * (len(text_of(part)) - len(text_of(part).lstrip())),
                    self._expand(part, state, quoted=True),
                ]
                done = part.end_byte - node.start_byte
        return "".join(pieces)

    def _variable(self, text: str, state: State) -> str:
        if not (found := re.fullmatch(r"\$(\w+|@)|\$\{(\w+|@)(?::?\?.*|:?-([\w/.]*))?\}", text)):
            return "0" if text in ("$$", "$?", "$!") else UNKNOWN
        if (name := found[1] or found[2]) == "PWD":
            return state.folder
        if name == "TMPDIR" and found[3] and name not in state.variables:
            return found[3]
        return state.variables.get(name, "0" if name == "RANDOM" else UNKNOWN)

    def _result_of(self, calls: list[Call], state: State) -> str:
        """What a substitution prints, where that is certain."""
        if len(calls) != 1:
            return UNKNOWN
        call = calls[0]
        match [call.program, *call.words[1:]]:
            case ["pwd", *_]:
                return state.folder
            case ["git", "rev-parse", "--show-toplevel"] if all(
                f"{it}/".startswith(f"{self._root}/") for it in state.folders
            ):
                return self._root
            case ["mktemp", *rest]:
                given = parse(rest, ("-p", "--tmpdir"))
                where = next(iter(given.values("-p", "--tmpdir")), state.variables.get("TMPDIR", "/tmp"))
                return given.operands[0] if given.operands and not given.has("-t", "-p") else f"{where}/tmp.XXXXXXXXXX"
            case ["which", name] | ["command", "-v", name]:
                return name
            case ["git", "rev-parse", "--git-dir" | "--git-common-dir"]:
                return f"{self._root}/.git"
            case ["seq" | "date", *_]:
                return "0"
        return (" ".join(listed_by(call)) or output_of(call) or UNKNOWN).rstrip("\n")


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def output_of(call: Call | None) -> str | None:
    if call and call.program in ("echo", "printf"):
        return " ".join(word for word in call.words[1:] if not re.fullmatch(r"-[neE]+|%s(\\n)?", word)).replace(
            "\\n", "\n"
        )
    return call.stdin if call and call.words == ("cat",) else None


def _touch(left: Node, right: Node) -> bool:
    """The grammar ends a word at a continued line, and the shell does not."""
    if (parent := right.parent) is None or left.parent != parent:
        return False
    gap = (parent.text or b"")[left.end_byte - parent.start_byte : right.start_byte - parent.start_byte]
    return not gap.replace(b"\\\n", b"")
