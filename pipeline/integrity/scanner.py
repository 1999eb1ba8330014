"""The whole scan of one change."""

from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.languages import belongs_to_tests, is_other_code
from pipeline.integrity.unreadable import unreadable
from pipeline.workspace.change import Change


def scan_change(change: Change) -> Report:
    files = ChangedFiles(change)
    report = Report()
    if files.test_code:
        from pipeline.integrity.checked_tests import CheckedTests  # late: many changes touch no test

        report.absorb(CheckedTests(files).check())
    for path in files.paths:
        if is_other_code(path) and belongs_to_tests(path):
            report.absorb(unreadable(files, path, "scan does not read this language"))
    report.findings.sort(key=lambda found: (found.path or "", found.line or 0))
    report.notes.append(f"Scanned {count(len(files.paths), 'changed file')}, {len(files.test_code):,} with test code.")
    return report
