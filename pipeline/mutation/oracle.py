"""Judges a mutant the plain way: patch a copy, and run the whole suite afresh. It is slow, and needs no assumptions."""

from functools import cached_property

from pipeline.mutation.mutants import Mutant
from pipeline.mutation.verdicts import Verdict
from pipeline.workspace.baseline import require_healthy
from pipeline.workspace.bench import Bench
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.trees import Tree

SPARE_MEMORY = 200 * 2**20


class Oracle:
    def __init__(self, bench: Bench, tree: Tree) -> None:
        self._bench, self._tree = bench, tree
        self.baseline = bench.run_suite(tree)
        require_healthy(self.baseline, "this change")
        self.set_aside = self.baseline.red + self.baseline.flaky

    def judge(self, mutant: Mutant, flaky: frozenset[str] = frozenset()) -> Verdict:
        run = self._run({mutant.path: mutant.content}, self._memory, flaky)
        if run.all_green:
            return Verdict("survived")
        return Verdict("timeout" if run.timed_out else "killed", next(iter(run.red), None))

    @cached_property
    def _memory(self) -> int | None:
        """A limit, if the suite passes under it: some programs reserve far more than they use."""
        limit = self.baseline.peak_memory + SPARE_MEMORY
        return limit if self._run({}, limit, frozenset()).all_green else None

    def _run(self, overlay: dict[str, bytes], memory: int | None, flaky: frozenset[str]) -> SuiteRun:
        return self._bench.run_tests(
            self._tree,
            overlay,
            stop_at_first_failure=True,
            timeout=3 * self.baseline.seconds + 5,
            set_aside=(*self.set_aside, *flaky),
            most_memory=memory,
        )
