"""Runs tests on a mutant, and believes a failure only if the same tests pass without it, the same way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.core.parallel import Turns
from pipeline.mutation.coverage import Coverage
from pipeline.mutation.mutants import Mutant
from pipeline.mutation.oracle import SPARE_MEMORY
from pipeline.mutation.verdicts import Verdict
from pipeline.mutation.worker import Order, Trial, Worker
from pipeline.workspace.outcomes import split_id

_LEAST_SECONDS = 0.5
_SLOWDOWN = 15  # a test that takes this many times longer is taken to hang
_REPEAT_SECONDS = 0.003  # spent on repeating a new killer, to see whether it is flaky
_DOUBTFUL_RUNS = 12


@dataclass(frozen=True)
class Attempt:
    trial: Trial
    order: Order
    kill: Verdict | None = None

    @property
    def passed(self) -> bool:
        return self.trial.failure is None


class Trials:
    def __init__(self, coverage: Coverage, start_seconds: float, timeout: float) -> None:
        self._coverage = coverage
        self._start_limit = 1 + 5 * start_seconds
        self._timeout = timeout
        self._controls: dict[tuple[object, ...], Trial] = {}
        self._first_ends: dict[tuple[object, ...], str] = {}
        self._repeated: set[str] = set()
        self._turns = Turns()
        self.flaky: set[str] = set()
        self.red: set[str] = set()

    def observe(
        self,
        worker: Worker,
        tests: list[str],
        mutants: Sequence[Mutant] = (),
        pause_after: float = 0,
        anywhere: bool = False,
    ) -> Trial:
        """Run tests on the real code, to see what they reach, and where these mutants would make a difference."""
        shadows = self._coverage.shadows(mutants)
        order = Order(tests, self._timeout, self._timeout, stop=False, observe=True, exposed=self._coverage.exposed)
        trial = self._run(worker, replace(order, shadows=shadows, pause_after=pause_after, pause_anywhere=anywhere))
        self._coverage.add(trial)
        return trial

    def survey(self, worker: Worker, mutants: list[Mutant]) -> None:
        """Find the files that are exposed to these. Tests that are observed from now on show their uses of them."""
        if groups := self._coverage.groups(mutants):
            found = self._run(worker, Order(None, self._timeout, self._timeout, cold=True, survey=groups)).exposed
            self._coverage.exposed = {group: f for group, f in found.items() if self._coverage.files.keys() - f}

    def attempt(
        self, worker: Worker, mutant: Mutant, tests: list[str] | None, *, cold: bool = False, watch: bool = False
    ) -> Attempt:
        """If it has not passed and has no kill, the failure was not the mutant's doing."""
        order = self.order(tests, cold=cold, watch=watch)
        if cold and watch:
            order = replace(order, exposed=self._coverage.exposure(mutant))
        trial = self._run(worker, order, mutant)
        if trial.needs_import:
            return self.attempt(worker, mutant, tests, cold=True)
        if (failure := trial.failure) is None:
            return Attempt(trial, order)
        if order.watch_after:  # watching keeps objects alive, which a test could notice
            return self.attempt(worker, mutant, tests, cold=cold)
        before = tests[: tests.index(failure) + 1] if tests and failure in tests and not cold else tests
        control = self._control_for_kill(worker, replace(order, tests=before), failure)
        if control.failure is not None or failure in self.flaky:
            return Attempt(trial, order)
        allowed = order.limits.get(failure, order.limit / 2)
        if trial.timed_out and self.order(tests, cold=cold).limits.get(failure, 0) > 2 * allowed:
            return self.attempt(worker, mutant, tests, cold=cold)  # alone, it takes longer than we knew
        files = {split_id(test)[0] for test in before or ()}
        is_known = not cold and trial.died_in is None
        rests_on = sorted(files | self._coverage.functions_run(trial, control)) if is_known else None
        return Attempt(trial, order, Verdict("timeout" if trial.timed_out else "killed", failure or None, [], rests_on))

    def suite_fails_on_new_import(self) -> bool:
        """As far as is known, with the tests that are set aside now."""
        control = self._controls.get((True, False, len(self.flaky | self.red), (), None))
        return control is not None and control.failure is not None

    def order(self, tests: list[str] | None, *, cold: bool = False, watch: bool = False) -> Order:
        known = self._coverage.seconds
        limits = {test: _LEAST_SECONDS + _SLOWDOWN * known[test] for test in tests or list(known) if test in known}
        return Order(
            tests,
            limit=max([self._start_limit, *limits.values()]),
            start_limit=self._start_limit,
            limits=limits,
            cold=cold,
            watch_after=self._coverage.gaps_after(tests) if watch and tests else (),
            set_aside=sorted(self.flaky | self.red),
            memory=self._coverage.peak_memory + SPARE_MEMORY,
        )

    def control(self, worker: Worker, order: Order) -> Trial:
        """The same order without a mutant, and with all the time that it needs."""
        if (key := _key(worker, order)) not in self._controls:
            trial = self._run(worker, replace(order, limits={}, limit=self._timeout, start_limit=self._timeout))
            for ran in trial.ran:
                self._coverage.seconds[ran.test] = max(ran.seconds, self._coverage.seconds.get(ran.test, 0))
            self._coverage.opened.update(trial.opened)
            self._controls[key] = trial
        return self._controls[key]

    def _control_for_kill(self, worker: Worker, order: Order, killer: str) -> Trial:
        """A new killer is also repeated, if it is quick. If that fails it, it is flaky or only unrepeatable."""
        if order.cold:
            return self._control_as_far_as(worker, order, killer)
        if killer in self._repeated or killer not in self._coverage.passed or not order.tests:
            return self.control(worker, order)
        allowance = _REPEAT_SECONDS * (100 if killer in self._coverage.uses_random else 1)
        repeats = [killer] * min(int(allowance / (self._coverage.seconds[killer] + 1e-9)), _DOUBTFUL_RUNS)
        repeated = self.control(worker, replace(order, tests=[*order.tests, *repeats]))
        if repeated.failure is None:
            self._controls[_key(worker, order)] = repeated
        else:
            patient = replace(order, limits={}, limit=self._timeout)
            results = {self._run(worker, patient).failure for _ in range(_DOUBTFUL_RUNS)}
            self.flaky.update(filter(None, results) if len(results) > 1 else ())
        self._repeated.add(killer)
        return self.control(worker, order)

    def _control_as_far_as(self, worker: Worker, order: Order, killer: str) -> Trial:
        """The first control ends at its killer. If a later one lies beyond that, a whole run serves all the rest."""
        if _key(worker, order) not in self._controls:
            end = self._first_ends.setdefault(_key(worker, order), killer)
            short = self.control(worker, replace(order, until=end))
            if short.failure is None and killer in ("", end, *(ran.test for ran in short.ran)):
                return short
        return self.control(worker, order)

    def _run(self, worker: Worker, order: Order, mutant: Mutant | None = None) -> Trial:
        """A failure beside a fixed port is tried again alone: not every sandbox has a network of its own."""
        with self._turns.shared():
            trial = worker.run(order, mutant)
        if trial.bound_port and trial.failure is not None:
            with self._turns.alone():
                trial = worker.run(order, mutant)
        return trial


def _key(worker: Worker, order: Order) -> tuple[object, ...]:
    """State holds paths and addresses, so it compares only within one process."""
    return (
        order.cold,
        bool(order.watch_after) and (id(worker), worker.started),
        len(order.set_aside),
        tuple(order.exposed),
        order.until,
        *(sorted(order.tests or ()) if order.cold else order.tests or ()),  # a new import keeps the suite's order
    )
