import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None) -> list[Result]:
    """Map over threads. Unlike an executor's, these never delay exit, so Ctrl-C does not wait for a vendor.

    After a failure, work in progress finishes (it is paid for) but no more starts.
    """
    results: dict[int, Result] = {}
    failures: list[BaseException] = []
    pending = iter(list(enumerate(items)))

    def drain() -> None:
        for index, item in pending:
            try:
                results[index] = work(item)
            except BaseException as failure:
                failures.append(failure)
            if failures:
                return

    threads = [threading.Thread(target=drain, daemon=True) for _ in range(min(workers or len(items), len(items)))]
    for thread in threads:
        thread.start()
    try:
        for thread in threads:
            thread.join()
    except BaseException as interruption:
        failures.append(interruption)
        raise
    if failures:
        raise failures[0]
    return [results[index] for index in range(len(items))]


def in_background(work: Callable[[], Result]) -> Callable[[], Result]:
    """Starts the work, and gives a way to wait for its result."""
    from concurrent.futures import Future

    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as failure:
            future.set_exception(failure)

    threading.Thread(target=run, daemon=True).start()
    return future.result


class Turns:
    """Lets many work at once, or one alone."""

    def __init__(self) -> None:
        self._door = threading.Lock()
        self._left = threading.Condition()
        self._inside = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        with self._door, self._left:
            self._inside += 1
        try:
            yield
        finally:
            with self._left:
                self._inside -= 1
                self._left.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self._door:
            with self._left:
                self._left.wait_for(lambda: not self._inside)
            yield
