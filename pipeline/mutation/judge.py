"""Judges mutants: cheap for kills, and careful with survivors.

Most mutants die to a test close by, so the whole suite runs only if some are left, and then only once. Whatever the
quick way cannot settle goes to the oracle.
"""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from pipeline.core.errors import OutOfTimeError
from pipeline.core.parallel import side_by_side
from pipeline.mutation.confirmation import Confirmation
from pipeline.mutation.coverage import Coverage
from pipeline.mutation.crew import Crew
from pipeline.mutation.memory import Recalled
from pipeline.mutation.mutants import Mutant
from pipeline.mutation.oracle import Oracle
from pipeline.mutation.trials import Trials
from pipeline.mutation.verdicts import Verdict
from pipeline.mutation.worker import Launch, Worker, WorkerLost
from pipeline.workspace.outcomes import function_of, split_id

_NEARBY_SECONDS = 0.4  # spent on finding out what the likeliest tests reach
_QUICK_SECONDS = 0.1  # of tests, in a first attempt on a mutant


@dataclass
class Judge:
    launch: Launch
    crew: Crew
    mutants: list[Mutant]
    changed_tests: list[str]  # by function
    related_files: set[str]
    progress: Callable[[int, int], None]
    recalled: Recalled
    verdicts: dict[Mutant, Verdict] = field(default_factory=dict, init=False)
    set_aside: dict[str, str] = field(default_factory=dict, init=False)  # test -> why
    idle_tests: list[str] | None = field(default=None, init=False)
    opened: set[str] = field(default_factory=lambda: {"*"}, init=False)

    def run(self) -> None:
        """Mutants that have no verdict afterwards were not reached in time."""
        self._killers = Counter[tuple[str, int, str]]()
        self._tried: dict[Mutant, set[str]] = {}
        self.verdicts |= self.recalled.standing
        self.progress(len(self.verdicts), len(self.mutants))
        with suppress(OutOfTimeError):
            with suppress(WorkerLost):
                self._judge_quickly()
            self._judge_plainly()

    @property
    def _open(self) -> list[Mutant]:
        return [mutant for mutant in self.mutants if mutant not in self.verdicts]

    def _settle(self, mutant: Mutant, verdict: Verdict | None) -> None:
        if verdict:
            self.verdicts[mutant] = verdict
            self._killers.update([(mutant.path, mutant.line, verdict.killer or ""), ("", 0, verdict.killer or "")])
            self.progress(len(self.verdicts), len(self.mutants))

    def _settle_each(self, judge: Callable[[Worker, Mutant], Verdict | None]) -> None:
        self.crew.each(lambda worker, mutant: self._settle(mutant, judge(worker, mutant)), self._open)

    def _judge_quickly(self) -> None:
        first, collection = self.crew.first, self.crew.first.collection
        if not collection.sound or not collection.can_fork or not collection.tests:
            return
        self._coverage = coverage = Coverage(collection, list({m.path: m.source for m in self.mutants}.values()))
        self._trials = Trials(coverage, first.start_seconds, self.launch.bench.settings.tests.timeout)
        self._tests = collection.tests
        self._changed = [test for test in self._tests if function_of(test) in self.changed_tests]
        nearby = dict.fromkeys(self._changed + coverage.in_order(set(collection.naming).intersection(self._tests)))
        related = [test for test in self._tests if split_id(test)[0] in self.related_files]
        for tests, seconds in ((list(nearby), _NEARBY_SECONDS), (related, 2 * _NEARBY_SECONDS)):
            if self._open and (unseen := [test for test in tests if test not in coverage.seconds]):
                self._trials.observe(first, unseen, self._open, seconds, anywhere=True)
                self.crew.each(self._try_quickly, self._open)
        if self._open and self.recalled.escaped.keys() >= set(self._open):  # the other files have had their turn
            self._tests = [test for test in self._tests if split_id(test)[0] in self.recalled.edited_tests]
        confirmation = Confirmation(coverage, self._trials, self._tests, may_skip=not self.launch.bench.shares_state)
        at_import = [mutant for mutant in self._open if coverage.importers(mutant)]
        if at_import and len(self._open) > 1 and confirmation.may_skip and self._tests is collection.tests:
            self._trials.survey(first, at_import)
        if not coverage.failed and at_import == self._open and not any(map(coverage.exposure, at_import)):
            self._settle_each(confirmation.on_new_import)  # each meets every test, so coverage is no help
        if (self._open or coverage.failed) and not self._observe_everything():
            return
        self.crew.each(self._try_quickly, self._open)
        self._settle_each(confirmation.verdict)
        self._find_idle_tests()
        self.set_aside |= dict.fromkeys(self._trials.flaky, "flaky")
        self.opened = coverage.opened

    def _try_quickly(self, worker: Worker, mutant: Mutant) -> None:
        """A few tests that reach it: earlier killers, above all on its line, then new ones, then the quickest."""
        coverage, tried = self._coverage, self._tried.setdefault(mutant, set())
        usable = coverage.passed - coverage.failed - self._trials.flaky - tried
        importers = coverage.importers(mutant)
        candidates = {test for test in coverage.reaching(mutant) if split_id(test)[0] not in importers} & usable
        if cold := bool(importers) and not (candidates and importers <= coverage.files.keys()):
            candidates = coverage.near(mutant) & usable or (set() if tried else usable)
        changed, budget, chosen = set(self._changed), _QUICK_SECONDS, []

        def promise(test: str) -> tuple[int, int, bool, float]:
            kills = self._killers[mutant.path, mutant.line, test], self._killers["", 0, test]
            return -kills[0], -kills[1], test not in changed, coverage.seconds[test]

        for test in sorted(candidates, key=promise):
            if budget > 0:
                chosen.append(test)
                budget -= coverage.seconds[test]
        if chosen:
            tried.update(chosen)
            self._settle(mutant, self._trials.attempt(worker, mutant, chosen, cold=cold).kill)

    def _observe_everything(self) -> bool:
        """Run the suite, in its own order. False if it does not behave here as it does under plain pytest."""
        coverage, trials, first, mutants = self._coverage, self._trials, self.crew.first, self._open
        coverage.failed.clear()  # out of order, a test may fail for want of those before it
        start = trials.observe(first, self._tests, mutants, pause_after=first.start_seconds)
        parts = [start]
        if start.died_in is None and (rest := self._tests[len(start.ran) :]):
            times = sorted(ran.seconds for ran in start.ran)[: max(len(start.ran) - 1, 1)]
            expected = len(rest) * sum(times) / len(times)  # one slow test says little about the others
            shares = _shares(rest, 3 * self.launch.bench.workers if self.launch.bench.workers > 1 else 1)
            self.crew.each(
                lambda worker, tests: parts.append(trials.observe(worker, tests, mutants)),
                shares,
                expected / len(shares),
            )
        if any(part.died_in is not None for part in parts):
            return False
        if coverage.failed:
            oracle = self._oracle
            trials.red, trials.flaky = set(oracle.baseline.red), trials.flaky | set(oracle.baseline.flaky)
            return self._is_only_flaky(coverage.failed - trials.red - trials.flaky, mutants)
        return True

    def _is_only_flaky(self, tests: set[str], mutants: list[Mutant]) -> bool:
        """These failed here, and passed under plain pytest. They are observed just as before, in case that did it."""
        for _ in range(3):
            if suspects := tests - self._trials.flaky:
                files = {split_id(test)[0] for test in suspects}
                neighbours = [test for test in self._tests if split_id(test)[0] in files]
                again = self._trials.observe(self.crew.first, neighbours, mutants)
                self._trials.flaky |= suspects.intersection(ran.test for ran in again.ran if ran.status == "passed")
        return tests <= self._trials.flaky

    def _find_idle_tests(self) -> None:
        """Stopping at the first failure hides other killers, so each changed test gets its own chance."""
        coverage = self._coverage
        if unseen := [test for test in self._changed if test not in coverage.seconds]:
            self._trials.observe(self.crew.first, unseen)
        running = [test for test in self._changed if test in coverage.passed - coverage.failed]
        proven = {function_of(verdict.killer) for verdict in self.verdicts.values() if verdict.killer}

        def give_a_chance(worker: Worker, mutant: Mutant) -> None:
            cold = bool(coverage.importers(mutant))
            reaching = set(running if cold else coverage.reaching(mutant))
            if tests := [test for test in running if test in reaching and function_of(test) not in proven]:
                trial = worker.run(replace(self._trials.order(tests, cold=cold), stop=False), mutant)
                failed = [ran.test for ran in trial.ran if ran.status == "failed"]
                proven.update(map(function_of, failed + (tests if trial.died_in == "" else [trial.died_in or ""])))

        killed = [mutant for mutant, verdict in self.verdicts.items() if verdict.outcome in ("killed", "timeout")]
        self.crew.each(give_a_chance, sorted(killed, key=lambda m: (m.function is None, m.operator != "return")))
        self.idle_tests = [name for name in dict.fromkeys(map(function_of, running)) if name not in proven]

    @cached_property
    def _oracle(self) -> Oracle:
        oracle = Oracle(self.launch.bench, self.launch.tree)
        self.set_aside |= dict.fromkeys(oracle.baseline.red, "red") | dict.fromkeys(oracle.baseline.flaky, "flaky")
        return oracle

    def _judge_plainly(self) -> None:
        def judge(mutant: Mutant) -> None:
            self._settle(mutant, oracle.judge(mutant, frozenset(self.set_aside)))

        if self._open:
            oracle, bench = self._oracle, self.launch.bench
            side_by_side(judge, self._open, bench.workers if bench.sandbox.name == "bubblewrap" else 1)


def _shares(tests: list[str], count: int) -> list[list[str]]:
    """About `count` runs of whole files, each in the suite's order."""
    shares: list[list[str]] = [[]]
    for _, file in groupby(tests, key=lambda test: split_id(test)[0]):
        shares += [[]] if len(shares[-1]) >= len(tests) / count else []
        shares[-1] += file
    return shares
