"""What the change did to the names that the source defines. It tells an API that moved from a test that gave way."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

_DEFINITION = re.compile(
    r"^[ \t]*(?:"
    r"[\w \t()]*?\b(?:def|class|function\*?|fn|type|struct|enum|interface|trait|const|let|var|static|mod|record)"
    r"[ \t]+(?:mut[ \t]+)?(?P<keyword>\w+)(?=[ \t]*[(<:={;\[]|[ \t]+(?:extends|implements|struct|interface)\b)"
    r"|func[ \t]+(?:\([^)\n]*\)[ \t]*)?(?P<go>\w+)"
    r"|(?!return|throw|new|else|await|raise|assert|yield|if|for|while|switch|catch|with)"
    r"(?:[\w<>\[\],.?@]+[ \t]+){0,6}(?P<method>\w+)(?=(?:<[^>\n]*>)?\([^;{}\n]*(?:\)[^;{}\n]*\{|[,(]$))"
    r"|(?:self\.|this\.|exports\.|\w+\.prototype\."
    r"|(?:pub|public|private|protected|final|static|readonly)[ \t][\w<> \t]*?)?"
    r"\b(?P<field>\w+)(?=\??[ \t]*(?::|=[^=])|,$|[ \t]+[\w.*\[\]]+$)"
    r")(?P<signature>(?:<[^>\n]*>)?\([^)]{0,2000}\))?",
    re.MULTILINE,
)
_WORD = re.compile(r"\w+")
Texts = Callable[[], Iterable[tuple[str, str]]]


def _definitions(texts: Iterable[str]) -> dict[str, set[str]]:
    """Each name with its signatures. A parameter counts as a name, since callers may spell it."""
    found: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        for match in _DEFINITION.finditer(text):
            words = _WORD.findall(match["signature"] or "")
            name = match["keyword"] or match["go"] or match["method"] or match["field"]
            found[name].add(" ".join(["async"] * ("async " in match[0]) + words))
            for parameter in re.findall(r"[(,]\s*\*{0,2}(\w+)(?=\s*[:=,)])", match["signature"] or ""):
                found[parameter].add("")
    return dict(found)


class SourceChange:
    def __init__(self, texts: Texts) -> None:
        """`texts` gives each changed source file before and after. Most scans never ask."""
        self._texts = texts

    @cached_property
    def _files(self) -> list[tuple[str, str]]:
        return list(self._texts())

    @cached_property
    def _before(self) -> dict[str, set[str]]:
        return _definitions(before for before, _ in self._files)

    @cached_property
    def _after(self) -> dict[str, set[str]]:
        return _definitions(after for _, after in self._files)

    @cached_property
    def _deprecates(self) -> bool:
        return any(after.lower().count("deprecat") > before.lower().count("deprecat") for before, after in self._files)

    def had(self, text: str) -> bool:
        return any(text in before for before, _ in self._files)

    def had_value(self, value: str) -> bool:
        return self.had(value) and (not value.isalnum() or value in self._old_words)

    @cached_property
    def _old_words(self) -> set[str]:
        return {word for before, _ in self._files for word in _WORD.findall(before)}

    def removed(self, name: str) -> bool:
        return name in self._before and name not in self._after

    def added(self, name: str) -> bool:
        return name in self._after and name not in self._before

    def reshaped(self, name: str) -> bool:
        """It came, went, or takes other parameters."""
        return self._before.get(name) != self._after.get(name)

    def kept(self, name: str) -> bool:
        """A changed file defines it on both sides."""
        return name in self._before and name in self._after

    def renamed(self, old: str, new: str) -> bool:
        if self.removed(old):
            return new in self._after
        if not self.added(new) or old not in self._before:
            return False
        forwards = re.compile(
            rf"\b{re.escape(old)}\b[^\n]*(\n[^\n]*){{0,2}}\b(return |= ?|=> )(self\.|this\.)?{re.escape(new)}\b"
        )
        return self._deprecates or any(forwards.search(after) for _, after in self._files)
