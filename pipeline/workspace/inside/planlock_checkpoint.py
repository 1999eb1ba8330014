"""A paused copy of the worker, from before it read any file that is to be mutated.

A trial that goes on from there, with a mutant on disk, is a fresh run of pytest that has been spared its start.
"""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress
from typing import IO, Any

from planlock_state import Surroundings
from planlock_trial import Trial, fork
from planlock_watch import inside


class Checkpoint:
    def __init__(self, root: str, private: list[IO[str]]) -> None:
        """`private` are the worker's own pipes, which a copy must not hold open."""
        self.root, self.private = root, private
        self.surroundings: Surroundings | None = None
        self.process = 0

    def move_here(self) -> Trial | None:
        """It returns None at once; and later, in a new process each time, every trial that is asked for."""
        self.close()
        (their_orders, our_orders), (our_replies, their_replies) = os.pipe(), os.pipe()
        self.process = fork()
        if self.process == 0:
            for unused in (our_orders, our_replies, *(pipe.fileno() for pipe in self.private)):
                os.close(unused)
            return self._serve(os.fdopen(their_orders), os.fdopen(their_replies, "w"))
        os.close(their_orders)
        os.close(their_replies)
        self.orders, self.replies = os.fdopen(our_orders, "w"), os.fdopen(our_replies)
        return None

    def run(self, order: dict[str, Any]) -> dict[str, Any]:
        standard = sys.stdlib_module_names.intersection(sys.modules)
        preload = [name for name in standard if not inside(self.root, getattr(sys.modules[name], "__file__", None))]
        send(self.orders, {**order, "preload": preload})
        return dict(json.loads(self.replies.readline()))

    def close(self) -> None:
        if self.process:
            self.orders.close()
            self.replies.close()
            os.waitpid(self.process, 0)

    def _serve(self, orders: IO[str], replies: IO[str]) -> Trial:
        self.private = [orders, replies]  # kept open, like any that a trial inherits
        for order in map(json.loads, orders):
            for name in order["preload"]:
                with suppress(Exception):
                    __import__(name)
            if order["watch_after"] and not self.surroundings:
                self.surroundings = Surroundings(self.root)
                self.surroundings.begin()
            trial = Trial(order, self.root)
            if trial.is_the_fork():
                return trial
            send(replies, trial.outcome())
        os._exit(0)


def send(stream: IO[str], message: dict[str, Any]) -> None:
    stream.write(json.dumps(message) + "\n")
    stream.flush()
