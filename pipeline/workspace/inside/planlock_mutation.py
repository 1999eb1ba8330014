"""A mutation worker. It collects the tests once, and then forks a trial for each line of JSON that it is sent.

A trial of code that ran during import needs a new import, so it is forked from a checkpoint on the way there.
"""

from __future__ import annotations

import gc
import inspect
import json
import os
import sys
import threading
from collections.abc import Generator
from types import CodeType, FunctionType
from typing import IO, Any

import pytest
from planlock_checkpoint import Checkpoint, send
from planlock_exposure import Survey, probe_uses
from planlock_items import fixture_sharers, is_shared, naming
from planlock_launch import Steady, enter_project, read_request
from planlock_probes import Probes
from planlock_protocol import LeanProtocol
from planlock_room import Room
from planlock_shadows import cast_shadows
from planlock_state import StateWatch
from planlock_swap import LiveCode
from planlock_trial import Trial, notice_seeding

_QUICK = ["--assert=plain", "--tb=no"]
_SMALL_PROJECT = 400  # files


class Worker(Steady, LeanProtocol):
    def __init__(self, request: dict[str, Any], orders: IO[str], replies: IO[str]) -> None:
        super().__init__(maxfail=0, benchmark_disable=True, xmlpath=None)
        self.request, self.orders, self.replies = request, orders, replies
        self.probes = Probes(self.root, request["lines"], request["spare_probes"])
        self.checkpoint = Checkpoint(self.root, [orders, replies])
        self.trial: Trial | None = None  # set only in a trial's own process
        self.watch: StateWatch | None = None
        self.survey: Survey | None = None
        self.collected: list[str] = []  # files
        self.broken: list[str] = []

    def offer_checkpoint(self) -> None:
        """The later it lies, the less a new import has to repeat. A fork would lose any other thread."""
        if not self.trial and self.probes.are_untouched() and threading.active_count() == 1:
            self.trial = self.checkpoint.move_here()
            if self.trial and self.trial.order["survey"]:
                self.survey = Survey(self.probes, self.trial.order["survey"])
            elif self.trial and self.trial.order["watch_after"]:
                self.files = Room(self.room)

    def before_importing(self, is_mutated: bool) -> None:
        if is_mutated:
            self.offer_checkpoint()
        if self.survey:
            self.survey.note_import()

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        if _is_test_file(collector) and self.trial and not self.trial.wants(self.id_of(collector.nodeid)):
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_collectstart(self, collector: Any) -> None:
        if _is_test_file(collector):
            self.collected.append(self.id_of(collector.nodeid))
            self.probes.collecting(self.collected[-1])
        if type(collector).__name__ == "DoctestModule":  # it reads the source to number the examples' lines
            collector.collect = self.probes.excusing_reads(lambda plain=collector.collect: list(plain()))

    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> list[Any] | None:
        if self.trial and inspect.isfunction(obj) and collector.istestfunction(obj, name):
            return None if self.trial.wants(self.id_of(f"{collector.nodeid}::{name}")) else []
        return None

    def pytest_collectreport(self, report: Any) -> None:
        self.broken += [report.nodeid] if report.failed else []
        if "::" not in report.nodeid:
            self.probes.collecting(None)
            if self.trial and self.survey and self.survey.is_hopeless(self.collected):
                self.trial.finish()

    def pytest_sessionstart(self, session: Any) -> None:
        """Hypothesis reads every module of the project, for constants to try."""
        for hook in session.config.hook.pytest_collection_modifyitems.get_hookimpls():
            if hook.plugin_name == "hypothesispytest" and inspect.isfunction(hook.function):
                hook.function = self.probes.excusing_reads(hook.function)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.trial:
            self.trial.note(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> None:
        self.offer_checkpoint()
        self.probes.end_of_imports()
        if self.trial:
            self._run_as_imported(self.trial, session)
        own, known = [self.id_of(item.nodeid) for item in session.items], self.request["ids"]
        # A row's id can hold a time or an address, so every worker goes by the first one's.
        agree = known and [test.split("[")[0] for test in own] == [test.split("[")[0] for test in known]
        self.items = dict(zip(known if agree else own, session.items, strict=True))
        self.live = LiveCode(list(self.probes.originals))
        self.files = Room(self.room)
        self.files.keep_data_files()
        _settle_memory()
        send(self.replies, self._collection(session))
        for line in self.orders:
            send(self.replies, self._try(json.loads(line)))
        self.checkpoint.close()
        os._exit(0)

    def _collection(self, session: Any) -> dict[str, Any]:
        return {
            "tests": list(self.items),
            "sound": not self.broken and len(self.items) == len(session.items) and self.probes.sees_reads,
            # A fork has none of its parent's threads, and on macOS system libraries forbid one.
            "can_fork": threading.active_count() == 1 and sys.platform != "darwin",
            "naming": naming(self.items, self.request["names"]),
            "fixtures": fixture_sharers(self.items, self.root),
            "probes": self.probes.names,
            "at_import": {probe: sorted(files) for probe, files in self.probes.at_import.items()},
            "at_collection": {probe: sorted(files) for probe, files in self.probes.at_collection.items()},
        }

    def _try(self, order: dict[str, Any]) -> dict[str, Any]:
        mutant = order["mutant"]
        file = os.path.join(self.root, mutant["path"]) if mutant else ""
        swaps = self.live.replacements(file, *mutant["definitions"]) if mutant and not order["cold"] else []
        if swaps is None:
            return {"ran": [], "opened": [], "wrote": False, "bound_port": False, "needs_import": True}
        if mutant:
            original = self.probes.originals[file]
            self.files.overwrite(
                file, original[: mutant["start"]] + mutant["text"].encode() + original[mutant["end"] :]
            )
        if order["watch_after"] and not order["cold"] and not self.watch:
            self.watch = StateWatch(self.root, self.files)
        if order["cold"]:
            result = self.checkpoint.run(order)
        else:
            trial = Trial(order, self.root)
            if trial.is_the_fork():
                self._run_swapped(trial, swaps)
            result = trial.outcome()
        if result["wrote"] or len(self.files.clean) < _SMALL_PROJECT:
            result["spoiled"] = not self.files.tidy()
        if mutant and not result.get("spoiled"):
            self.files.overwrite(file, self.probes.originals[file])
        return result

    def _run_swapped(self, trial: Trial, swaps: list[tuple[FunctionType, CodeType]]) -> None:
        self.trial, order = trial, trial.order
        for function, code in swaps:
            function.__code__ = code
        if order["watch_after"] and self.watch:
            trial.watch = self.watch
            self.watch.begin()
        if order["shadows"]:
            trial.result["shadowed"] = cast_shadows(order["shadows"], self.probes, self.live)
        probe_uses(self.probes, order["exposed"])
        trial.run([(test, self.items[test]) for test in order["tests"]], self.probes)

    def _run_as_imported(self, trial: Trial, session: Any) -> None:
        if self.broken:
            os._exit(1)
        _settle_memory()
        if self.survey:
            trial.finish(exposed=self.survey.exposed(session.config.pluginmanager.get_plugins()))
        exposed = probe_uses(self.probes, trial.order["exposed"])
        if trial.order["watch_after"] and (surroundings := self.checkpoint.surroundings):
            surroundings.add_changes()
            trial.watch = StateWatch(self.root, self.files, exposed)
            trial.watch.follow(surroundings.digest.digest())
            trial.watch.step(wrote=True)
        unwanted = set(trial.order["set_aside"])
        tests = [(self.id_of(item.nodeid), item) for item in session.items]
        trial.run([(test, item) for test, item in tests if test not in unwanted and trial.wants(test)], self.probes)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        outcome = yield
        if self.trial and self.trial.watch and is_shared(fixturedef, self.root) and outcome.excinfo is None:
            self.trial.watch.follow(outcome.get_result())


def _is_test_file(collector: Any) -> bool:
    return isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)  # one kind, before pytest 8


def _settle_memory() -> None:
    gc.freeze()
    gc.enable()


def main() -> None:
    gc.disable()  # until the tests are collected: nearly all that is made before then stays
    request = read_request()
    orders, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    silence = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(silence, descriptor)
    try:
        worker = Worker(request, orders, replies)
        worker.probes.install()
        worker.probes.watch_imports(worker.before_importing)
        notice_seeding()
        worker.offer_checkpoint()
        enter_project()
        worker.run_pytest([*request["args"], *_QUICK])
    finally:
        os._exit(1)


if __name__ == "__main__":
    main()
