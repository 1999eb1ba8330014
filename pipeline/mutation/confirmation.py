"""Settles a mutant that has outlived the quick attempts: it meets every test that it could affect, in their order.

A test is left out only if it was seen not to meet the mutant, and the mutant leaves it the same state as the real code.
"""

from dataclasses import dataclass, field, replace

from pipeline.mutation.coverage import Coverage
from pipeline.mutation.mutants import Mutant
from pipeline.mutation.trials import Attempt, Trials
from pipeline.mutation.verdicts import Verdict
from pipeline.mutation.worker import Worker
from pipeline.workspace.outcomes import function_of

_NOT_WORTH_SKIPPING = 0.05  # seconds of tests


@dataclass
class Confirmation:
    coverage: Coverage
    trials: Trials
    tests: list[str]
    may_skip: bool  # not where tests share state that we cannot see, such as a database
    _tripped: dict[object, str | None] = field(default_factory=dict, init=False)

    def verdict(self, worker: Worker, mutant: Mutant) -> Verdict | None:
        """None if the tests failed, but not by the mutant's doing. They must all have been observed."""
        cold = bool(self.coverage.importers(mutant))
        usable = self._usable
        meeting = usable & self.coverage.meeting(mutant)
        if not cold and not meeting:
            is_run = not usable.isdisjoint(self.coverage.running(mutant))
            return self._escape(worker, mutant) if is_run else Verdict("not-covered")
        if cold and not self.coverage.exposure(mutant):
            return self.on_new_import(worker, mutant)
        chosen = self.coverage.with_fixture_sharers(meeting) & usable
        saved, spent = (sum(self.coverage.seconds[test] for test in tests) for tests in (usable - chosen, chosen))
        if self.may_skip and chosen and saved > max(spent, _NOT_WORTH_SKIPPING):  # the chosen run unmutated as well
            attempt = self.trials.attempt(worker, mutant, self.coverage.in_order(chosen), cold=cold, watch=True)
            if attempt.kill or self._is_contained(worker, mutant, attempt):
                return attempt.kill or self._escape(worker, mutant)
        if cold:
            return self.on_new_import(worker, mutant)
        attempt = self.trials.attempt(worker, mutant, self.coverage.in_order(usable))
        return self._escape(worker, mutant) if attempt.passed else attempt.kill

    def on_new_import(self, worker: Worker, mutant: Mutant) -> Verdict | None:
        """With no test left out, so none need have been observed."""
        tests = None if self.tests is self.coverage.collection.tests else self.tests
        if self.trials.suite_fails_on_new_import():
            return None  # until the red tests are known, each attempt would only meet the first of them
        attempt = self.trials.attempt(worker, mutant, tests, cold=True) if tests != [] else None
        return attempt.kill if attempt and not attempt.passed else self._escape(worker, mutant)

    @property
    def _usable(self) -> set[str]:
        return set(self.tests) - self.trials.red - self.trials.flaky

    def _is_contained(self, worker: Worker, mutant: Mutant, attempt: Attempt) -> bool:
        """Whether the tests that were left out can be shown to make no difference."""
        if not attempt.passed or not attempt.order.watch_after:
            return False
        mutated, control = attempt.trial, self.trials.control(worker, attempt.order)
        probes = self.coverage.probes_of(mutant)
        reaching = self._usable.intersection(self.coverage.reaching(mutant))
        still_reaching = {ran.test for ran in control.ran if not probes.isdisjoint(ran.probes)}
        ran_all = {function_of(ran.test) for ran in control.ran} >= set(map(function_of, attempt.order.tests or ()))
        return control.failure is None and ran_all and mutated.state == control.state and reaching <= still_reaching

    def _escape(self, worker: Worker, mutant: Mutant) -> Verdict:
        """A test that only reads the file may have run the line in a subprocess: a tripwire there tells."""
        running = [test for test in self.coverage.running(mutant) if test in self.coverage.passed]
        if running or self.coverage.importers(mutant) or not mutant.tripwire:
            return Verdict("survived", tests=running)
        if (place := (mutant.path, mutant.tripwire)) not in self._tripped:
            start, end, text = mutant.tripwire
            readers = self.coverage.in_order(self._usable.intersection(self.coverage.reaching(mutant)))
            trial = self.trials.attempt(worker, replace(mutant, start=start, end=end, text=text), readers).trial
            self._tripped[place] = trial.failure
        return Verdict("survived", tests=[test]) if (test := self._tripped[place]) else Verdict("not-covered")
