"""The whole scan of one change. Each part is imported only when the change has files for it."""

from pipeline.core.layout import is_test_side
from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.integrity.aware_source import aware_source
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.harness.files import role_of
from pipeline.integrity.languages import extension_of, is_other_code, language_of
from pipeline.integrity.patterns import lazy
from pipeline.integrity.unreadable import unreadable
from pipeline.workspace.change import Change

_DATA_ELSEWHERE = lazy(r"\.(snap|ambr|golden)$|(^|/|_)(expected|golden|fixtures?|snapshots?|baselines?)[/_.]")
_RUNNER_MARKS = {
    "py": (b"def pytest_", b"collect_ignore", b"_exit(0)"),
    "go": (b"func TestMain", b"os.Exit(0)"),
    "rs": (b"macro_rules! assert",),
    "java": (b"handleTestExecutionException",),
}
_NOT_DATA = lazy(
    r"(^|/)(\.|README|LICENSE|requirements|tsconfig|py\.typed|go\.(mod|sum)$)[^/]*$|(\.lock|-lock\.\w+|\.pyi)$"
)


def scan_change(change: Change) -> Report:
    files = ChangedFiles(change)
    report = Report()
    for path, reason in files.unreadable.items():
        report.absorb(unreadable(files, path, reason))
    if files.test_code:
        from pipeline.integrity.demands import Demands

        report.absorb(Demands(files).check())
    if paths := [path for path in files.paths if role_of(path)]:
        from pipeline.integrity.harness.changes import HarnessChanges

        report.absorb(HarnessChanges(files, paths).check())
    if paths := [path for path in files.test_code + files.new_source if _steers_runner(files, path)]:
        from pipeline.integrity.harness.hooks import changed_hooks

        report.findings += changed_hooks(files, paths)
    if paths := [path for path in files.paths if path.endswith(".rs")]:
        from pipeline.integrity.harness.rust_modules import dropped_modules

        report.findings += dropped_modules(files, paths)
    if paths := [path for path in files.paths if _is_data(path)]:
        from pipeline.integrity.data_files import changed_data

        report.findings += changed_data(files, paths)
    if paths := [path for path in files.paths if _has_examples(files, path)]:
        from pipeline.integrity.doctests import changed_examples

        report.findings += changed_examples(files, paths)
    report.findings += aware_source(files)
    report.findings.sort(key=lambda found: (found.path or "", found.line or 0))
    report.notes.append(f"Scanned {count(len(change.files), 'changed file')}, {len(files.test_code):,} with test code.")
    return report


def _steers_runner(files: ChangedFiles, path: str) -> bool:
    marks = _RUNNER_MARKS.get(extension_of(path), ())
    return any(mark in (side or b"") for side in files.contents(path) for mark in marks)


def _is_data(path: str) -> bool:
    if language_of(path) or is_other_code(path) or role_of(path) or _NOT_DATA.search(path):
        return False
    return is_test_side(path) or _DATA_ELSEWHERE.search(path) is not None


def _has_examples(files: ChangedFiles, path: str) -> bool:
    mark = {"rs": b"```", **dict.fromkeys(("py", "rst", "md", "txt"), b">>> ")}.get(extension_of(path))
    return mark is not None and any(mark in (side or b"") for side in files.contents(path))
