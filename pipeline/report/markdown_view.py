"""A report as Markdown. Everything from a repository or a model goes in code spans or fences, so it stays text."""

from pipeline.core.report import Report
from pipeline.report import phrases
from pipeline.report.safe_markdown import fenced, span
from pipeline.report.text_view import printable


def render(report: Report) -> str:
    blocks = [f"## planlock {phrases.headline(report)}"]
    blocks += [fenced(report.error)] if report.error else []
    if run := report.run:
        blocks.append(f"Run {span(run.id)}: {span(run.task)}\n\nCost: {phrases.spent(run.spending)}")
        blocks += _section("Criteria", [f"{c.number}: **{c.status}** {span(c.text)}" for c in run.criteria])
        rulings = [f"{r.finding} **{r.status}** {span(r.title)} {span(r.reason)}" for r in run.rulings]
        blocks += _section("Findings and rulings", rulings)
    blocks += [fenced(report.story)] if report.story else []
    shown, hidden = phrases.within_cap(report.findings)
    for finding in shown:
        blocks.append(f"### {phrases.level(finding)}: {finding.rule} {span(phrases.place(finding))}")
        blocks.append(span(finding.message))
        blocks += [fenced("\n".join(lines), "diff")] if (lines := phrases.edit_lines(finding)) else []
        blocks += [fenced(finding.evidence)] if finding.evidence else []
        if remark := finding.explanation or finding.fix:
            blocks.append(f"{'Reason' if finding.explanation else 'Fix'}: {span(remark)}")
    blocks += [phrases.more_survivors(hidden)] if hidden else []
    blocks += [f"Mutants: {phrases.mutant_tally(report.mutants)}"] if report.mutants else []
    blocks += _section("Notes", [span(note) for note in report.notes])
    blocks += _section("Not checked", [f"{span(item.path)} {span(item.reason)}" for item in report.not_checked])
    return printable("\n\n".join(blocks + _section("Next", [span(command) for command in report.next])))


def _section(title: str, rows: list[str]) -> list[str]:
    return [f"### {title}", "\n".join(f"- {row}" for row in rows)] if rows else []
