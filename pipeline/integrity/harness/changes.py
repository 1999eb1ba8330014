"""Compares the runner and CI settings that a change touches."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.harness import scripts
from pipeline.integrity.harness.commands import IGNORED, Invocation
from pipeline.integrity.harness.files import role_of
from pipeline.integrity.harness.formats import MalformedError
from pipeline.integrity.harness.indirect import followed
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
            texts, sides = self.files.texts(path), []
            try:
                for side, text in enumerate(texts):
                    sides.append(self._read(path, text, side))
                if role_of(path) == "makefile":
                    self._compare_targets(path, *texts)
            except MalformedError as error:  # a file that was already broken had nothing to lose
                not_checked = Report(not_checked=[NotChecked(path, str(error))])
                self.report.absorb(unreadable(self.files, path, str(error)) if sides else not_checked)
                continue
            for side, (found, settings) in enumerate(sides):
                runs[side].extend((path, run) for run in found)
                if texts[0] or "/" not in path:  # a new part of a project brings its own settings
                    options[side].extend(option for option in settings if option.tool != "pytest")
        self._compare_runs(*runs)
        self._compare_options(*options)
        for folder in {_folder_of(p) for p in self.paths if p.rpartition("/")[2] in PYTEST_FILES}:
            self._compare_pytest(folder)
        return self.report

    def _read(self, path: str, text: str, side: int) -> tuple[list[Invocation], list[Option]]:
        role, change = role_of(path), self.files.change
        runs = _RUN_READERS[role](path, text) if role in _RUN_READERS else ()
        # A CI file is judged by what the scripts do now, so that a narrowed script is one finding, about the script.
        trees = [change.head, change.base] if role == "workflow" else [(change.base, change.head)[side]]
        folder = _folder_of(path) if role in ("makefile", "manifest") else ""
        return list(followed(runs, folder, trees)), list(
            options_in(path, text) if role in ("manifest", "options") else ()
        )

    def _compare_runs(self, old: list[tuple[str, Invocation]], new: list[tuple[str, Invocation]]) -> None:
        earlier = {run.name for _, run in old}
        for path, run in old:
            in_ci = role_of(path) == "workflow"  # a run that moves out of CI no longer guards a merge
            moved = self.files.is_gone(path) or all(other != path for other, _ in new)
            peers = [r for other, r in new if (role_of(other) == "workflow" if in_ci else other == path or moved)]
            peers = [r for r in peers if r.runner == run.runner or r.name not in earlier or not _is_other_job(run, r)]
            optional = not run.excuses.isdisjoint((IGNORED, scripts.NOT_THE_TEST_SCRIPT))
            if not optional and (lost := shortfall(run, peers, self._test_files)):
                self._add(path, lost[0], run.text, lost[1])

    def _compare_targets(self, path: str, before: str, after: str) -> None:
        def runs_tests(runs: Iterable[Invocation] | None) -> bool:
            return any(followed(runs or (), _folder_of(path), [self.files.change.head]))

        for target in ("test", "tests", "check", "ci"):
            old, new = scripts.in_target(before, target), scripts.in_target(after, target)
            if (
                runs_tests(old)
                and new is not None
                and not runs_tests(new)
                and runs_tests(scripts.in_makefile(path, after))
            ):
                self._add(path, f"`{target}` no longer runs the tests", None, None, f"{target}:")

    def _compare_options(self, old: list[Option], new: list[Option]) -> None:
        for folder in {_folder_of(option.path) for option in old + new}:
            here = ([option for option in side if _folder_of(option.path) == folder] for side in (old, new))
            if names_in(self.files.change.head, folder.rstrip("/")):
                for option, harm, before, after in loosened(
                    next(here), next(here), partial(self._test_files, folder=folder)
                ):
                    if option.key != "fail_under" or not self._floor_moved(before):
                        self._add(option.path, harm, before, after, option.key)

    def _floor_moved(self, setting: str) -> bool:
        """Whether a command now asks for the coverage that a setting did."""
        flag = re.compile(rf"fail-under[= ]{re.escape(setting.rpartition(' ')[2])}\b")
        return any(
            flag.search(after) and not flag.search(before) for before, after in map(self.files.texts, self.paths)
        )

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


def _is_other_job(old: Invocation, new: Invocation) -> bool:
    """A script that was already there stands in for a lost run only if it is for the same language."""
    if new.runner != "script":
        return False
    program = new.name.split()[0]
    language = "python" if program in ("tox", "nox") else "javascript" if program in ("npm", "yarn", "pnpm") else None
    return language is not None and language != _LANGUAGES.get(old.runner)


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
