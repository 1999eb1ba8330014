"""Takes secrets out of text that is about to be sent or stored."""

import os
import re
from collections.abc import Iterable

from pipeline.core.settings import Settings

MARK = "[REDACTED BY PLANLOCK]"
_SHORTEST_VALUE = 8  # shorter values would match ordinary code
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|CREDENTIAL", re.IGNORECASE)
_SHAPES = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.{0,12000}?)-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
    r"\bsk-(?:ant-|proj-|svcacct-)[\w-]{20,}",
    r"\bsk-[A-Za-z0-9]{32,}",
    r"\b[rs]k_live_[A-Za-z0-9]{20,}",
    r"\b(?:gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}|glpat-[\w-]{20,})",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\bAIza[\w-]{35}",
    r"\bxox[abeprs]-[\w-]{20,}",
    r"\b(?:pypi-AgE[\w-]{50,}|npm_[A-Za-z0-9]{36}|hf_[A-Za-z]{34})",
)


class Redactor:
    def __init__(self, settings: Settings, key_variables: Iterable[str]) -> None:
        names = (*key_variables, *settings.tests.pass_env, *settings.setup.pass_env)
        values = [os.environ.get(name, "").strip() for name in names]
        values += [value for name, value in settings.tests.env.items() if _SECRET_NAME.search(name)]
        known = sorted({value for value in values if len(value) >= _SHORTEST_VALUE}, key=len, reverse=True)
        self._pattern = re.compile("|".join((*map(re.escape, known), *_SHAPES)))

    def __call__(self, text: str) -> str:
        """Line breaks are kept, so that line numbers stay true."""
        return self._pattern.sub(lambda secret: MARK + "\n" * secret[0].count("\n"), text)
