"""The one comment: the verdict and a table on the first screen, and the rest folded."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.bot import wording
from pipeline.bot.outcome import Check, Outcome
from pipeline.core.digests import digest
from pipeline.core.findings import Finding
from pipeline.core.text import count, one_line
from pipeline.report import phrases
from pipeline.report.safe_markdown import folded, prose, span

_PASSED, _UNFINISHED, _NOT_RUN = "\u2705", "\u2753", "\u2796"
_ICONS = {"passed": _PASSED, "blocked": wording.ICONS["error"]}
_MOST_ON_TOP = 5


@dataclass
class Summary:
    outcome: Outcome
    file_url: Callable[[str, str], str]
    job_url: str

    def __post_init__(self) -> None:
        self.report = self.outcome.report

    @property
    def headline(self) -> str:
        spared = f"; it only reports here, and would be {self.outcome.would_be}" if self.outcome.would_be else ""
        return phrases.headline(self.report) + spared

    @property
    def substance(self) -> str:
        """Without test output, which can hold an address or a time."""
        findings = [(f.id, f.blocking, f.explanation, f.line, f.message) for f in self.report.findings]
        rest = [self.report.error, self.report.notes, sorted(item.path for item in self.report.not_checked)]
        return digest([self.outcome.head, self.headline, list(map(_row, self.outcome.checks)), findings, rest])[:16]

    def within(self, most_bytes: int) -> str:
        """The least urgent findings and rows give way, and are counted."""
        shown = min(max(len(self.report.findings), len(self.report.not_checked), len(self.report.notes)), 1000)
        while len((text := self._text(shown)).encode()) > most_bytes and shown:
            shown = min(shown - 1, shown * most_bytes // len(text.encode()))
        return text

    def _text(self, most: int) -> str:
        report, outcome = self.report, self.outcome
        icon = wording.ICONS["warning"] if outcome.would_be else _ICONS.get(report.verdict, _UNFINISHED)
        blocks = [f"### {icon} planlock {self.headline}"]
        blocks += [f"**Did not finish:** {prose(one_line(report.error, 1200))}"] if report.error else []
        if outcome.checks:
            blocks.append("\n".join(["| Check | Result |", "|:--|:--|", *map(_row, outcome.checks)]))
        if unsettled := [finding for finding in report.findings if finding.blocking or not finding.explanation]:
            blocks.append("\n".join(f"- {self._title(finding)}" for finding in unsettled[:_MOST_ON_TOP]))
        if findings := report.findings:
            parts = [part for f in findings[:most] for part in ("---", self._title(f), *wording.details(f, outcome))]
            blocks.append(folded(f"{count(len(findings), 'finding')} in full", parts + _more(len(findings) - most)))
        unchecked = [f"{span(one_line(item.path))}: {prose(one_line(item.reason, 400))}" for item in report.not_checked]
        notes = [prose(one_line(note, 400)) for note in report.notes]
        for heading, rows in ((f"{len(unchecked):,} not checked", unchecked), (count(len(notes), "note"), notes)):
            listed = "\n".join(f"- {row}" for row in rows[:most])
            blocks += [folded(heading, [listed, *_more(len(rows) - most)])] if rows else []
        log = f" \u00b7 [job log]({self.job_url})" if self.job_url else ""
        return "\n\n".join([*blocks, f"<sub>Commit {outcome.head[:10]}{log}</sub>"])

    def _title(self, finding: Finding) -> str:
        if not finding.path:
            return wording.title(finding, self.outcome)
        place = span(one_line(phrases.place(finding)))
        if commit := self.outcome.commit_of(finding):
            place = f"[{place}]({self.file_url(commit, finding.path)}{f'#L{finding.line}' if finding.line else ''})"
        return wording.title(finding, self.outcome, place)


def _row(check: Check) -> str:
    levels = Counter(map(phrases.level, check.report.findings))
    words = {"error": f"{levels['error']:,} blocking", "warning": count(levels["warning"], "warning")}
    words["explained"] = f"{levels['explained']:,} {'approved' if check.name == 'rules' else 'explained'}"
    parts = [
        *(words[level] for level in words if levels[level]),
        "did not finish" if check.report.error else check.tally,
    ]
    parts += [f"{len(check.report.not_checked):,} not checked"] if check.ran and check.report.not_checked else []
    parts += ["self-reported by the fork"] * check.is_self_reported
    if levels["error"] or not check.report.error:
        icon = next((wording.ICONS[level] for level in words if levels[level]), _PASSED if check.ran else _NOT_RUN)
    else:
        icon = _UNFINISHED
    return f"| {check.title} | {icon} {'; '.join(filter(None, parts))} |"


def _more(left_out: int) -> list[str]:
    return [f"... and {left_out:,} more, which the job's log lists."] if left_out > 0 else []
