"""What the bot remembers of a pull request. It is kept out of sight, at the end of its summary."""

import json
import re
import zlib
from base64 import b64decode, b64encode
from typing import Self

from pydantic import BaseModel

from pipeline.bot.results import Reviews, Tested, as_json
from pipeline.checks.locks.history import Remembered
from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError

MARKER = "<!-- planlock:"
SUMMARY = f"{MARKER}summary -->"
_FORMAT = 1
_HIDDEN = re.compile(rf"\s*{MARKER}memory (\d+) ([\w+/=]+) -->\s*\Z")
_MOST_CHARACTERS = 30_000  # of a comment's 65,536


class Memory(BaseModel):
    substance: str = ""  # a digest of all that the summary says, apart from what varies between reruns
    shown: str = ""  # a digest of its visible text, which exposes an edit
    locks: list[Remembered] = []
    reviews: Reviews = Reviews()
    tested: Tested | None = None
    bound: dict[str, list[str]] = {}  # by the digest of a person's line, the findings that it named when first seen
    refused: list[str] = []  # findings whose inline comment the forge would not take at this head
    head: str = ""

    @classmethod
    def of(cls, summary: str) -> Self:
        if not (found := _HIDDEN.search(summary)):
            return cls()
        if int(found[1]) > _FORMAT:
            raise PlanlockError("the summary was written by a newer planlock; upgrade, or delete that comment")
        try:
            return cls.model_validate(json.loads(zlib.decompress(b64decode(found[2]))))
        except (ValueError, zlib.error):
            raise PlanlockError(
                "the hidden part of the summary was altered; restore it, or delete that comment"
            ) from None

    def hidden(self) -> str:
        """When space is short, evidence goes first, then results that a rerun can make again."""
        memory = self.model_copy(deep=True)
        for forget in (memory._forget_evidence, memory._forget_tests, memory._forget_opinions, None):
            if len(packed := b64encode(zlib.compress(as_json(memory).encode(), 9)).decode()) <= _MOST_CHARACTERS:
                break
            if forget:
                forget()
        return f"\n\n{MARKER}memory {_FORMAT} {packed} -->"

    def _forget_evidence(self) -> None:
        if tested := self.tested:
            tested.findings = [finding._replace(evidence=None) for finding in tested.findings]
            tested.survivors = [finding._replace(evidence=None) for finding in tested.survivors]
            tested.proofs = {name: (proof, None) for name, (proof, _) in tested.proofs.items()}

    def _forget_tests(self) -> None:
        self.tested = None

    def _forget_opinions(self) -> None:
        self.reviews = Reviews(spent=self.reviews.spent)


def visible(summary: str) -> str:
    return _HIDDEN.sub("", summary)


def look_of(summary: str) -> str:
    """Forges differ in the white space that they keep."""
    return digest(visible(summary).split())[:10]
