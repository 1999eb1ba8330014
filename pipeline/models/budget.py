"""Money and time, checked before each call."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from pipeline.core.errors import PlanlockError
from pipeline.models.conversation import Usage
from pipeline.models.prices import ModelFacts
from pipeline.record.journal import Journal
from pipeline.record.ledger import spending

_FEWEST_OUTPUT_TOKENS = 4000


class Allowance(NamedTuple):
    usd: float
    spent_elsewhere: float = 0
    raised_by: str = "--budget"


class Budget:
    def __init__(self, journal: Journal, allowance: Allowance, minutes: float) -> None:
        self._journal = journal
        self._allowance = allowance
        self._minutes = minutes
        self.deadline = time.monotonic() + 60 * minutes
        self._reserved: list[float] = []
        self._changed = threading.Condition()

    def require_time(self) -> None:
        if overrun := self.overrun():
            raise PlanlockError(overrun)

    def overrun(self) -> str | None:
        late = time.monotonic() >= self.deadline
        return f"the time limit of {self._minutes:g} minutes is reached (limits.minutes)" if late else None

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """For the time that a person takes to answer."""
        started = time.monotonic()
        yield
        self.deadline += time.monotonic() - started

    @contextmanager
    def reserve(self, model: ModelFacts, input_tokens: int) -> Iterator[int]:
        """Hold the most that a call can cost, and yield the output tokens that this allows it."""
        self.require_time()

        def worst(output_tokens: int) -> float:
            return model.cost(Usage(input=input_tokens, cache_write=input_tokens, output=output_tokens)) or 0

        with self._changed:
            output_tokens = model.output_tokens
            self._changed.wait_for(lambda: not self._reserved or worst(model.output_tokens) <= self._left())
            while (amount := worst(output_tokens)) > self._left():
                if (output_tokens := output_tokens // 2) < _FEWEST_OUTPUT_TOKENS:
                    raise PlanlockError(
                        f"the budget of ${self._allowance.usd:.2f} has ${max(self._left(), 0):.2f} left, and "
                        f"the next call could cost ${amount:.2f}; raise it with {self._allowance.raised_by}"
                    )
            self._reserved.append(amount)
        try:
            yield output_tokens
        finally:
            with self._changed:
                self._reserved.remove(amount)
                self._changed.notify_all()

    def _left(self) -> float:
        return self._allowance.usd - self._allowance.spent_elsewhere - spending(self._journal).usd - sum(self._reserved)
