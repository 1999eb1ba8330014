"""Shares work among workers. Another is started only when the work left would repay collecting the tests again."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

from pipeline.mutation.worker import Launch, Worker

Item = TypeVar("Item")
_STARTS_OF_WORK = 4  # with this much work left, a second worker saves twice the time that its start uses


class Crew:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self.first = Worker(launch)
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Callable[[Worker, Any], object], Any]] = deque()
        self._began: dict[Worker, float] = {}
        self._durations: list[float] = []
        self._failures: list[BaseException] = []
        self._closing = False
        self._helpers = [threading.Thread(target=self._help, daemon=True) for _ in range(launch.bench.workers - 1)]
        for helper in self._helpers:
            helper.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: Any, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self.first.close()
        for helper in self._helpers if failure is not KeyboardInterrupt else ():
            helper.join()

    def each(self, work: Callable[[Worker, Item], object], items: Iterable[Item], expect: float | None = None) -> None:
        """`expect` is how long an item may take, where that is known before any has run."""
        with self._changed:
            self._durations = [] if expect is None else [expect]
            self._waiting.extend((work, item) for item in items)
            self._changed.notify_all()
        while self._do_one(self.first):
            pass
        with self._changed:
            self._changed.wait_for(lambda: not self._began)
        if self._failures:
            raise self._failures[0]

    def _do_one(self, worker: Worker) -> bool:
        with self._changed:
            if not self._waiting:
                return False
            (work, item), self._began[worker] = self._waiting.popleft(), time.monotonic()
        try:
            work(worker, item)
        except BaseException as failure:
            with self._changed:
                self._failures.append(failure)
                self._waiting.clear()
            if isinstance(failure, KeyboardInterrupt):
                raise
        finally:
            with self._changed:
                self._durations.append(time.monotonic() - self._began.pop(worker))
                self._changed.notify_all()
        return True

    def _is_worth_starting(self, rank: int) -> bool:
        if len(self._waiting) < rank:
            return False
        times = self._durations + [time.monotonic() - began for began in self._began.values()]
        return (
            len(self._waiting) * sum(times) / max(len(times), 1) > (rank + _STARTS_OF_WORK) * self.first.start_seconds
        )

    def _help(self) -> None:
        rank = self._helpers.index(threading.current_thread()) + 1
        with self._changed:
            while not self._closing and not self._is_worth_starting(rank):
                self._changed.wait(0.1)
            if self._closing:
                return
        worker = Worker(self._launch)
        try:
            while not self._closing and not worker.is_ready(0.05):
                pass
            while not self._closing:
                if not self._do_one(worker):
                    with self._changed:
                        self._changed.wait_for(lambda: self._closing or self._waiting)
        finally:
            worker.close()
