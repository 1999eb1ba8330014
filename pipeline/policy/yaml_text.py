"""YAML as plain text values, each with its line and column. The schema decides what is a date or a number."""

import re
from typing import Any, NamedTuple

from yaml import (
    CollectionEndEvent,
    CollectionStartEvent,
    CSafeLoader,
    MappingNode,
    ScalarNode,
    YAMLError,
    compose,
    parse,
)

from pipeline.core.text import one_line
from pipeline.policy.decision import Place

_MOST_VALUES = 500_000  # aliases can make a small file stand for billions
_CHARACTERS_IN_A_VALUE = 100  # a longer text counts as several
_DEEPEST = 50
_NO_EXCEPTIONS = 'a value cannot start with "!": never_send has no exceptions'
_CAUSES = {  # by what the line holds
    r"^ *\t|:\t": "this line has a tab; indent with spaces, not tabs",
    r"(^|[\s\[,])\*": 'put quotes around a pattern that starts with "*", as in "*.pem"',
    r"(^|[\s\[,])!": _NO_EXCEPTIONS,
    r"^```": "remove the ``` lines, which belong to the page that this was copied from",
    r"(^|[\s\[,])[@`%]": "put quotes around a value that starts with @, ` or %",
    r"[\u201c\u201d]": 'this line has curly quotes; type straight ones (")',
    r"reason: [^\"'].*: ": 'put quotes around a reason that holds ": "',
}


class Problem(NamedTuple):
    line: int
    column: int
    message: str


class Document:
    def __init__(self, content: bytes) -> None:
        self.problems: list[Problem] = []
        self.data: Any = {}
        self._marks: dict[Place, Any] = {}
        self._values = 0
        try:
            text = content.decode("utf-8-sig").replace("\u00a0", " ")  # which pasting from a browser leaves
            _require_shallow(text)
            root = compose(text, CSafeLoader)
            self.data = self._value(root, ()) or {} if root else {}
        except UnicodeDecodeError:
            self.problems.append(Problem(1, 1, "the file is not UTF-8 text; save it as UTF-8"))
        except OverflowError:
            self.problems.append(
                Problem(1, 1, f"the file is too large, or nests too deeply: {_MOST_VALUES:,} values at most")
            )
        except YAMLError as error:
            self.problems.append(_syntax_problem(error, text))

    def position(self, place: Place) -> tuple[int, int]:
        """Of a place, or of the nearest thing that holds it."""
        while place and place not in self._marks:
            place = place[:-1]
        return (self._marks[place].line + 1, self._marks[place].column + 1) if place else (1, 1)

    def problem(self, place: Place, message: str) -> Problem:
        return Problem(*self.position(place), message)

    def _value(self, node: Any, place: Place) -> Any:
        self._marks.setdefault(place, node.start_mark)
        self._count(node)
        if len(place) > _DEEPEST:  # through aliases
            raise OverflowError
        if not str(node.tag).startswith("tag:yaml.org"):
            self.problems.append(self.problem(place, _NO_EXCEPTIONS))
        if isinstance(node, ScalarNode):
            return None if str(node.tag).endswith(":null") else _as_typed(node.value)
        if not isinstance(node, MappingNode):
            return [self._value(item, (*place, number)) for number, item in enumerate(node.value)]
        table: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            self._count(key, least=0)
            name = key.value.strip().lower() if isinstance(key, ScalarNode) else "?"
            if name in table:
                first = self.position((*place, name))[0]
                message = f"{name} is given twice, first on line {first}; keep one"
                self.problems.append(Problem(key.start_mark.line + 1, key.start_mark.column + 1, message))
            self._marks.setdefault((*place, name), key.start_mark)
            if name == "<<" and isinstance(value, MappingNode):
                merged = self._value(value, (*place, name)) | merged
            else:
                table[name] = self._value(value, (*place, name))
        return merged | table

    def _count(self, node: Any, least: int = 1) -> None:
        self._values += least + (len(node.value) // _CHARACTERS_IN_A_VALUE if isinstance(node, ScalarNode) else 0)
        if self._values > _MOST_VALUES:
            raise OverflowError


def _require_shallow(text: str) -> None:
    """The C composer recurses, and not every libyaml has a limit."""
    depth = 0
    for event in parse(text, CSafeLoader):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if depth > _DEEPEST:
            raise OverflowError


def _as_typed(value: str) -> str:
    """Without the curly quotes and invisible characters that a word processor or a web page adds."""
    visible = re.sub(r"[\u200b-\u200f\u2060\ufeff\u00ad]", "", value)
    return re.sub(r"^[\u201c\u2018\u201e](.*)[\u201d\u2019\u201c]$", r"\1", visible)


def _syntax_problem(error: YAMLError, text: str) -> Problem:
    mark = getattr(error, "problem_mark", None)
    line, column = (mark.line, mark.column) if mark else (0, 0)
    written = (text.splitlines()[line:] or [""])[0][:1000]
    causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, written))
    unclear = (
        f"this is not valid YAML ({one_line(getattr(error, 'problem', None) or str(error))}); check the indentation"
    )
    return Problem(line + 1, column + 1, next(causes, f"{unclear}, brackets and quotes"))
