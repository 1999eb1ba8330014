"""The mutation pass: which changed lines the tests would let break."""

import time
from collections import Counter

from pipeline.core.findings import Finding, MutantResult, NotChecked
from pipeline.core.layout import is_test_side
from pipeline.core.parallel import side_by_side
from pipeline.core.patterns import PathTest
from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.mutation.mutants import Mutant, mutants_on
from pipeline.mutation.oracle import Oracle
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change

_OTHER_SOURCE = (".js", ".jsx", ".mjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".c", ".cc", ".cpp", ".pyx", ".rb")


def mutate(bench: Bench, change: Change, seconds: float | None = None, skip: PathTest = lambda path: False) -> Report:
    """Mutants that the time box leaves unrun are named, and the report is incomplete."""
    report = Report()
    if not (mutants := _plant(bench, change, report, skip)):
        report.notes.append("there is nothing to mutate on the changed lines")
        return report
    oracle = Oracle(bench, change.head, sorted({mutant.path for mutant in mutants}))
    deadline = time.monotonic() + (float("inf") if seconds is None else seconds)

    def judge(mutant: Mutant) -> MutantResult | None:
        return mutant.result(oracle.judge(mutant)) if time.monotonic() < deadline else None

    results = side_by_side(judge, mutants, bench.workers)
    report.mutants = list(filter(None, results))
    report.findings = [survivor_finding(result) for result in report.mutants if result.escaped]
    report.not_checked += [NotChecked(test, "red without a mutant, so set aside") for test in oracle.set_aside]
    unjudged = Counter(
        m.path for m, result in zip(mutants, results, strict=True) if not result or result.outcome == "error"
    )
    if unjudged:
        cause = "the time ran out" if None in results else "the tests are flaky"
        report.not_checked += [NotChecked(p, f"{count(n, 'mutant')} not judged: {cause}") for p, n in unjudged.items()]
        report.error = f"{count(unjudged.total(), 'mutant')} could not be judged: {cause}"
    return report


def _plant(bench: Bench, change: Change, report: Report, skip: PathTest) -> list[Mutant]:
    mutants = []
    for path, (_, entry) in change.files.items():
        if not entry or not entry.is_file or is_test_side(path):
            continue
        if skip(path):
            report.not_checked.append(NotChecked(path, "withheld, so not mutated"))
        elif path.endswith(_OTHER_SOURCE) or (path.endswith(".py") and not bench.uses_pytest):
            report.not_checked.append(NotChecked(path, "only Python that is tested with pytest is mutated"))
        elif path.endswith(".py"):
            try:
                mutants += mutants_on(path, change.head.read(path) or b"", change.added_lines(path))
            except (SyntaxError, UnicodeDecodeError) as error:
                report.not_checked.append(NotChecked(path, f"cannot be read as UTF-8 Python: {error}"))
    return mutants


def survivor_finding(result: MutantResult) -> Finding:
    message = "no test runs this line" if result.outcome == "not-covered" else "the tests still pass with this edit"
    fix = "add a test that fails on it"
    return Finding("mutant-survived", message, result.path, result.line, None, result.before, result.after, fix)
