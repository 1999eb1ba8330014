"""Compares the runner and CI settings that a change touches."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.harness import scripts
from pipeline.integrity.harness.commands import Invocation
from pipeline.integrity.harness.files import role_of
from pipeline.integrity.harness.formats import MalformedError, leaves, parse
from pipeline.integrity.harness.options import PYTEST_FILES, Option, loosened, options_in, pytest_run
from pipeline.integrity.harness.runs import shortfall
from pipeline.integrity.languages import is_test_file, language_of
from pipeline.integrity.lookup import names_in
from pipeline.integrity.patterns import lazy
from pipeline.integrity.rules import finding
from pipeline.integrity.unreadable import unreadable
from pipeline.workspace.trees import Tree

_RUN_READERS: dict[str, Callable[[str, str], Iterator[Invocation]]] = {
    "workflow": scripts.in_workflow,
    "makefile": scripts.in_makefile,
    "shell": scripts.in_shell,
    "nox": scripts.in_noxfile,
    "manifest": scripts.in_settings,
}
_NESTED_SCRIPT = lazy(
    r"(^|/)(__tests__|test|spec)/(?!.*(fixture|support|helper|util|mock|data|setup)).*\.[cm]?[jt]sx?$"
)
_LANGUAGES = {"pytest": "python", "unittest": "python", "js": "javascript", "jest": "javascript", "mocha": "javascript"}
_LANGUAGES |= {"go": "go", "surefire": "java", "failsafe": "java", "gradle": "java"}


class HarnessChanges:
    def __init__(self, files: ChangedFiles, paths: list[str]) -> None:
        self.files, self.paths = files, paths
        self.report = Report()

    def check(self) -> Report:
        runs: tuple[list[tuple[str, Invocation]], list[tuple[str, Invocation]]] = ([], [])
        options: tuple[list[Option], list[Option]] = ([], [])
        for path in self.paths:
            role, texts = role_of(path), self.files.texts(path)
            try:
                found = [list(_RUN_READERS[role](path, text)) if role in _RUN_READERS else [] for text in texts]
                settings = [list(options_in(path, text)) if role in ("manifest", "options") else [] for text in texts]
            except MalformedError as error:
                self.report.absorb(self._malformed(path, str(error)))
                continue
            if role == "makefile":
                self._compare_targets(path, scripts.make_targets(texts[0]), scripts.make_targets(texts[1]))
            for side in (0, 1):
                runs[side].extend((path, run) for run in found[side])
                if texts[0] or "/" not in path:  # a new part of a project brings its own settings
                    options[side].extend(option for option in settings[side] if option.tool != "pytest")
        self._compare_runs(*runs)
        self._compare_options(*options)
        for folder in {_folder_of(p) for p in self.paths if p.rpartition("/")[2] in PYTEST_FILES}:
            self._compare_pytest(folder)
        return self.report

    def _malformed(self, path: str, reason: str) -> Report:
        """A file that was already broken had nothing to lose."""
        try:
            leaves(parse(path, self.files.texts(path)[0]))
        except MalformedError:
            return Report(not_checked=[NotChecked(path, reason)])
        return unreadable(self.files, path, reason)

    def _compare_runs(self, old: list[tuple[str, Invocation]], new: list[tuple[str, Invocation]]) -> None:
        for path, run in old:
            in_ci = role_of(path) == "workflow"  # a run that moves out of CI no longer guards a merge
            moved = self.files.is_gone(path) or all(other != path for other, _ in new)
            peers = [r for other, r in new if (role_of(other) == "workflow" if in_ci else other == path or moved)]
            optional = "its failure is ignored" in run.excuses or "it is not the `test` script" in run.excuses
            if not optional and (lost := shortfall(run, peers, self._test_files)):
                self._add(path, lost[0], run.text, lost[1])

    def _compare_targets(self, path: str, old: dict[str, bool], new: dict[str, bool]) -> None:
        for target in ("test", "tests", "check", "ci"):
            if old.get(target) and new.get(target) is False and any(new.values()):
                self._add(path, f"`{target}` no longer runs the tests", None, None, f"{target}:")

    def _compare_options(self, old: list[Option], new: list[Option]) -> None:
        for folder in {_folder_of(option.path) for option in old + new}:
            here = ([option for option in side if _folder_of(option.path) == folder] for side in (old, new))
            if names_in(self.files.change.head, folder.rstrip("/")):
                for option, harm, before, after in loosened(
                    next(here), next(here), partial(self._test_files, folder=folder)
                ):
                    self._add(option.path, harm, before, after, option.key)

    def _compare_pytest(self, folder: str) -> None:
        try:
            old, new = (_pytest_options(tree, folder) for tree in (self.files.change.base, self.files.change.head))
        except MalformedError:
            return  # already listed as not checked
        before, after = pytest_run(old), pytest_run(new)
        if before != after and (lost := shortfall(before, [after], self._test_files)):
            self._add((new or old)[0].path, lost[0], before.text, after.text, "addopts")
        self._compare_options(old, new)

    def _add(self, path: str, harm: str, before: str | None, after: str | None, key: str = "") -> None:
        text = self.files.texts(path)[1]
        at = max(text.find(after or "\0"), text.find(key or "\0"))
        made = finding(
            "harness-changed", harm, path, text.count("\n", 0, max(at, 0)) + 1, None, before or None, after or None
        )
        if all((other.path, other.message) != (path, harm) for other in self.report.findings):
            self.report.findings.append(made)

    @cached_property
    def _all_test_files(self) -> list[str]:
        return [path for path in self.files.change.head.entries if is_test_file(path) or _NESTED_SCRIPT.search(path)]

    def _test_files(self, tool: str, folder: str = "") -> list[str]:
        wanted = _LANGUAGES.get(tool)
        return [
            path
            for path in self._all_test_files
            if path.startswith(folder) and (found := language_of(path)) and wanted in (None, found.name)
        ]


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _pytest_options(tree: Tree, folder: str) -> list[Option]:
    """pytest reads only the first file that configures it."""
    for name in PYTEST_FILES:
        text = tree.text(folder + name)
        found = (
            [option for option in options_in(folder + name, text) if option.tool == "pytest"]
            if "pytest" in text
            else []
        )
        if found or ("pytest" in name and tree.read(folder + name) is not None):
            return found or [Option("pytest", "", "", folder + name)]
    return []
