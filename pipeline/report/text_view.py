"""A report for a terminal: compiler-style findings, then the verdict and the next command."""

import re
import sys
from typing import TYPE_CHECKING

from pipeline.core.findings import Finding
from pipeline.core.report import Report
from pipeline.core.text import one_line
from pipeline.report import phrases

if TYPE_CHECKING:
    from pipeline.core.run_summary import RunSummary

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RUNNER_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|#(?=#\[)", re.MULTILINE)
_RED, _GREEN, _YELLOW, _CYAN = 31, 32, 33, 36
_COLOURS = {"passed": _GREEN, "paused": _CYAN, "incomplete": _YELLOW, "warning": _YELLOW, "explained": _CYAN}
_WIDTH = 116
_MOST_ROWS = 5


def printable(text: str) -> str:
    """Text from a repository or a model must not steer the terminal, or pose as a CI runner's command."""
    return _RUNNER_COMMAND.sub("\\g<0>\u200b", _CONTROL.sub("?", text))


def render(report: Report) -> str:
    """A run's verdict fits one screen, so its warnings take a line each; `planlock show` has the rest."""
    lines = [printable(report.story), ""] if report.story else []
    brief = report.run is not None and not report.in_full
    shown, hidden = (report.blockers[:2], 0) if brief else phrases.within_cap(report.findings)
    for finding in shown:
        lines += [*finding_lines(finding), ""]
    lines += [phrases.more_survivors(hidden)] if hidden else []
    body = _run_lines(report, report.run) if report.run else []
    body += report.notes
    body += [f"mutants: {phrases.mutant_tally(report.mutants)}"] if report.mutants and not report.run else []
    unchecked = [f"{item.path}: {item.reason}" for item in report.not_checked]
    body += _rows("Not checked", unchecked, _MOST_ROWS if brief else 30)
    lines += map(printable, body)
    lines += [f"{_styled('error', 'error')}: {printable(report.error)}"] if report.error else []
    lines += [_styled(phrases.headline(report), report.verdict)] if report.judges else []
    return "\n".join(lines + [f"next: {printable(command)}" for command in report.next])


def finding_lines(finding: Finding) -> list[str]:
    level = phrases.level(finding)
    details = _capped(phrases.edit_lines(finding), 16)
    details += [f"| {line}" for line in (finding.evidence or "").strip("\n").splitlines()[-12:]]
    if finding.explanation:
        details.append(f"reason: {finding.explanation}")
    elif finding.fix:
        details.append(f"fix: {finding.fix}")
    title = "  ".join(filter(None, (phrases.place(finding), one_line(finding.message, 600))))
    first = f"{_styled(f'{level}[{finding.rule}]', level)} {printable(title)}"
    return [first, *(f"  {printable(line)}" for line in details)]


def _run_lines(report: Report, run: "RunSummary") -> list[str]:
    lines = [one_line(f"Run {run.id}: {run.task}", _WIDTH)]
    met = sum(criterion.status == "met" for criterion in run.criteria)
    criteria = [
        f"{c.number}. [{c.status}] {c.text}"
        for c in sorted(run.criteria, key=lambda criterion: criterion.status == "met")
    ]
    lines += _rows(f"Criteria: {met} of {len(criteria)} met", criteria, 8)
    rulings = [f"{r.finding} {r.status} ({r.severity}, {r.raised_by}): {r.title}" for r in run.rulings]
    lines += _rows("Findings and rulings", rulings, _MOST_ROWS)
    explained = [f"{f.path} {f.message}: {f.explanation}" for f in report.findings if f.explanation]
    lines += _rows("Explained changes", explained, _MOST_ROWS)
    if report.mutants:
        survivors = [
            f"{m.path}:{m.line} {phrases.short_edit(m)}" for m in report.mutants if m.escaped and not m.explanation
        ]
        title = f"Mutants: {phrases.mutant_tally(report.mutants)}"
        lines += _rows(title, survivors, _MOST_ROWS) or [title]
    lines.append(f"Cost: {phrases.spent(run.spending)}")
    return lines + ([f"Branch: {run.branch}"] if run.branch else [])


def _rows(title: str, rows: list[str], most: int) -> list[str]:
    width = _WIDTH if most < 10 else 1000
    return [title, *(f"  {one_line(row, width)}" for row in _capped(rows, most))] if rows else []


def _capped(rows: list[str], most: int) -> list[str]:
    return rows if len(rows) <= most + 1 else [*rows[:most], f"... and {len(rows) - most:,} more"]


def _styled(text: str, kind: str) -> str:
    return f"\033[1;{_COLOURS.get(kind, _RED)}m{text}\033[0m" if sys.stdout.isatty() else text
