"""What a run of the tests showed."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["passed", "failed", "error", "skipped"]  # an error is a failure in setup or teardown


@dataclass(frozen=True)
class Outcome:
    status: Status
    detail: str = ""
    line: int | None = None


@dataclass(frozen=True)
class Request:
    ids: tuple[str, ...] | None = None  # files, classes, tests or rows; None is the whole suite
    stop_at_first_failure: bool = False
    timeout: float | None = None
    stubs: tuple[str, ...] = ()  # dotted names to stand in for if they are missing; "*" is any that a check imports
    watch_files: bool = False
    trace_lines: bool = False
    most_memory: int | None = None  # bytes
    set_aside: tuple[str, ...] = ()


@dataclass
class SuiteRun:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    collection_errors: dict[str, str] = field(default_factory=dict)
    finished: bool = False  # the runner reported its own end
    timed_out: bool = False
    seconds: float = 0
    output: str = ""
    flaky: list[str] = field(default_factory=list)
    stubbed: list[str] = field(default_factory=list)
    imported: list[str] = field(default_factory=list)  # the project's modules
    opened: dict[str, list[str]] = field(default_factory=dict)  # its other files -> the files whose code read them
    written: list[str] = field(default_factory=list)
    plugins: list[str] = field(default_factory=list)  # its files that pytest loaded as plugins
    patched: dict[str, str] = field(default_factory=dict)  # a name in the runner -> the file that replaced it
    lines: dict[str, list[int]] = field(default_factory=dict)  # those that ran in a test, by file
    peak_memory: int = 0

    def having(self, *statuses: Status) -> list[str]:
        return [test for test, outcome in self.outcomes.items() if outcome.status in statuses]

    @property
    def red(self) -> list[str]:
        return [test for test in self.having("failed", "error") if test not in self.flaky]

    @property
    def all_green(self) -> bool:
        return self.finished and not self.red and not self.collection_errors

    def outcome_of(self, test: str) -> Outcome | None:
        """A test that has rows passes only if all of them do."""
        if test in self.outcomes:
            return self.outcomes[test]
        rows = [outcome for row, outcome in self.outcomes.items() if row.startswith(f"{test}[")]
        return min(rows, key=lambda outcome: outcome.status == "passed", default=None)

    def why_missing(self, test: str) -> str:
        """Why a test has no outcome."""
        for place, error in self.collection_errors.items():
            if test.startswith(place):
                return error
        if self.timed_out:
            return f"the tests were stopped after {self.seconds:.0f} s (tests.timeout)"
        return "it was not collected" if self.finished else f"the runner ended early:\n{self.output}"


def split_id(test: str) -> tuple[str, str | None]:
    path, _, name = test.partition("::")
    return path, name or None


def function_of(test: str) -> str:
    """The id without its row."""
    path, name = split_id(test)
    return f"{path}::{(name or '').split('[')[0]}"


def selects(target: str, test: str) -> bool:
    """Whether a folder, file, class, test or row names this test."""
    return test == target or test.startswith((f"{target}::", f"{target}[", f"{target}/"))
