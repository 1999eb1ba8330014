"""Finds where source text defines a name. By pattern and on demand, since parsing the source would cost far more."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from pipeline.integrity.patterns import lazy

_DEFINITION = lazy(
    r"[ \t]*(?:"
    r"[\w \t()]*?\b(?:def|class|function\*?|fn|type|struct|enum|interface|trait|const|let|var|static|mod|record)"
    r"[ \t]+(?:mut[ \t]+)?(?P<keyword>\w+)(?=[ \t]*[(<:={;\[]|[ \t]+(?:extends|implements|struct|interface)\b)"
    r"|func[ \t]+(?:\([^)\n]*\)[ \t]*)?(?P<go>\w+)"
    r"|(?!(?:return|throw|new|else|await|raise|assert|yield|if|for|while|switch|catch|with)\b)"
    r"(?:[\w<>\[\],.?@]+[ \t]+){0,6}(?P<method>\w+)(?=(?:<[^>\n]*>)?\([^;{}\n]*(?:\)[^;{}\n]*\{|[,(]$))"
    r"|(?:(?:\w+\.)+|(?:pub|public|private|protected|final|static|readonly)[ \t][\w<> \t]*?)?"
    r"\b(?P<field>\w+)(?=\??[ \t]*(?::|=[^=])|,$|[ \t]+[\w.*\[\]]+$)"
    r")(?P<signature>(?:<[^>\n]*>)?\([^)]{0,2000}\))?",
    re.MULTILINE,
)
_CONSTRUCTOR = lazy(r"(?:def __init__|constructor)(\([^)]*\))|^(?:export )?class ", re.MULTILINE)
_PARAMETER = lazy(r"[(,]\s*\*{0,2}(\w+)(?=\s*[:=,)])")
_SPACED = bytes(code if code > 127 or chr(code).isalnum() or chr(code) == "_" else 32 for code in range(256))
_LONGEST_LINE = 500  # a longer one is generated
WORD = lazy(r"\w+")


def words_of(source: bytes) -> frozenset[str]:
    return frozenset(source.translate(_SPACED).decode(errors="replace").split())


class Definitions:
    def __init__(self, texts: list[str]) -> None:
        self._texts = texts
        self._known: dict[str, list[str]] = {}

    def __contains__(self, name: str) -> bool:
        return bool(self.signatures(name))

    def signatures(self, name: str) -> list[str]:
        """One for each definition. A parameter counts as a name, since callers may spell it."""
        if name not in self._known:
            texts = self._texts if len(self._texts) < 20 else self._by_word.get(name, [])
            self._known[name] = [found for text in texts if name.isidentifier() for found in _signatures(name, text)]
        return self._known[name]

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for text in self._texts:
            for word in words_of(text.encode()):
                index[word].append(text)
        return index


def _constructor(text: str, start: int, end: int) -> str:
    """The parameters of the class that a line opens, or else of its base in the same file."""
    if (own := _CONSTRUCTOR.search(text, end)) and own[1]:
        return own[1]
    base = re.search(r"(?:\(|extends )(\w+)", text[start:end])
    at = max(text.rfind(f"class {base[1]}{after}", 0, start) for after in "(: ") if base else -1
    return _constructor(text, at, text.find("\n", at) + 1) if at >= 0 else ""


def _signatures(name: str, text: str) -> Iterator[str]:
    end = 0
    while (at := text.find(name, end)) >= 0:
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text)
        if end - start > _LONGEST_LINE or (match := _DEFINITION.match(text, start)) is None:
            continue
        signature = match["signature"] or ""
        if name == (match["keyword"] or match["go"] or match["method"] or match["field"]):
            signature += _constructor(text, start, end) if "class " in match[0] else ""
            yield " ".join(["async"] * ("async " in match[0]) + WORD.findall(signature))
        elif name in _PARAMETER.findall(signature):
            yield ""
