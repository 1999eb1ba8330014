"""Path patterns, written as in .gitignore."""

from collections.abc import Callable, Iterable
from functools import cache

PathTest = Callable[[str], bool]


def matcher(patterns: Iterable[str]) -> PathTest:
    """Match at any depth unless the pattern starts with "/", in any letter case."""
    lines = [anchored(_plain(pattern)) for pattern in patterns]
    if not lines:
        return lambda path: False
    from pathspec import GitIgnoreSpec  # late: most scans have no patterns

    spec = GitIgnoreSpec.from_lines(lines)
    return cache(lambda path: spec.match_file(_plain(path)))


def anchored(pattern: str) -> str:
    """As git must be told it: there, a slash in the middle would tie a pattern to the top."""
    return pattern if pattern.startswith(("/", "**/")) else f"**/{pattern}"


def _plain(text: str) -> str:
    from unicodedata import normalize

    return normalize("NFC", text).casefold().removeprefix("./")
