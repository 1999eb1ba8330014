"""The lines that people write to the bot, however they dress them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

EXPLAIN, APPROVE, DISMISS = "Test-Change", "Planlock-Approve", "Planlock-Dismiss"
_WORDS = {word.lower(): word for word in (EXPLAIN, APPROVE, DISMISS)}
_LINE = re.compile(rf"(?P<lead>.*?)\b(?P<word>{'|'.join(_WORDS)}) ?: *(?P<rest>.*)", re.IGNORECASE)
_LEAD = re.compile(r"[\s*-]*(\d+\. )?|.*[.!] +")  # a bullet, or a finished sentence
_PARTS = re.compile(r"(?:(?P<id>[0-9a-fA-F]{10,64})\b[\s:.,-]*|(?P<name>\S.*?):\s+)(?P<reason>.*)")
_OUT_OF_SIGHT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_FENCE = re.compile(r"^ *(`{3,}|~{3,})[^`\n]*\n(.*?)^ *\1", re.DOTALL | re.MULTILINE)


class Directive(NamedTuple):
    word: str
    target: str = ""
    reason: str = ""
    fault: str = ""  # why it cannot count, whoever wrote it


def directives_in(markdown: str) -> Iterator[Directive]:
    """Not those that a reader cannot see, that are quoted, or that are examples."""
    text = _OUT_OF_SIGHT.sub("", markdown).replace("\r", "")
    outside = _FENCE.sub("", text)
    for line in text.split("\n"):
        found = _LINE.fullmatch(line.replace("`", "").replace("**", "").strip())
        if not found or found["lead"].startswith(">") or re.search(r"<[\w ]+>$", found["rest"]):
            continue
        word, parts = _WORDS[found["word"].lower()], _PARTS.fullmatch(found["rest"])
        is_an_example = word != EXPLAIN and outside.strip() and line not in outside
        if is_an_example or not _LEAD.fullmatch(found["lead"]):
            yield Directive(word, fault="it must begin a line or a sentence, outside any example")
        elif not parts or (word != APPROVE and not parts["reason"]):
            yield Directive(
                word, fault="it needs the whole commit id" if word == APPROVE else "it needs an id and a reason"
            )
        else:
            yield Directive(word, parts["name"] or parts["id"].lower(), parts["reason"])
