"""Markdown in which text from a repository or a model stays text, on every forge."""

import re
from itertools import groupby

from pipeline.report.text_view import printable

_INVISIBLE = "\u200b"
# Forges leave code alone, but GitLab's quick actions and other bots read a comment's source.
_COMMAND = re.compile(r"^\s*?(?=/)", re.MULTILINE)
_MENTION = re.compile(r"(?<!\w)@(?=\w)(?!\w+[.(]\w*[.(\w'\"])")
_WORD = re.compile(r"`[^`]+`[,.;:)]*(?!\S)|\S+")
_PLAIN = re.compile(r"""[("']*(?:[^\W_]+(?:['\u2019][^\W_]+|-[^\W\d_]+|,\d+)*|-|\.\.\.)[)"',.;:?!]*""")
_EDGES = re.compile(r"(`.*`|.*?.)([,.;:]*)")


def span(text: str) -> str:
    line = _inert(" ".join(text.split()))
    return f"{_ticks(line, 1)} {line} {_ticks(line, 1)}" if "`" in line else f"`{line}`" * bool(line)


def fenced(text: str, language: str = "") -> str:
    lines = _COMMAND.sub(lambda indent: indent[0] + _INVISIBLE, _inert("\n".join(text.splitlines())))
    return f"{_ticks(text, 3)}{language}\n{lines}\n{_ticks(text, 3)}"


def prose(text: str) -> str:
    """One line, in which every word that is not plainly a word is set as code."""
    pieces: list[str] = []
    for is_plain, words in groupby(_WORD.findall(printable(text)), key=lambda word: bool(_PLAIN.fullmatch(word))):
        if is_plain:
            pieces += words
        elif parts := _EDGES.fullmatch(" ".join(" ".join(words).split())):
            code = parts[1][1:-1] if re.fullmatch(r"`[^`]+`", parts[1]) else parts[1]
            pieces.append(span(code) + parts[2])
    return " ".join(pieces)


def folded(title: str, blocks: list[str]) -> str:
    """The title is HTML, so it must be our own words."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _inert(text: str) -> str:
    return _MENTION.sub(f"@{_INVISIBLE}", printable(text))


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
