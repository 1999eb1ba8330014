"""What a job leaves for the CI system: its summary, its outputs and the reports that forges display."""

import os
from pathlib import Path

from pipeline.bot.summary import Summary
from pipeline.report import code_quality_view, sarif_view

_LARGEST_SUMMARY = 1_000_000


def write_reports(summary: Summary, folder: Path) -> None:
    (folder / "planlock.sarif").write_text(sarif_view.render(summary.report))
    (folder / "gl-code-quality-report.json").write_text(code_quality_view.render(summary.report))
    (folder / "summary.md").write_text(text := summary.within(_LARGEST_SUMMARY) + "\n", "utf-8")
    _append("GITHUB_STEP_SUMMARY", text)
    set_outputs(verdict=summary.report.verdict, sarif=str(folder / "planlock.sarif"))


def set_outputs(**outputs: str) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)
