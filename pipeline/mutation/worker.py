"""Mutation workers, each in its own sandbox and copy. workspace/inside/planlock_mutation.py is their other end."""

import json
import os
import select
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from pipeline.mutation.mutants import Mutant
from pipeline.workspace.bench import Bench
from pipeline.workspace.runners import INSIDE
from pipeline.workspace.trees import Tree

SPARE_PROBES = 2000
Groups = dict[str, list[str]]  # of files, by the number of the probe that shows a use of them


class WorkerLost(Exception):
    """The project cannot be run this way, so the plain way must serve."""


@dataclass(frozen=True)
class Order:
    tests: Sequence[str] | None  # None, with `cold`, is the whole suite
    limit: float  # processor seconds for a test that `limits` lacks
    start_limit: float  # and for all that comes before the first test
    limits: dict[str, float] = field(default_factory=dict)
    cold: bool = False  # import the project anew
    stop: bool = True  # at the first failure
    until: str | None = None  # the last test to run; "" is none
    observe: bool = False
    pause_after: float = 0  # seconds, at the end of a file
    pause_anywhere: bool = False
    watch_after: Sequence[str] = ()  # tests after which the process's state is noted
    set_aside: Sequence[str] = ()
    memory: int = 0
    survey: Groups = field(default_factory=dict)  # with `cold`: run no test, and find the files exposed to these
    # A test's use of these is noted. With `cold`, all their own tests run, and their own state is not watched.
    exposed: Groups = field(default_factory=dict)
    shadows: dict[Mutant, int] = field(default_factory=dict)  # with the probe to reach where it would make a difference


class Ran(NamedTuple):
    test: str
    status: str
    seconds: float
    probes: list[int]
    used_random: bool


@dataclass
class Trial:
    ran: list[Ran]
    opened: list[str]
    wrote: bool
    bound_port: bool
    state: str = ""
    peak_memory: int = 0
    died_in: str | None = None  # "" is before the first test
    timed_out: bool = False
    needs_import: bool = False
    spoiled: bool = False
    shadowed: list[int] = field(default_factory=list)  # those of the order's shadows that could be cast
    exposed: Groups = field(default_factory=dict)

    @property
    def failure(self) -> str | None:
        return next((ran.test for ran in self.ran if ran.status == "failed"), self.died_in)


@dataclass(frozen=True)
class Collection:
    tests: list[str]
    sound: bool
    can_fork: bool
    naming: list[str]  # tests that mention a name that leads to the mutated lines
    fixtures: list[list[str]]
    probes: list[list[Any]]
    at_import: dict[str, list[str]]
    at_collection: dict[str, list[str]]


@dataclass(frozen=True)
class Launch:
    bench: Bench
    tree: Tree
    lines: dict[str, list[int]]
    names: list[str]
    ids: list[str] = field(default_factory=list)  # of the tests, once the first worker has collected them


class Worker:
    """It starts at once, and lives no longer than the thread that made it."""

    _process: subprocess.Popen[bytes]
    start_seconds = float("inf")  # how long collecting the tests took
    _spoiled: bool
    _tests: set[str]

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._resources = ExitStack()
        self._start()

    def close(self) -> None:
        self._resources.close()

    def is_ready(self, patience: float) -> bool:
        """Whether it has collected the tests."""
        assert self._process.stdout
        return bool(select.select([self._process.stdout], [], [], patience)[0])

    @cached_property
    def collection(self) -> Collection:
        collection = Collection(**self._receive(self._launch.bench.settings.tests.timeout))
        self.start_seconds = time.monotonic() - self.started
        self._launch.ids[:] = self._launch.ids or collection.tests
        return collection

    def run(self, order: Order, mutant: Mutant | None = None) -> Trial:
        if self._spoiled:  # a test changed one of the project's files
            self.close()
            del self.collection
            self._start()
        self._tests = self._tests or set(self.collection.tests)
        if order.tests and not order.cold and not self._tests.issuperset(order.tests):
            raise WorkerLost  # tests that differ from one collection to the next
        shadows = [{**_describe(each, cold=False), "probe": probe} for each, probe in order.shadows.items()]
        edit = mutant and _describe(mutant, cold=order.cold)
        message = json.dumps({**vars(order), "shadows": shadows, "mutant": edit})
        assert self._process.stdin
        with suppress(BrokenPipeError):  # the missing reply will say so
            unsent = memoryview(f"{message}\n".encode())
            while unsent:
                unsent = unsent[os.write(self._process.stdin.fileno(), unsent) :]
        reply = self._receive(float("inf"))
        trial = Trial(**{**reply, "ran": [Ran(*row) for row in reply["ran"]]})
        self._spoiled = trial.spoiled
        return trial

    def _start(self) -> None:
        bench = self._launch.bench
        self.started, self._spoiled = time.monotonic(), False
        self._tests = set()
        copy = self._resources.enter_context(bench.copy_of(self._launch.tree))
        request = {name: getattr(self._launch, name) for name in ("lines", "names", "ids")}
        request |= {"args": bench.settings.tests.args, "spare_probes": SPARE_PROBES}
        (file := copy.room / "request.json").write_text(json.dumps(request))
        job = bench.job(copy, ["{python}", str(INSIDE / "planlock_mutation.py"), str(file)], {"PLANLOCK_LAUNCHER": "1"})
        self._process = self._resources.enter_context(bench.sandbox.start(job, stdin=subprocess.PIPE))
        self._resources.callback(self._let_it_end)

    def _let_it_end(self) -> None:
        """An idle worker exits by itself, so that the time that it used is counted as ours."""
        assert self._process.stdin
        self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.1)

    def _receive(self, patience: float) -> dict[str, Any]:
        assert self._process.stdout
        pipe, received = self._process.stdout.fileno(), bytearray()
        give_up = time.monotonic() + patience
        while not received.endswith(b"\n"):
            self._launch.bench.time_left()
            if select.select([pipe], [], [], 0.2)[0]:
                received += (chunk := os.read(pipe, 1 << 16))
                if not chunk:
                    raise WorkerLost
            elif time.monotonic() > give_up:
                raise WorkerLost
        try:
            return dict(json.loads(received))
        except ValueError:
            raise WorkerLost from None


def _describe(mutant: Mutant, *, cold: bool) -> dict[str, object]:
    edit = mutant.start, mutant.end, mutant.text
    function = None if cold or not mutant.function else mutant.function[1]
    definitions = function and [mutant.source.alone(function), mutant.source.alone(function, edit)]
    return {name: getattr(mutant, name) for name in ("path", "line", "start", "end", "text")} | {
        "definitions": definitions
    }
