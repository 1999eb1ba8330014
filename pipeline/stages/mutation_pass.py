"""Stage 10's pass, begun while the reviewers of stage 9 read. It is called off if the work goes back."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from threading import Event

from pipeline.checks.mutate import mutate
from pipeline.checks.mutating.result import MutationResult
from pipeline.core.errors import OutOfTimeError, PlanlockError
from pipeline.core.parallel import in_background
from pipeline.core.patterns import PathTest
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change


@dataclass(frozen=True)
class _StoppableBench(Bench):
    stop: Event = field(default_factory=Event)

    def time_left(self) -> float:
        if self.stop.is_set():
            raise OutOfTimeError("the mutation pass was called off")
        return super().time_left()


class MutationPass:
    def __init__(self, bench: Bench, change: Change, seconds: float, withholds: PathTest) -> None:
        self.bench, self.tree = bench, change.head.id
        own = {part.name: getattr(bench, part.name) for part in fields(Bench)}
        own["deadline"] = time.monotonic() + seconds
        self._bench = _StoppableBench(**own)
        self.result: Callable[[], MutationResult] = in_background(
            lambda: mutate(self._bench, change, withholds=withholds)
        )

    def call_off(self) -> None:
        """Returns once its sandboxes have ended."""
        self._bench.stop.set()
        with suppress(PlanlockError, OSError):
            self.result()
