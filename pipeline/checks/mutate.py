"""The mutation pass: which changed lines the tests would let break."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from textwrap import dedent

from pipeline.checks.mutating.result import MutationResult
from pipeline.checks.mutating.targets import choose_targets
from pipeline.core.digests import digest
from pipeline.core.findings import MutantResult, NotChecked
from pipeline.core.patterns import PathTest
from pipeline.core.text import count, listing
from pipeline.mutation.engine import Assignment, judge_lines
from pipeline.mutation.memory import engine_stamp
from pipeline.mutation.mutants import Mutant
from pipeline.mutation.verdicts import Verdict
from pipeline.workspace.bench import Bench
from pipeline.workspace.cache import Cached
from pipeline.workspace.change import Change
from pipeline.workspace.suite_folder import beyond_the_suite


def mutate(
    bench: Bench,
    change: Change,
    paths: Sequence[str] = (),
    *,
    seconds: float | None = None,
    shard: tuple[int, int] = (1, 1),
    withholds: PathTest = lambda path: False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> MutationResult:
    """Mutants that `seconds` leaves unjudged are named, and the result is then an error."""
    bench = bench if seconds is None else replace(bench, deadline=time.monotonic() + seconds)
    result = MutationResult(digest([change.base.id, change.head.id, sorted(paths)])[:16], shard)
    finished = Cached("mutation", result.change, shard, bench.fingerprint, engine_stamp())
    if saved := finished.load():
        result = MutationResult.from_json(saved)
        result.notes.append("nothing has changed since the last pass, so these are its verdicts")
        return result
    targets = choose_targets(bench, change, paths, withholds)
    result.not_checked, result.notes = targets.not_checked + beyond_the_suite(bench.folder, change), targets.notes
    if not any(targets.lines.values()):
        return result
    judged = judge_lines(bench, change.head, Assignment(targets.lines, targets.changed_tests, shard, progress))
    result.mutants = [_result(m, judged.verdicts[m]) for m in judged.mutants if m in judged.verdicts]
    result.idle_tests = judged.idle_tests
    result.not_checked += judged.not_checked
    result.not_checked += [
        NotChecked(t, f"{why} without a mutant, so set aside") for t, why in judged.set_aside.items()
    ]
    if judged.recalled:
        result.notes.append(f"{count(judged.recalled, 'verdict')} of the last pass still stood, and did not run again")
    if unjudged := [mutant for mutant in judged.mutants if mutant not in judged.verdicts]:
        result.not_checked += _not_run(unjudged)
        result.error = f"the time ran out with {count(len(unjudged), 'mutant')} not judged"
    elif not (judged.set_aside and bench.shares_state):  # tests may be red only because a server is down just now
        finished.save(result.to_json())
    return result


def _result(mutant: Mutant, verdict: Verdict) -> MutantResult:
    before, after = (dedent(side.replace("\r\n", "\n")).strip("\n") for side in mutant.sides)
    facts = mutant.patch, before, after.rstrip(), mutant.operator, verdict.killer, tuple(verdict.tests)
    return MutantResult(mutant.path, mutant.line, verdict.outcome, *facts)


def _not_run(mutants: list[Mutant]) -> list[NotChecked]:
    lines: dict[str, list[str]] = defaultdict(list)
    for mutant in mutants:
        lines[mutant.path].append(str(mutant.line))
    return [
        NotChecked(
            path, f"{count(len(rows), 'mutant')} not judged in time, on lines {listing(dict.fromkeys(rows), 40)}"
        )
        for path, rows in lines.items()
    ]
