"""Where repository code runs: always in a throwaway copy, in the sandbox, with an allowlisted environment."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.core.digests import digest
from pipeline.core.errors import OutOfTimeError, PlanlockError
from pipeline.core.layout import is_test_side
from pipeline.core.patterns import matcher
from pipeline.core.settings import Settings
from pipeline.workspace import runners
from pipeline.workspace.copies import Copy, Extras, throwaway_copy
from pipeline.workspace.git import Repository
from pipeline.workspace.interpreter import Interpreter
from pipeline.workspace.outcomes import Request, SuiteRun
from pipeline.workspace.sandbox.job import Job
from pipeline.workspace.sandbox.paths import find_program, program_paths, system_paths
from pipeline.workspace.sandbox.runner import Finished, Sandbox
from pipeline.workspace.trees import Edits, Tree
from pipeline.workspace.withholding import Withholding

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_WITHHELD_OUTPUT = "[output withheld: the tests can read files that may not be sent]"


@dataclass(frozen=True)
class Bench:
    repository: Repository
    settings: Settings
    interpreter: Interpreter
    sandbox: Sandbox
    folder: str  # where pytest starts; "" is the top
    withholding: Withholding | None = None  # set when test output may go to a model
    added_packages: Path | None = None  # a run's approved dependencies
    deadline: float = float("inf")  # on the monotonic clock

    @property
    def uses_pytest(self) -> bool:
        return not self.settings.tests.command

    @property
    def shares_state(self) -> bool:
        """Whether runs share a database or a folder, through which they could fail each other."""
        return bool(self.settings.sandbox.ports or self.settings.sandbox.sockets or self.settings.sandbox.write)

    @property
    def workers(self) -> int:
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        return 1 if self.shares_state else cores or 1

    def run_tests(
        self, tree: Tree, overlay: Edits | None = None, ids: Iterable[str] | None = None, **options: Any
    ) -> SuiteRun:
        """The only way that tests run. `options` are the other fields of `Request`."""
        request = Request(None if ids is None else tuple(ids), **options)
        if request.ids == ():
            return SuiteRun(finished=True)
        runner = runners.run_pytest if self.uses_pytest else runners.run_command
        runs_only_these = self.uses_pytest or "{files}" in self.settings.tests.command
        with self.copy_of(tree, overlay) as copy:
            watched = list(filter(is_test_side, copy.files())) if request.watch_files and runs_only_these else []
            copy.forget_reads(watched)
            run = runner(
                copy,
                request,
                self.settings.tests,
                lambda argv, env: self.execute(self.job(copy, argv, env), request.timeout),
            )
            run.opened = {path: [] for path in watched if copy.was_read(path)} | run.opened
        if self._output_is_withheld:
            run.outcomes = {test: replace(result, detail=_WITHHELD_OUTPUT) for test, result in run.outcomes.items()}
            run.collection_errors = dict.fromkeys(run.collection_errors, _WITHHELD_OUTPUT)
        return run

    def run_suite(self, tree: Tree, known_red: Iterable[str] = ()) -> SuiteRun:
        """The whole suite, with flaky tests told from red ones. A test that fails only beside others is red."""
        run = self.run_tests(tree)
        suspects = set(run.red).difference(known_red)
        if run.finished and suspects and self.run_tests(tree, ids=sorted(suspects)).having("passed"):
            run.flaky = sorted(suspects.intersection(self.run_tests(tree).having("passed")))
        return run

    def run_declared(self, tree: Tree, argv: Sequence[str]) -> Finished:
        with self.copy_of(tree) as copy:
            return self.execute(self.job(copy, argv))

    @contextmanager
    def copy_of(self, tree: Tree, overlay: Edits | None = None, *, flows_back: bool = False) -> Iterator[Copy]:
        hiding = None if self.settings.tests.need_withheld and not flows_back else self.withholding
        visible = tree.edited({**(overlay or {}), **dict.fromkeys(hiding.paths_in(tree) if hiding else ())})
        with throwaway_copy(
            visible, self._extras, hiding.hides_untracked if hiding else matcher(()), self.added_packages
        ) as copy:
            yield copy

    def execute(self, job: Job, timeout: float | None = None) -> Finished:
        ended = self.sandbox.run(job, min(timeout or self.settings.tests.timeout, self.time_left()))
        if ended.timed_out:
            self.time_left()
        output = _WITHHELD_OUTPUT if self._output_is_withheld else ended.output.replace(f"{job.cwd}/", "")
        return replace(ended, output=output)

    def time_left(self) -> float:
        """It raises if there is none."""
        if (left := self.deadline - time.monotonic()) <= 0:
            raise OutOfTimeError("the time ran out before the tests had run; allow more")
        return left

    def job(self, copy: Copy, argv: Sequence[str], env: dict[str, str] | None = None) -> Job:
        wider = self.settings.sandbox
        return Job(
            [word.replace("{python}", str(self.interpreter.executable)) for word in argv],
            str(copy.root),
            {**self._environment(copy), **(env or {})},
            [str(path) for path in (*self._readable, *map(self._place, wider.read))],
            [str(path) for path in (copy.room, *map(self._place, wider.write))],
            list(wider.ports),
            [str(self._place(path)) for path in wider.sockets],
        )

    def require_runner(self) -> None:
        if not self.uses_pytest and not any("{junit}" in word for word in self.settings.tests.command):
            raise PlanlockError("tests.command must write JUnit XML to the path {junit}; add that to the command")
        if self.uses_pytest and not self.interpreter.has("pytest"):
            if (self.repository.root / "package.json").exists():
                raise PlanlockError(
                    "declare this project's test runner as tests.command, as `planlock init` shows; or, for Python "
                    f"tests, install pytest in {self.interpreter.executable} or name another Python with --python"
                )
            raise PlanlockError(
                f"{self.interpreter.executable} has no pytest; install it there, name the project's Python with "
                "--python, or declare another runner as tests.command"
            )

    @cached_property
    def fingerprint(self) -> str:
        """All that decides a test's outcome besides the tree."""
        root = self.repository.root
        built = [root / path for path in self._extras.files + self._extras.node_modules]
        stamps = [(str(file), file.lstat().st_mtime_ns) for file in (*built, *sorted(runners.INSIDE.glob("*.py")))]
        python = [str(self.interpreter.executable), self.interpreter.version, self.interpreter.distributions]
        settings = [self.settings.tests, self.settings.sandbox, self._passed_variables]
        added = sorted(path.name for path in self.added_packages.iterdir()) if self.added_packages else []
        withheld = self.withholding.patterns if self.withholding else None
        return digest([stamps, python, self._own_code, self.folder, added, settings, self.sandbox.name, withheld])

    @property
    def _output_is_withheld(self) -> bool:
        return self.withholding is not None and self.settings.tests.need_withheld

    @cached_property
    def _extras(self) -> Extras:
        return Extras.of(self.repository, self.settings.tests.carry)

    @cached_property
    def _own_code(self) -> tuple[list[str], dict[str, str]]:
        return self.interpreter.own_code(self.repository.root)

    @cached_property
    def _programs(self) -> list[Path]:
        """Declared programs that are installed outside the system's folders, such as a version manager's node."""
        tests, actions = self.settings.tests, self.settings.actions.values()
        commands = [tests.command, tests.verify, self.settings.setup.command, *(action.command for action in actions)]
        names = [command[0] for command in commands if command and not command[0].startswith(".")]
        names += ["node"] if self._extras.node_modules else []
        return [program for name in names if (program := find_program(name, self.repository.root))]

    @cached_property
    def _readable(self) -> list[Path]:
        packages = [self.repository.root / folder for folder in self._extras.node_modules]
        programs = [path for program in self._programs for path in program_paths(program)]
        return [
            *system_paths(),
            runners.INSIDE,
            *self.interpreter.readable,
            *programs,
            *packages,
            *filter(None, [self.added_packages]),
        ]

    @cached_property
    def _passed_variables(self) -> dict[str, str]:
        return {name: os.environ[name] for name in self.settings.tests.pass_env if name in os.environ}

    def _place(self, path: str) -> Path:
        return self.repository.root / Path(path).expanduser()

    def _environment(self, copy: Copy) -> dict[str, str]:
        folders, modules = self._own_code
        src = copy.root / self.folder / "src"
        imports = [*filter(None, [self.added_packages]), *(copy.root / folder for folder in folders)]
        imports += [src] if src.is_dir() and not (src / "__init__.py").exists() else []
        programs = [self.interpreter.executable.parent, *(program.parent for program in self._programs), *_SYSTEM_PATH]
        programs += [copy.root / "node_modules" / ".bin"] if self._extras.node_modules else []
        programs += [self.added_packages / "bin"] if self.added_packages else []
        return {
            "HOME": str(copy.room / "home"),
            "TMPDIR": str(copy.room / "tmp"),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "PYTHONHASHSEED": "0",
            "PATH": os.pathsep.join(dict.fromkeys(map(str, programs))),
            **self.settings.tests.env,
            **self._passed_variables,
            "PYTHONPATH": str(runners.INSIDE),
            "PLANLOCK_HIDE_ROWS": "1" * self.settings.tests.need_withheld,
            "PLANLOCK_TEST_FOLDER": self.folder,
            "PLANLOCK_IMPORT_FOLDERS": "\n".join(map(str, [*imports, *self._declared_import_folders(copy)])),
            "PLANLOCK_IMPORT_MODULES": "\n".join(f"{name}={copy.root / path}" for name, path in modules.items()),
        }

    def _declared_import_folders(self, copy: Copy) -> list[Path]:
        declared = self.settings.tests.env.get("PYTHONPATH", "")
        return [copy.root / folder for folder in declared.split(os.pathsep) if folder]
