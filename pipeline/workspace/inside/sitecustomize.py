"""Points imports of the project's own code at the copy, in the test process and in any Python that it starts.

It comes first on PYTHONPATH, so a sitecustomize.py in the repository is never loaded.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every subprocess
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec


class MappedModules:
    """Stands in for an editable install's finder, which names places in the user's checkout."""

    def __init__(self, places: dict[str, str]) -> None:
        self.places = places

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.places:
            return None
        from importlib.machinery import ModuleSpec
        from importlib.util import spec_from_file_location

        place = self.places[name]
        for file in (place + "/__init__.py", place + ".py", place):
            if os.path.isfile(file):
                return spec_from_file_location(name, file)
        namespace = ModuleSpec(name, None, is_package=True)
        namespace.submodule_search_locations = [place]
        return namespace


def redirect_imports() -> None:
    """The copy goes after the standard library and before installed packages, which may hold a stale version."""
    folders = os.environ["PLANLOCK_IMPORT_FOLDERS"].splitlines()
    installed = [index for index, entry in enumerate(sys.path) if entry.endswith(("site-packages", "dist-packages"))]
    first = installed[0] if installed else len(sys.path)
    sys.path[first:first] = folders
    if mapped := os.environ["PLANLOCK_IMPORT_MODULES"].splitlines():
        sys.meta_path.insert(0, MappedModules(dict(line.split("=", 1) for line in mapped)))


# The pytest launcher redirects later, once it holds the real pytest.
if "PLANLOCK_IMPORT_FOLDERS" in os.environ and not os.environ.pop("PLANLOCK_LAUNCHER", None):
    redirect_imports()
