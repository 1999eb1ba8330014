"""How pytest is started, for a plain run and for mutation alike."""

from __future__ import annotations

import json
import os
import resource
import sys
from collections.abc import Generator, Iterable
from contextlib import suppress
from hashlib import sha256
from typing import Any

import pytest
from planlock_children import redirect_children
from sitecustomize import redirect_imports

ROOT = os.getcwd()
_FOLDER = os.environ["PLANLOCK_TEST_FOLDER"]
_HIDES_ROWS = bool(os.environ["PLANLOCK_HIDE_ROWS"])
STUB = "planlock-stub"
# One process, so that we watch the one that runs the tests; and one order, so that runs compare.
_OVERRIDES = {"numprocesses": 0, "dist": "no", "randomly_seed": 0, "stepwise": False, "usepdb": False}


class Steady:
    def __init__(self, **overrides: object) -> None:
        self.overrides = {**_OVERRIDES, **overrides}
        self.root = ROOT
        self.room = os.path.dirname(ROOT)

    def run_pytest(self, arguments: list[str], files: Iterable[str] = ()) -> int:
        options = [f"--rootdir={os.getcwd()}", "--continue-on-collection-errors", "-q", *arguments, "--color=no"]
        sys.argv[:] = ["pytest", *options, *(os.path.relpath(os.path.join(ROOT, file)) for file in files)]
        return int(pytest.main(sys.argv[1:], plugins=[self]))

    def id_of(self, nodeid: str) -> str:
        """From the top of the repository, wherever pytest started."""
        function, bracket, row = self.plain(nodeid).partition("[")
        if row and _HIDES_ROWS and STUB not in row:  # a row's id spells out its data
            row = f"{sha256(row.encode(errors='replace')).hexdigest()[:10]}]"
        return (f"{_FOLDER}/" if _FOLDER else "") + function + bracket + row

    def plain(self, text: str) -> str:
        """Without the copy's own location, which differs from run to run."""
        return text.replace(self.root + os.sep, "").replace(self.root, ".").replace(self.room, "")

    def before_project_code(self, config: Any) -> None:
        pass

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any, None]:
        early_config.known_args_namespace.cov_source = []  # coverage only slows us, and takes the trace function
        self.before_project_code(early_config)
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        for option, value in self.overrides.items():
            if hasattr(config.option, option):
                setattr(config.option, option, value)
        yield


def read_request() -> dict[str, Any]:
    with open(sys.argv[1]) as file:
        request: dict[str, Any] = json.load(file)
    os.unlink(sys.argv.pop(1))
    return request


def enter_project() -> None:
    """Only once the real pytest is loaded, so that nothing in the project can stand in for it."""
    redirect_imports()
    redirect_children()
    os.chdir(os.path.join(ROOT, _FOLDER))
    sys.path.insert(0, os.getcwd())  # as `python -m pytest` does


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def limit_memory(most_in_use: int) -> None:
    """On Linux. The kernel's limit also counts memory that is reserved and unused, so that is allowed on top."""
    with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        _, in_use, _, _, _, reserved, _ = (int(pages) * resource.getpagesize() for pages in sizes.read().split())
        most = most_in_use + max(reserved - in_use, 0)
        resource.setrlimit(resource.RLIMIT_DATA, (most, resource.getrlimit(resource.RLIMIT_DATA)[1]))
