"""Keeps the import redirection in a Python that a test starts with a PYTHONPATH, or a whole environment, of its own."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
from typing import Any

_HERE = os.path.dirname(os.path.abspath(__file__))


def redirect_children() -> None:
    start, ours = subprocess.Popen.__init__, os.path.dirname(sys.executable)
    places = {name: value for name, value in os.environ.items() if name.startswith("PLANLOCK_IMPORT_")}

    @functools.wraps(start)
    def redirected(self: Any, args: Any = None, *rest: Any, **options: Any) -> None:
        env = os.environ if options.get("env") is None else options["env"]
        is_ours = isinstance(args, (list, tuple)) and args and os.path.dirname(str(args[0])) == ours
        if is_ours and _HERE not in (path := str(env.get("PYTHONPATH", ""))):
            options["env"] = {**env, **places, "PYTHONPATH": os.pathsep.join(filter(None, (_HERE, path)))}
        start(self, args, *rest, **options)

    subprocess.Popen.__init__ = redirected  # type: ignore[method-assign]
