"""Judges a mutant the plain way: patch a copy, and run pytest afresh."""

from collections.abc import Sequence
from functools import cache

from pipeline.core.findings import MutantOutcome
from pipeline.mutation.mutants import Mutant
from pipeline.workspace.baseline import require_healthy
from pipeline.workspace.bench import Bench
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.trees import Tree


class Oracle:
    def __init__(self, bench: Bench, tree: Tree, paths: Sequence[str]) -> None:
        self._bench, self._tree = bench, tree
        self._traced = bench.run_tests(tree, trace=tuple(paths))
        require_healthy(self._traced, "this change")
        self.set_aside = tuple(self._traced.red)
        self._is_green = cache(lambda ids: self._run(None, ids).all_green)

    def judge(self, mutant: Mutant) -> MutantOutcome:
        """The tests that ran the line go first; only a mutant that survives them meets the whole suite."""
        covering = self._traced.lines.get(mutant.path, {}).get(str(mutant.line), [])
        likely = tuple(sorted(set(covering).intersection(self._traced.having("passed"))))
        for ids in [likely, None] if likely else [None]:
            run = self._run(mutant, ids)
            # A kill counts only if the same tests pass without the mutant.
            if not run.all_green and self._is_green(ids):
                return "timeout" if run.timed_out else "killed"
        return "error" if not run.all_green else "survived" if covering else "not-covered"

    def _run(self, mutant: Mutant | None, ids: tuple[str, ...] | None) -> SuiteRun:
        overlay = {mutant.path: mutant.content} if mutant else None
        timeout = 3 * self._traced.seconds + 5
        return self._bench.run_tests(
            self._tree, overlay, ids, stop_at_first_failure=True, timeout=timeout, set_aside=self.set_aside
        )
