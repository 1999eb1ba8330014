"""Runs pytest on the copy, and writes each test's outcome to a file as it happens."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Generator
from typing import Any

import pytest
from planlock_launch import STUB, Steady, enter_project, limit_memory, peak_memory, read_request
from planlock_stubs import Stubs, is_stub
from planlock_watch import FileWatch, LineTrace, RunnerWatch

_MOST_DETAIL = 6000
_UNITTEST_SETUP = re.compile(r"^\S+:\d+: in (setUp|asyncSetUp)$", re.MULTILINE)  # pytest counts it as the test
_WORSE = ["passed", "skipped", "error", "failed"]
# Bound now, before the project's tests can mock them.
_write, _dumps = os.write, json.JSONEncoder().encode


class Recorder(Steady):
    def __init__(self, request: dict[str, Any]) -> None:
        super().__init__(maxfail=int(request["stop_at_first_failure"]))
        self.request = request
        self.results = os.open(request["results"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.process = os.getpid()
        self.files = sorted({target.split("::")[0] for target in request["ids"] or ()})
        self.current: dict[str, dict[str, Any]] = {}
        self.runner_watch = RunnerWatch(self.root)
        self.stubs = Stubs(self.root, self.files, request["stubs"])
        self.file_watch = FileWatch(self.root) if request["watch_files"] else None
        self.trace = LineTrace(self.root) if request["trace_lines"] else None

    def emit(self, **event: Any) -> None:
        if os.getpid() == self.process:  # a test may fork
            _write(self.results, _dumps(event).encode() + b"\n")

    def detail(self, report: Any) -> str:
        text = self.plain("\n".join([report.longreprtext, *(f"{title}\n{text}" for title, text in report.sections)]))
        text = text if len(text) <= _MOST_DETAIL else self.plain(report.longreprtext)
        return text[-_MOST_DETAIL:]

    def before_project_code(self, config: Any) -> None:
        self.runner_watch.start(config.pluginmanager)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Generator[None, Any, None]:
        yield
        wanted, unwanted = set(self.request["ids"] or ()), set(self.request["set_aside"])
        names = {item: self.id_of(item.nodeid) for item in items}
        items[:] = [
            item
            for item in items
            if names[item] not in unwanted and (not wanted or not wanted.isdisjoint(_ways_to_name(names[item])))
        ]
        self.runner_watch.check_all()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_parametrize_id(self, val: object) -> str | None:
        return STUB if is_stub(val) else None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.emit(collection_error=self.id_of(report.nodeid), detail=self.detail(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.current[nodeid] = {"status": None, "detail": ""}
        if self.trace:
            self.trace.begin()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test has several reports, subtests among them, and the worst one stands."""
        self.runner_watch.check_essentials()
        in_setup = report.failed and (report.when != "call" or _UNITTEST_SETUP.search(report.longreprtext))
        status = "error" if in_setup else report.outcome
        is_subtest = hasattr(report, "context")
        if status not in _WORSE or (status == "passed" and report.when != "call") or (is_subtest and not report.failed):
            return
        test = self.current.setdefault(report.nodeid, {"status": None})
        if test["status"] is None or _WORSE.index(status) > _WORSE.index(test["status"]):
            test.update(status=status, detail="" if status == "passed" else self.detail(report))

    def pytest_runtest_logfinish(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        if (test := self.current.pop(nodeid, None)) and test["status"]:
            self.emit(test=self.id_of(nodeid), line=None if location[1] is None else location[1] + 1, **test)

    def finish(self, completed: bool) -> None:
        self.runner_watch.check_all()
        facts = {"stubbed": self.stubs.made, "peak_memory": peak_memory(), **self.runner_watch.facts()}
        facts.update(self.file_watch.facts() if self.file_watch else {})
        self.emit(facts={**facts, "lines": self.trace.facts() if self.trace else {}, "finished": completed})


def _ways_to_name(test: str) -> list[str]:
    parts = test.split("[")[0].split("::")
    folders = parts[0].split("/")
    return [
        test,
        *("::".join(parts[: end + 1]) for end in range(len(parts))),
        *("/".join(folders[:end]) for end in range(1, len(folders))),
    ]


def main() -> None:
    request = read_request()
    recorder = Recorder(request)
    if request["most_memory"]:
        limit_memory(request["most_memory"])
    enter_project()
    existing = [file for file in recorder.files if os.path.exists(os.path.join(recorder.root, file))]
    nothing_to_run = recorder.files and not existing
    code = 5 if nothing_to_run else recorder.run_pytest([*request["args"], "--tb=short"], existing)
    recorder.finish(code in (0, 1, 5) or (code == 2 and request["stop_at_first_failure"]))
    sys.stdout.flush()
    os._exit(0)  # a thread that a test left running must not hold us until the timeout


if __name__ == "__main__":
    main()
