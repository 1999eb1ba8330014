"""Results worth keeping between commands, in the user's cache folder. Losing them only costs time."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.core.digests import digest
from pipeline.core.layout import cache_folder


class Cached:
    def __init__(self, kind: str, *key: object) -> None:
        self._file = cache_folder() / kind / f"{digest(key)}.json"

    def load(self) -> Any:
        try:
            return json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            return None

    def save(self, content: object) -> None:
        import tempfile  # late: a hook usually only loads

        with suppress(OSError):  # a home folder that cannot be written
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._file.parent) as drafts:
                (draft := Path(drafts, "draft")).write_text(json.dumps(content))
                draft.replace(self._file)
