"""One trial: some tests, with or without a mutant, in a forked process that is watched from outside."""

from __future__ import annotations

import json
import mmap
import os
import random
import select
import signal
import sys
import time
import warnings
from contextlib import suppress
from functools import cached_property
from typing import Any

from planlock_launch import limit_memory, peak_memory
from planlock_probes import Probes
from planlock_state import StateWatch
from planlock_watch import inside

_LONGEST_ID = 2000
_SPAWNS = {"subprocess.Popen", "os.system", "os.posix_spawn", "os.fork", "sqlite3.connect"}
_WRITES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.symlink", "os.link", "os.truncate", *_SPAWNS}
_EVENTS = {"open", "socket.bind", *_WRITES}
_IDLE_SECONDS = 5
# Bound now, before the project's tests can mock or freeze them.
_clock = [time.monotonic]
_write, _exit, _getpid, _set_timer = os.write, os._exit, os.getpid, signal.setitimer
_dumps, _random_state = json.JSONEncoder().encode, random.getstate
_seeds: list[object] = [None]


def notice_seeding() -> None:
    plain = random.seed

    def seed(a: Any = None, version: int = 2) -> None:
        _seeds[0] = a
        plain(a, version)

    random.seed = seed


def fork() -> int:
    """Python seeds `random` anew in every fork, which is right unless the project has chosen a seed."""
    dice = _random_state()
    with warnings.catch_warnings():  # one about a native library's threads must not fail the project's import
        warnings.simplefilter("ignore")
        child = os.fork()
    if child == 0 and _seeds[0] is not None:
        random.setstate(dice)
    return child


class Trial:
    def __init__(self, order: dict[str, Any], root: str) -> None:
        self.order = order
        self.root, self.folder = root, os.getcwd()
        # Shared with the watcher. The deadline is one word, so that it is never seen half written.
        self.deadline, self.present_test = memoryview(mmap.mmap(-1, 8)).cast("d"), mmap.mmap(-1, _LONGEST_ID + 1)
        self.status = ""
        self.writes = 0
        self.watch: StateWatch | None = None
        self.result: dict[str, Any] = {"ran": [], "opened": [], "bound_port": False}

    def is_the_fork(self) -> bool:
        """It returns twice: True in the trial's own process, and False in the one that must ask for the outcome."""
        self.reading, self.reporting = os.pipe()
        self.allow("", self.order["start_limit"], arm=False)
        if child := fork():
            self.process = child
            os.close(self.reporting)
            return False
        os.setpgid(0, 0)
        self.process = _getpid()
        sys.addaudithook(self._audit)
        self.allow("", self.order["start_limit"])
        if self.order["memory"]:
            limit_memory(self.order["memory"])
        return True

    def outcome(self) -> dict[str, Any]:
        received, overdue = self._receive()
        os.close(self.reading)
        with suppress(OSError):
            os.kill(self.process, signal.SIGKILL)
            os.killpg(self.process, signal.SIGKILL)
        spent = os.waitstatus_to_exitcode(os.waitpid(self.process, 0)[1]) == -signal.SIGPROF
        if received.endswith(b"\n"):
            return dict(json.loads(received))
        test = self.present_test[:].partition(b"\0")[0].decode(errors="replace")
        return {**self.result, "wrote": True, "died_in": test, "timed_out": overdue or spent}

    def _receive(self) -> tuple[bytearray, bool]:
        received = bytearray()
        while not received.endswith(b"\n"):
            if select.select([self.reading], [], [], 0.05)[0]:
                if not (chunk := os.read(self.reading, 1 << 16)):
                    break
                received += chunk
            elif _clock[0]() > self.deadline[0]:
                return bytearray(), True
        return received, False

    def wants(self, node: str) -> bool:
        """A file or a test, on a new import. By function, since a mutant can change the ids of rows."""
        is_exposed = any(node.split("::")[0] in files for files in self.order["exposed"].values())
        return self.order["tests"] is None or is_exposed or node.split("[")[0] in self._wanted

    @cached_property
    def _wanted(self) -> set[str]:
        return {name for test in self.order["tests"] for name in (test.split("[")[0], test.split("::")[0])}

    def allow(self, test: str, seconds: float, arm: bool = True) -> None:
        """A loop is stopped by processor time, which a busy machine does not inflate; a wait, by the clock."""
        self.deadline[0] = _clock[0]() + 2 * seconds + _IDLE_SECONDS
        name = test.encode(errors="replace")[:_LONGEST_ID] + b"\0"
        self.present_test[: len(name)] = name
        if arm:
            _set_timer(signal.ITIMER_PROF, seconds)

    def run(self, tests: list[tuple[str, Any]], probes: Probes) -> None:
        """Run each (id, item) in turn, report, and exit."""
        probes.take()
        order, started = self.order, _clock[0]()
        gaps, seen_writes = set(order["watch_after"]), 0
        for number, (test, item) in enumerate(tests if order["until"] != "" else []):
            following = tests[number + 1][1] if number + 1 < len(tests) else None
            leaves_file = following is None or following.nodeid.split("::")[0] != item.nodeid.split("::")[0]
            pause = order["pause_after"] and _clock[0]() - started > order["pause_after"]
            is_last = pause and (leaves_file or order["pause_anywhere"])
            self.allow(test, order["limits"].get(test, order["limit"]))
            self.status, dice, began = "skipped", order["observe"] and _random_state(), _clock[0]()
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None if is_last or following is item else following)
            rolled = order["observe"] and dice != _random_state()
            self.result["ran"].append([test, self.status, _clock[0]() - began, probes.take(), rolled])
            if is_last or test == order["until"] or (self.status == "failed" and order["stop"]):
                break
            if self.watch and (test in gaps or (order["cold"] and leaves_file)):
                self.watch.step(self.writes > seen_writes)
                seen_writes = self.writes
        self.finish(state=self.watch.digest.hexdigest() if self.watch else "")

    def note(self, report: Any) -> None:
        if report.failed:
            self.status = "failed"
        elif report.passed and report.when == "call" and self.status != "failed":
            self.status = "passed"

    def finish(self, **facts: Any) -> None:
        _set_timer(signal.ITIMER_PROF, 0)
        content = (
            _dumps({**self.result, **facts, "wrote": self.writes > 0, "peak_memory": peak_memory()}).encode() + b"\n"
        )
        unsent = memoryview(content)
        while unsent and _getpid() == self.process:
            unsent = unsent[_write(self.reporting, unsent) :]
        _exit(0)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        if event == "socket.bind":
            self.result["bound_port"] |= isinstance(arguments[1], tuple) and bool(arguments[1][1])
        elif event != "open" or arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self.writes += 1
        if event in _SPAWNS and "*" not in self.result["opened"]:
            self.result["opened"].append("*")  # what another program reads is not seen
        elif event == "open" and isinstance(name := arguments[0], str) and not name.endswith((".py", ".pyc")):
            path = inside(self.root, name if name.startswith("/") else os.path.normpath(f"{self.folder}/{name}"))
            self.result["opened"] += [path] if path and path not in self.result["opened"] else []
