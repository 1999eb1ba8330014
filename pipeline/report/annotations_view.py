"""A report as the workflow commands that GitHub and Gitea show beside the code."""

from pipeline.core.report import Report
from pipeline.core.text import one_line
from pipeline.report import phrases
from pipeline.report.text_view import printable

_MOST_OF_A_LEVEL = 10  # the forge drops the rest


def render(report: Report, warnings: list[str]) -> str:
    rows: list[tuple[str, dict[str, object], str]] = [("error", {}, report.error)] if report.error else []
    rows += [("warning", {}, warning) for warning in warnings]
    for finding in (finding for finding in report.findings if finding.blocking or not finding.explanation):
        place = {"file": finding.path, "line": finding.line or 1} if finding.path else {}
        rows.append((phrases.level(finding), {**place, "title": f"planlock {finding.rule}"}, finding.message))
    levels = ([row for row in rows if row[0] == level][:_MOST_OF_A_LEVEL] for level in ("error", "warning"))
    return "".join(_command(*row) for level in levels for row in level)


def _command(level: str, properties: dict[str, object], message: str) -> str:
    pairs = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{level} {','.join(pairs)}".strip() + f"::{_escaped(one_line(message, 600))}\n"


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")
