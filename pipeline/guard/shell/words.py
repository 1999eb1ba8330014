"""A word is text with marks for what only the running shell knows."""

import os
import re
from fnmatch import fnmatchcase

UNKNOWN = "\ue000"
ANY_DEPTH = "\ue004"  # a whole part of a path, for what `find` would list
HOLDING = "\ue00a"  # then a pattern in hexadecimal: only the files that `grep -l` would list for it
_AS_MARKS = str.maketrans("*?[{,}", "\ue001\ue002\ue003\ue005\ue006\ue007")
_AS_WRITTEN = str.maketrans({"\ue001": "*", "\ue002": "?", "\ue003": "[", UNKNOWN: "$...", ANY_DEPTH: "**"})
_AS_PATTERN = _AS_WRITTEN | str.maketrans({"*": "[*]", "?": "[?]", "[": "[[]", UNKNOWN: "*"})
_PLAIN_BRACES = str.maketrans("\ue005\ue006\ue007", "{,}")
_BRACES = re.compile("\ue005([^\ue005\ue007]*\ue006[^\ue005\ue007]*)\ue007")
MOST_WORDS = 256


def unquoted(text: str) -> str:
    """Its wildcards and braces are live, unless a backslash escapes them."""
    parts = re.split(r"\\(.)", text, flags=re.DOTALL)
    return "".join(
        part.replace("\n", "") if index % 2 else part.translate(_AS_MARKS) for index, part in enumerate(parts)
    )


def as_wildcards(pattern: str) -> str:
    return pattern.translate(_AS_MARKS).translate(_PLAIN_BRACES)


def with_braces_expanded(word: str) -> list[str]:
    words = [word]
    while len(words) <= MOST_WORDS and any(map(_BRACES.search, words)):
        found = ((word, _BRACES.search(word)) for word in words)
        words = [
            f"{word[: braces.start()]}{choice}{word[braces.end() :]}" if braces else word
            for word, braces in found
            for choice in (braces[1].split("\ue006") if braces else [""])
        ]
    return [word.translate(_PLAIN_BRACES) for word in words] if len(words) <= MOST_WORDS else [UNKNOWN]


def written(word: str) -> str:
    return word.translate(_AS_WRITTEN)


def without_condition(word: str) -> tuple[str, str]:
    """With the pattern that its files must hold."""
    plain, _, pattern = word.partition(HOLDING)
    return plain, bytes.fromhex(pattern).decode() if re.fullmatch("([0-9a-f]{2})*", pattern) else ""


def glob_of(word: str) -> str:
    return word.translate(_AS_PATTERN)


def has_wildcard(word: str) -> bool:
    return re.search("[\ue001-\ue004]", word) is not None


def reaches(word: str, path: str, *, beneath: bool) -> bool:
    """Whether an absolute word names this path, or, with `beneath`, a folder that holds it."""

    def match(pattern: list[str], parts: list[str]) -> bool:
        if not pattern or not parts:
            return not pattern and (beneath or not parts)
        if pattern[0] == ANY_DEPTH:
            return any(match(pattern[1:], parts[skipped:]) for skipped in range(len(parts) + 1))
        is_hidden = parts[0].startswith(".") and not pattern[0].startswith(".") and ANY_DEPTH not in word
        return not is_hidden and fnmatchcase(parts[0], glob_of(pattern[0])) and match(pattern[1:], parts[1:])

    return match(*([part for part in text.casefold().split("/") if part] for text in (word, path)))


def program_of(word: str) -> str:
    name = os.path.basename(word)
    return "python" if re.fullmatch(r"(python|pypy)[\d.]*", name) else name
