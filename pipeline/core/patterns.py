"""Path patterns, written as in .gitignore."""

import re
from collections.abc import Callable, Iterable
from functools import cache

PathTest = Callable[[str], bool]
Expressions = list[tuple[str, bool]]


def matcher(patterns: Iterable[str]) -> PathTest:
    """Match at any depth unless the pattern starts with "/", in any letter case."""
    return matcher_of(expressions(patterns))


def expressions(patterns: Iterable[str]) -> Expressions:
    """As regular expressions, which a hook can keep: importing pathspec would take a third of its time."""
    if not (lines := [anchored(_plain(pattern)) for pattern in patterns]):
        return []
    from pathspec import GitIgnoreSpec

    parsed = GitIgnoreSpec.from_lines(lines).patterns
    return [(pattern.regex.pattern, bool(pattern.include)) for pattern in parsed if pattern.regex]


def matcher_of(known: Expressions) -> PathTest:
    """The last pattern that matches decides."""
    compiled = cache(lambda: [(re.compile(regex), wanted) for regex, wanted in reversed(known)])

    def matches(path: str) -> bool:
        plain = _plain(path)
        return next((wanted for regex, wanted in compiled() if regex.search(plain)), False)

    return cache(matches) if known else lambda path: False


def anchored(pattern: str) -> str:
    """As git must be told it: there, a slash in the middle would tie a pattern to the top."""
    return pattern if pattern.startswith(("/", "**/")) else f"**/{pattern}"


def _plain(text: str) -> str:
    from unicodedata import normalize

    return normalize("NFC", text).casefold().removeprefix("./")
