"""Test files that cannot be compared by meaning. They are never shown as passed, and lost lines are a finding."""

from collections import Counter

from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.rules import finding


def lost_lines(before: str, after: str) -> list[tuple[int, str]]:
    """The lines, with their numbers, that are no longer anywhere in the text. Spacing does not count."""
    lines = before.split("\n")
    old, new = Counter(lines), Counter(after.split("\n"))
    differing = {line for line, _ in old.items() ^ new.items()}
    remaining: Counter[str] = Counter()
    for line in differing:
        remaining["".join(line.split())] += new[line]
    lost = []
    for number, line in enumerate(lines, 1):
        if line in differing and (bare := "".join(line.split())):
            remaining[bare] -= 1
            if remaining[bare] < 0:
                lost.append((number, line.strip()[:200]))
    return lost


def unreadable(files: ChangedFiles, path: str, reason: str) -> Report:
    report = Report(not_checked=[NotChecked(path, reason)])
    lost = [row for row in lost_lines(*files.texts(path)) if not row[1].startswith(("import ", "using ", "// "))]
    if lost and not files.is_moved(path):
        message = f"lost {count(len(lost), 'line')} and cannot be compared: {reason}"
        shown = "\n".join(line for _, line in lost[:5])
        report.findings.append(finding("test-unreadable", message, path, lost[0][0], before=shown))
    return report
