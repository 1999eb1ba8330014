"""Path patterns, written as in .gitignore."""

from collections.abc import Callable, Iterable
from functools import cache

PathTest = Callable[[str], bool]


def matcher(patterns: Iterable[str]) -> PathTest:
    """Match at any depth unless the pattern starts with "/", in any letter case."""
    lines = [line if line.startswith(("/", "**/")) else f"**/{line}" for line in map(_plain, patterns)]
    if not lines:
        return lambda path: False
    from pathspec import GitIgnoreSpec  # late: most scans have no patterns

    spec = GitIgnoreSpec.from_lines(lines)
    return cache(lambda path: spec.match_file(_plain(path)))


def _plain(text: str) -> str:
    from unicodedata import normalize

    return normalize("NFC", text).casefold().removeprefix("./")
