"""Which lines to mutate, and which tests the change brought."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.layout import is_test_side
from pipeline.core.patterns import PathTest
from pipeline.core.text import count
from pipeline.mutation.syntax import Source
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import selects, split_id

_OTHER_SOURCE = (
    *(".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".go", ".rs", ".java", ".kt", ".scala", ".cs"),
    *(".c", ".h", ".cc", ".cpp", ".hpp", ".pyx", ".rb", ".php", ".swift", ".sh", ".sql", ".lua"),
)
_MOST_LINES = 50_000


@dataclass
class Targets:
    lines: dict[Source, set[int]] = field(default_factory=dict)
    changed_tests: list[str] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def choose_targets(bench: Bench, change: Change, paths: Sequence[str], withholds: PathTest) -> Targets:
    """Whole files if `paths` are given. Otherwise the changed lines, or, with none, what weakened tests covered."""
    targets = Targets()
    changed = [path for path, file in change.files.items() if file.after and file.after.is_file]
    wanted: dict[str, set[int] | None] = dict.fromkeys(_expanded(paths, change))
    if not paths:
        wanted = {path: change.added_lines(path) for path in changed if _is_source(path)}
        targets.changed_tests = [test for path in changed if _holds_tests(path) for test in _tests_in(change, path)]
    if not any(path.endswith(".py") for path in wanted) and bench.uses_pytest and (tests := _weakened(bench, change)):
        wanted |= _covered_by(tests, bench, change)
        targets.notes.append(
            f"only tests changed, so the code that {count(len(tests), 'weakened test')} ran is mutated"
        )
    for path, lines in wanted.items():
        if reason := _obstacle(bench, change, path, withholds):
            targets.not_checked.append(NotChecked(path, reason))
            continue
        source = Source(path, change.head.read(path) or b"")
        targets.lines[source] = set(range(1, source.content.count(b"\n") + 2)) if lines is None else lines
        added = set(source.exempt.values()) & (change.added_lines(path) if source.exempt else set())
        reason = "this change adds a `pragma: no mutate`, so what it covers is not mutated"
        targets.not_checked += [NotChecked(f"{path}:{line}", reason) for line in sorted(added)]
    if (total := sum(map(len, targets.lines.values()))) > _MOST_LINES:
        raise PlanlockError(f"{total:,} lines is over the limit of {_MOST_LINES:,}; name fewer paths, or check --base")
    return targets


def _is_source(path: str) -> bool:
    return path.endswith((".py", *_OTHER_SOURCE)) and not is_test_side(path)


def _holds_tests(path: str) -> bool:
    return path.endswith(".py") and is_test_side(path)


def _expanded(paths: Sequence[str], change: Change) -> Iterable[str]:
    for path in paths:
        files = [
            file
            for file, entry in change.head.entries.items()
            if entry.is_file and (path == "." or selects(path, file))
        ]
        if not (sources := list(filter(_is_source, files))):
            raise PlanlockError(f"{path} {'holds no source to mutate' if files else 'does not exist, or is ignored'}")
        yield from sources


def _obstacle(bench: Bench, change: Change, path: str, withholds: PathTest) -> str | None:
    if withholds(path):
        return "withheld, so not mutated"
    if not path.endswith(".py") or not bench.uses_pytest:
        return "only Python that is tested with pytest is mutated"
    try:
        (change.head.read(path) or b"").decode()
    except UnicodeDecodeError:
        return "only UTF-8 source is mutated"
    return None


def _tests_in(change: Change, path: str) -> list[str]:
    """The functions that hold a line which this change adds."""
    source = Source(path, change.head.text(path).encode())
    return [f"{path}::{name}" for name, _ in source.functions_on(change.added_lines(path))]


def _weakened(bench: Bench, change: Change) -> list[str]:
    from pipeline.checks.explanations import affected_tests
    from pipeline.checks.scan import scan

    named = {test for finding in scan(change, bench.settings.scan, []).findings for test in affected_tests(finding)}
    tests = (test for test in named if _holds_tests(path := split_id(test)[0]) and path in change.base.entries)
    # A finding in a conftest may name no test of its own.
    return sorted({(posixpath.dirname(t) or ".") if t.endswith("conftest.py") else t.split("[")[0] for t in tests})


def _covered_by(tests: list[str], bench: Bench, change: Change) -> dict[str, set[int] | None]:
    run = bench.run_tests(change.base, ids=None if "." in tests else tests, trace_lines=True)
    return {path: set(lines) for path, lines in run.lines.items() if _is_source(path) and path in change.head.entries}
