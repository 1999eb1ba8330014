"""Wording that the text and Markdown views share."""

from collections import Counter
from typing import TYPE_CHECKING

from pipeline.core.findings import Finding, MutantResult
from pipeline.core.report import Report
from pipeline.core.text import count

if TYPE_CHECKING:
    from pipeline.core.run_summary import Spending


def level(finding: Finding) -> str:
    return "error" if finding.blocking else "explained" if finding.explanation else "warning"


def place(finding: Finding) -> str:
    return ":".join(map(str, filter(None, (finding.path, finding.line, finding.column)))) if finding.path else ""


def edit_lines(finding: Finding) -> list[str]:
    sides = (("-", finding.before), ("+", finding.after))
    return [f"{sign} {line}" for sign, text in sides for line in (text or "").splitlines()]


def within_cap(findings: list[Finding], most_survivors: int = 12) -> tuple[list[Finding], int]:
    """Survivors come ranked, and only the first are shown. Also gives how many lines that leaves out."""
    hidden = set([finding for finding in findings if finding.rule == "mutant-survived"][most_survivors:])
    return [finding for finding in findings if finding not in hidden], len(hidden)


def more_survivors(lines: int) -> str:
    return f"... and survivors on {count(lines, 'more line')}; `--format json` has them all"


def headline(report: Report) -> str:
    levels = Counter(map(level, report.findings))
    nouns = {"error": "blocking finding", "warning": "warning", "explained": "explained finding"}
    parts = [count(levels[name], noun) for name, noun in nouns.items() if levels[name]]
    parts += [f"{len(report.not_checked):,} not checked"] if report.not_checked else []
    return report.verdict + (f": {', '.join(parts)}" if parts else "")


def mutant_tally(mutants: list[MutantResult]) -> str:
    outcomes = Counter(mutant.outcome for mutant in mutants)
    return ", ".join(f"{number:,} {outcome}" for outcome, number in sorted(outcomes.items()))


def short_edit(mutant: MutantResult, context: int = 16) -> str:
    """Only the part of a long line that differs."""
    sides = mutant.before, mutant.after
    start = _shared_start(*sides)
    tail = _shared_start(*(side[start:][::-1] for side in sides))
    skip, drop = (max(shared - context, 0) if len(mutant.before) > 40 else 0 for shared in (start, tail))
    shown = [f"{'...' * bool(skip)}{side[skip : len(side) - drop]}{'...' * bool(drop)}" for side in sides]
    return f"`{shown[0]}` to `{shown[1]}`"


def _shared_start(left: str, right: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), min(len(left), len(right)))


def spent(spending: "Spending") -> str:
    unpriced = f" plus {count(spending.unpriced_calls, 'unpriced call')}" if spending.unpriced_calls else ""
    cached = f" ({spending.cached_tokens:,} cached)" if spending.cached_tokens else ""
    tokens = f"{spending.input_tokens:,} tokens in{cached}, {spending.output_tokens:,} out"
    return f"${spending.usd:.2f}{unpriced}, {count(spending.calls, 'call')}, {tokens}"
