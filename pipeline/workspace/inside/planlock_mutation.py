"""A mutation worker. It collects the tests once, and then forks a trial for each line of JSON that it is sent.

A trial of code that ran during import needs a new import, so it is forked from a copy of this process made before any.
"""

from __future__ import annotations

import gc
import inspect
import json
import os
import sys
import threading
from collections.abc import Generator
from functools import partial
from types import CodeType
from typing import IO, Any

import pytest
from planlock_launch import ROOT, Steady, enter_project, limit_memory, read_request
from planlock_probes import Probes
from planlock_room import Room
from planlock_state import StateWatch
from planlock_swap import LiveCode
from planlock_trial import Trial
from planlock_watch import inside

_QUICK = ["--assert=plain", "--tb=no"]
_REPORTERS = ("terminalreporter", "lfplugin", "terminalprogress")
_SMALL_PROJECT = 400  # files


class Session(Steady):
    def __init__(self) -> None:
        super().__init__(maxfail=0, benchmark_disable=True)
        self.trial: Trial | None = None
        self.broken: list[str] = []

    def pytest_collectreport(self, report: Any) -> None:
        self.broken += [report.nodeid] if report.failed else []

    def pytest_collection_finish(self, session: Any) -> None:
        """Nobody reads pytest's own progress, and writing it slows quick tests."""
        plugins = session.config.pluginmanager
        for hook in (
            plugins.hook.pytest_runtest_logstart,
            plugins.hook.pytest_runtest_logreport,
            plugins.hook.pytest_runtest_logfinish,
        ):
            for plugin in (i.plugin for i in hook.get_hookimpls() if i.plugin_name in _REPORTERS):
                hook._remove_plugin(plugin)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.trial:
            self.trial.note(report)


class Cold(Session):
    """Imports the project anew, as it is on disk."""

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self.trial = trial

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        assert self.trial
        order = self.trial.order
        gc.freeze()
        gc.enable()
        if not self.broken:
            # By function, since a mutant can change the ids of rows.
            wanted, unwanted = {test.split("[")[0] for test in order["tests"] or ()}, set(order["set_aside"])
            tests = [(self.id_of(item.nodeid), item) for item in session.items]
            chosen = [(t, item) for t, item in tests if (not wanted or t.split("[")[0] in wanted) and t not in unwanted]
            self.trial.run(chosen, None)


class Warm(Session):
    def __init__(
        self, request: dict[str, Any], orders: IO[str], replies: IO[str], cold: tuple[IO[str], IO[str]]
    ) -> None:
        super().__init__()
        self.request, self.orders, self.replies, self.cold = request, orders, replies, cold
        self.probes = Probes(self.root, request["lines"])
        self.watch: StateWatch | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        outcome = yield
        if self.trial and self.trial.watch and self._is_shared(fixturedef) and outcome.excinfo is None:
            self.trial.watch.follow(outcome.get_result())

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        self.probes.end_of_imports()
        own, known = [self.id_of(item.nodeid) for item in session.items], self.request["ids"]
        # A row's id can hold a time or an address, so every worker goes by the first one's.
        agree = [test.split("[")[0] for test in own] == [test.split("[")[0] for test in known]
        self.items = dict(zip(known if agree else own, session.items, strict=True))
        self.live = LiveCode(list(self.probes.originals))
        self.files = Room(self.room)
        gc.freeze()
        gc.enable()
        _send(self.replies, self._collection(session))
        for line in self.orders:
            _send(self.replies, self._try(json.loads(line)))
        self.cold[1].close()
        os.waitpid(self.request["helper"], 0)
        os._exit(0)

    def _collection(self, session: Any) -> dict[str, Any]:
        names = set(self.request["names"])
        return {
            "tests": list(self.items),
            "sound": not self.broken and len(self.items) == len(session.items) and self.probes.sees_reads,
            # A fork has none of its parent's threads, and on macOS system libraries forbid one.
            "can_fork": threading.active_count() == 1 and sys.platform != "darwin",
            "naming": [test for test, item in self.items.items() if _mentions(getattr(item, "function", None), names)],
            "fixtures": self._shared_fixtures(),
            "probes": self.probes.names,
            "at_import": {probe: sorted(files) for probe, files in self.probes.at_import.items()},
        }

    def _is_shared(self, fixture: Any) -> bool:
        file = getattr(getattr(fixture.func, "__code__", None), "co_filename", None)
        return fixture.scope != "function" and bool(fixture.baseid or inside(self.root, file))

    def _shared_fixtures(self) -> list[list[str]]:
        """The tests that use each of the project's fixtures that outlives a test."""
        users: dict[object, list[str]] = {}
        for test, item in self.items.items():
            for fixtures in item._fixtureinfo.name2fixturedefs.values() if hasattr(item, "_fixtureinfo") else ():
                for fixture in filter(self._is_shared, fixtures):
                    owner = {"class": item.parent, "module": item.path}.get(fixture.scope)
                    users.setdefault((fixture, owner), []).append(test)
        return list(users.values())

    def _try(self, order: dict[str, Any]) -> dict[str, Any]:
        mutant = order["mutant"]
        file = os.path.join(self.root, mutant["path"]) if mutant else ""
        if mutant:
            original = self.probes.originals[file]
            self.files.overwrite(
                file, original[: mutant["start"]] + mutant["text"].encode() + original[mutant["end"] :]
            )
        if order["watch_after"] and not self.watch:
            self.watch = StateWatch(self.root, self.files)
        if order["cold"]:
            _send(self.cold[1], {**order, "preload": [name for name in sys.modules if name in sys.stdlib_module_names]})
            result: dict[str, Any] = json.loads(self.cold[0].readline())
        else:
            self.trial = trial = Trial(order, self.root)
            result = trial.in_a_fork(lambda: self._in_the_fork(trial, file))
        if result["wrote"] or len(self.files.clean) < _SMALL_PROJECT:
            result["spoiled"] = not self.files.tidy()
        if mutant and not result.get("spoiled"):
            self.files.overwrite(file, self.probes.originals[file])
        return result

    def _in_the_fork(self, trial: Trial, file: str) -> None:
        order = trial.order
        if order["mutant"] and not self.live.swap(file, *order["mutant"]["definitions"]):
            trial.finish(needs_import=True)
        if order["watch_after"] and self.watch:
            trial.watch = self.watch
            self.watch.begin()
        if order["memory"]:
            limit_memory(order["memory"])
        self.probes.take()
        trial.run([(test, self.items[test]) for test in order["tests"]], self.probes)


def _mentions(function: object, names: set[str]) -> bool:
    pending = [getattr(inspect.unwrap(function) if callable(function) else None, "__code__", None)]
    while pending:
        if isinstance(code := pending.pop(), CodeType):
            if not names.isdisjoint(code.co_names):
                return True
            pending += code.co_consts
    return False


def _send(stream: IO[str], message: dict[str, Any]) -> None:
    stream.write(json.dumps(message) + "\n")
    stream.flush()


def _serve_cold_trials(arguments: list[str], orders: IO[str], replies: IO[str]) -> None:
    def work(trial: Trial) -> None:
        trial.allow("", trial.order["start_limit"])
        if trial.order["memory"]:
            limit_memory(trial.order["memory"])
        enter_project()
        files = dict.fromkeys(test.split("::")[0] for test in trial.order["tests"] or ())
        Cold(trial).run_pytest(arguments, files)

    for order in map(json.loads, orders):
        for name in order["preload"]:
            __import__(name)
        trial = Trial(order, ROOT)
        _send(replies, trial.in_a_fork(partial(work, trial)))
    os._exit(0)


def main() -> None:
    gc.disable()  # until the tests are collected: nearly all that is made before then stays
    request = read_request()
    arguments = [*request["args"], *_QUICK]
    orders, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    silence = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(silence, descriptor)
    (their_orders, our_orders), (our_replies, their_replies) = os.pipe(), os.pipe()
    request["helper"] = os.fork()
    if request["helper"] == 0:
        for unused in (our_orders, orders.fileno(), replies.fileno()):
            os.close(unused)
        _serve_cold_trials(arguments, os.fdopen(their_orders), os.fdopen(their_replies, "w"))
    os.close(their_replies)
    warm = Warm(request, orders, replies, (os.fdopen(our_replies), os.fdopen(our_orders, "w")))
    warm.probes.install()
    warm.probes.watch_imports()
    enter_project()
    warm.run_pytest(arguments)
    os._exit(1)


if __name__ == "__main__":
    main()
