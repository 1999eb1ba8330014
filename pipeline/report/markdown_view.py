"""A report as Markdown. Everything from a repository or a model goes in code spans or fences, so it stays text."""

import re

from pipeline.core.report import Report
from pipeline.report import phrases
from pipeline.report.text_view import printable


def render(report: Report) -> str:
    blocks = [f"## planlock {phrases.headline(report)}"]
    blocks += [_fenced(report.error)] if report.error else []
    if run := report.run:
        blocks.append(f"Run {_span(run.id)}: {_span(run.task)}\n\nCost: {phrases.spent(run.spending)}")
        blocks += _section("Criteria", [f"{c.number}: **{c.status}** {_span(c.text)}" for c in run.criteria])
        rulings = [f"{r.finding} **{r.status}** {_span(r.title)} {_span(r.reason)}" for r in run.rulings]
        blocks += _section("Findings and rulings", rulings)
    blocks += [_fenced(report.story)] if report.story else []
    shown, hidden = phrases.within_cap(report.findings)
    for finding in shown:
        blocks.append(f"### {phrases.level(finding)}: {finding.rule} {_span(phrases.place(finding))}")
        blocks.append(_span(finding.message))
        blocks += [_fenced("\n".join(lines), "diff")] if (lines := phrases.edit_lines(finding)) else []
        blocks += [_fenced(finding.evidence)] if finding.evidence else []
        if remark := finding.explanation or finding.fix:
            blocks.append(f"{'Reason' if finding.explanation else 'Fix'}: {_span(remark)}")
    blocks += [phrases.more_survivors(hidden)] if hidden else []
    blocks += [f"Mutants: {phrases.mutant_tally(report.mutants)}"] if report.mutants else []
    blocks += _section("Notes", [_span(note) for note in report.notes])
    blocks += _section("Not checked", [f"{_span(item.path)} {_span(item.reason)}" for item in report.not_checked])
    return printable("\n\n".join(blocks + _section("Next", [_span(command) for command in report.next])))


def _section(title: str, rows: list[str]) -> list[str]:
    return [f"### {title}", "\n".join(f"- {row}" for row in rows)] if rows else []


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    return f"{_ticks(text, 1)} {' '.join(text.split())} {_ticks(text, 1)}" if text.strip() else ""


def _fenced(text: str, language: str = "") -> str:
    return f"{_ticks(text, 3)}{language}\n{text}\n{_ticks(text, 3)}"
