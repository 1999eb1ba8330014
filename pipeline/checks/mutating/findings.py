"""Survivors as findings: one for each line, the most telling first."""

from collections import defaultdict
from collections.abc import Iterable

from pipeline.core.findings import Finding, MutantResult
from pipeline.core.text import count, listing, one_line
from pipeline.workspace.outcomes import function_of

# How much a survivor says about the tests. Wording that nobody checks says the least.
_TELLING = ("condition", "operator", "keyword", "if_expression", "return", "statement", "number", "name", "assignment")
_MOST_EDITS = 3


def survivor_findings(mutants: Iterable[MutantResult], *, blocking: bool = True) -> list[Finding]:
    by_line: dict[tuple[str, int, bool], list[MutantResult]] = defaultdict(list)
    for mutant in ranked(mutants):
        by_line[mutant.path, mutant.line, mutant.explanation is None].append(mutant)
    return [_finding(group, blocking) for group in by_line.values()]


def ranked(mutants: Iterable[MutantResult]) -> list[MutantResult]:
    """The escaped ones. A line that tests run and do not check is worse news than one that they never reach."""

    def rank(mutant: MutantResult) -> tuple[bool, bool, int, str, int]:
        kind = mutant.operator.split(".")[0]
        telling = _TELLING.index(kind) if kind in _TELLING else len(_TELLING) + (kind == "string")
        return mutant.explanation is not None, mutant.outcome == "not-covered", telling, mutant.path, mutant.line

    return sorted((mutant for mutant in mutants if mutant.escaped), key=rank)


def _finding(group: list[MutantResult], blocking: bool) -> Finding:
    first, others = group[0], group[1:]
    tests = list(dict.fromkeys(function_of(test) for mutant in group for test in mutant.tests))
    evidence = [f"also: {one_line(mutant.after, 110) or '(removed)'}" for mutant in others[:_MOST_EDITS]]
    evidence += [f"and {len(others) - _MOST_EDITS} more"] * (len(others) > _MOST_EDITS)
    if first.outcome == "not-covered":
        message, evidence = f"no test runs this line ({count(len(group), 'mutant')})", []
    else:
        message = f"the tests still pass with {'this edit' if not others else f'{len(group)} edits'}"
        evidence += [f"ran it and passed: {listing(tests)}"] if tests else []
    return Finding(
        "mutant-survived",
        message,
        first.path,
        first.line,
        before=first.before,
        after=first.after,
        fix="add a test that fails on it",
        evidence="\n".join(evidence) or None,
        blocking=blocking and first.explanation is None,
        explanation=first.explanation,
    )
