"""Small helpers for wording messages."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Iterable[str], most: int = 3) -> str:
    everything = list(names)
    rest = len(everything) - most
    return ", ".join(everything[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def one_line(text: str, width: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else line[: width - 3] + "..."


def clip(text: str, most: int) -> str:
    """Keep both ends of a long text: tracebacks and logs put the cause last."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]}\n[... {len(text) - most:,} characters left out ...]\n{text[-2 * most // 3 :]}"


def did_you_mean(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    matches = get_close_matches(word, list(known), n=1)
    return f" (did you mean {matches[0]}?)" if matches else ""
