"""Finds the unchanged test files that a changed helper, fixture or constant reaches."""

import re

from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.evaluation.evaluator import TooLargeError
from pipeline.integrity.languages import belongs_to_tests, language_of, suite_for
from pipeline.integrity.lookup import TEST_GLOBS, files_with
from pipeline.integrity.program import Module, Program
from pipeline.integrity.suites.base import Fingerprints
from pipeline.integrity.terms import Term

MOST_DEPENDANTS = 400


def dependants(files: ChangedFiles, programs: tuple[Program, Program], report: Report) -> list[str]:
    found: dict[str, None] = {}
    seen = set(files.test_code)
    pending = list(files.test_code)
    while pending:
        wanted: dict[tuple[str, ...], set[str]] = {}
        for path in pending:
            if shared := _shared_changes(path, programs):
                globs, words = shared
                wanted.setdefault(globs, set()).update(words)
        users = [user for globs, words in wanted.items() for user in files_with(files.change.head, words, globs)]
        pending = [
            path for path in dict.fromkeys(users) if path not in seen and belongs_to_tests(path) and language_of(path)
        ]
        if len(found) + len(pending) > MOST_DEPENDANTS:
            reason = f"it uses a changed helper, and only the first {MOST_DEPENDANTS} such files are compared"
            report.not_checked += [NotChecked(path, reason) for path in pending[MOST_DEPENDANTS - len(found) :]]
            return [*found, *pending[: MOST_DEPENDANTS - len(found)]]
        found |= dict.fromkeys(pending)
        seen.update(pending)
    return list(found)


def _shared_changes(path: str, programs: tuple[Program, Program]) -> tuple[tuple[str, ...], set[str]] | None:
    """Globs for the files that can see this one, and the words that such a file must hold to be affected."""
    language = language_of(path)
    assert language
    suite = suite_for(language)
    if not suite.is_shared(path):
        return None
    try:
        before, after = (program.module(path) for program in programs)
        old, new = _offered(before), _offered(after)
    except (TooLargeError, RecursionError):
        return None
    folder = suite.audience(path)
    globs = tuple(f"{folder}{hint}.{ending}" for ending in language.extensions.split() for hint in _hints(folder))
    if path.endswith("conftest.py"):
        changed = {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
        return globs, {"assert", "raises"} if "" in changed else changed
    changed = {name for name in old if old[name] != new.get(name)}
    stem = re.sub(r"\.\w+$", "", path).removesuffix("/index").removesuffix("/__init__").rpartition("/")[2]
    return (globs, {stem if name in ("", "default") else name for name in changed}) if changed else None


def _hints(folder: str) -> tuple[str, ...]:
    return ("*",) if belongs_to_tests(f"{folder}any.py") else TEST_GLOBS


def _offered(module: Module | None) -> dict[str, int]:
    """A fingerprint for each name that other files can use; under "" for what applies without being named."""
    if module is None:
        return {"": 0}
    prints = Fingerprints(across_files=True)
    offered: dict[str, list[Term]] = module.suite.offered(module)
    marks = {name: prints.of_values(values) for name, values in offered.items() if values}
    effects = (module.state.skips, tuple(step for step in module.state.setup if step.kind == "patch"))
    return marks | {"": hash((marks.get(""), effects)) if "" in marks or any(effects) else 0}
