"""Patterns that are compiled at first use. A scan needs few of them, and compiling all takes a tenth of its time."""

import re
from typing import Any, AnyStr, cast


class _Pending:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, method: str) -> Any:
        found = getattr(re.compile(self._source, self._flags), method)
        setattr(self, method, found)
        return found


def lazy(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    return cast("re.Pattern[AnyStr]", _Pending(source, flags))
