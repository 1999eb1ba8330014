"""Finds secrets in text, offline: detect-secrets' rules, the model vendors' keys, and a policy's own patterns."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from pipeline.core.settings import Settings

MARK = "[REDACTED BY PLANLOCK]"
_SHORTEST_VALUE = 8  # shorter values would match ordinary code
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL", re.IGNORECASE)
# Its rules for these also match checksums, or only a key's first line. Ours below stand in.
_REPLACED = ("AzureStorageKeyDetector", "PrivateKeyDetector", "TwilioKeyDetector", "BasicAuthDetector")
_OURS = {
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?=[^-]{0,200}?[\w+/]{20})(?s:.{0,12000}?-----END [A-Z ]+-----|[\w+/=\s\\]*)",  # noqa: E501
    "model vendor's key": r"\b(?:sk-(?:ant-|proj-|svcacct-|or-)[\w-]{20,}|sk-[A-Za-z0-9]{32,}|hf_[A-Za-z]{34}|AIza[\w-]{35})",  # noqa: E501
    "forge or registry token": r"\b(?:github_pat_\w{40,}|gl(?:pat|rt|dt)-[\w-]{20,}|pypi-AgE[\w-]{50,})",
    "Azure storage key": r"AccountKey=([A-Za-z0-9+/]{86}==)",
    "password in a URL": r"://[^\s:/@\"']+:(?P<random>[^\s:/@\"'${<]{8,})@",
    "random value with a secret's name": r"""(?i:secret|token|passw(?:or)?d|api_?key|access_?key|private_?key)\w*["']?\s*[:=]\s*["']?(?P<random>[\w+/=-]{20,})(?![\w(.\[])""",  # noqa: E501
}
_PLACEHOLDER = re.compile(r"example|dummy|placeholder|x{6}", re.IGNORECASE)


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


class SecretFinder:
    def __init__(self, own_patterns: Iterable[str] = ()) -> None:
        self._own = [("secret that the policy describes", re.compile(pattern)) for pattern in own_patterns]

    def find(self, text: str) -> Iterator[Secret]:
        for kind, pattern in self._own:
            yield from (Secret(kind, *found.span()) for found in pattern.finditer(text))
        for kind, pattern in _rules():
            for found in pattern.finditer(text):
                group = found.lastindex if found.lastindex and len(found[found.lastindex]) >= _SHORTEST_VALUE else 0
                if not _PLACEHOLDER.search(found[group]) and (
                    found.lastgroup != "random" or _looks_random(found[group])
                ):
                    yield Secret(kind, *found.span(group))


class Redactor:
    def __init__(self, settings: Settings, key_variables: Iterable[str] = (), own_patterns: Iterable[str] = ()) -> None:
        names = (*key_variables, *settings.tests.pass_env, *settings.setup.pass_env)
        values = [os.environ.get(name, "").strip() for name in names]
        values += [value for name, value in settings.tests.env.items() if _SECRET_NAME.search(name)]
        known = [re.escape(value) for value in values if len(value) >= _SHORTEST_VALUE]
        self.finder = SecretFinder([*own_patterns, *settings.secret_patterns, *known])

    def __call__(self, text: str) -> str:
        """Line breaks are kept, so that line numbers stay true."""
        parts, done = [], 0
        for _, start, end in sorted(self.finder.find(text), key=lambda secret: secret.start):
            if end > done:
                parts += [text[done:start], MARK * (start >= done), "\n" * text.count("\n", max(start, done), end)]
                done = end
        return "".join([*parts, text[done:]])


@cache
def _rules() -> list[tuple[str, re.Pattern[str]]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors = get_mapping_from_secret_type_to_class().items()
    usable = [(kind, detector) for kind, detector in detectors if detector.__name__ not in _REPLACED]
    theirs = [(kind, pattern) for kind, detector in usable for pattern in getattr(detector, "denylist", ())]
    return theirs + [(kind, re.compile(pattern)) for kind, pattern in _OURS.items()]


def _looks_random(value: str) -> bool:
    """Words and identifiers stay in one kind of character for several at a time."""
    runs = re.findall(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+", value)
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value)) and len(value) < 3.2 * len(runs)
