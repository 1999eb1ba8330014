"""Compares what the tests demand before and after a change."""

import re
from collections.abc import Iterator

from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.comparison.cover import Comparison
from pipeline.integrity.comparison.likeness import Likeness
from pipeline.integrity.comparison.wording import findings_for
from pipeline.integrity.dependants import dependants
from pipeline.integrity.evaluation.evaluator import TooLargeError
from pipeline.integrity.harness.selection import Selection
from pipeline.integrity.obligations import Outcome
from pipeline.integrity.program import Module, Program
from pipeline.integrity.suites.base import STATEMENTS_PER_TEST, Fingerprints, Test
from pipeline.integrity.unreadable import unreadable

_MOST_KEPT = 2000  # unchanged tests that are searched for a duplicate of a lost check


class UnreadableError(Exception):
    """The reason that a file's tests cannot be listed."""


class CheckedTests:
    def __init__(self, files: ChangedFiles) -> None:
        self.files = files
        self.report = Report()
        selection = Selection(files.change.base, files.change.head)
        self.programs = Program(files.change.base, selection), Program(files.change.head, selection)
        self._old: list[Outcome] = []
        self._new: list[Outcome] = []
        self._kept: list[Test] = []
        self.tests = 0

    def check(self) -> Report:
        paths = self.files.test_code
        others = dependants(self.files, self.programs, self.report)
        for path in [*paths, *others]:
            try:
                self._read(path, across_files=len(paths) + len(others) > 1)
            except UnreadableError as error:
                self.report.absorb(unreadable(self.files, path, str(error)))
        for test in (test for test in self._old + self._new if not test.complete):
            reason = f"{test.name} unrolls to over {count(STATEMENTS_PER_TEST, 'statement')}, or nests too deeply"
            self.report.absorb(Report(not_checked=[NotChecked(test.path, reason)]))
        gaps = Comparison(self._old, self._new, self._evaluate_unchanged, Likeness(self.files.source)).gaps()
        self.report.findings += findings_for(gaps, self.files.source, self.files.is_gone)
        return self.report

    def _read(self, path: str, *, across_files: bool) -> None:
        sides = []
        for program, source in zip(self.programs, self.files.contents(path), strict=True):
            prints = Fingerprints(across_files=across_files)
            sides.append([(prints.of(test), test) for test in self._tests(program, path, source)])
        before, after = ({mark for mark, _ in side} for side in sides)
        self.tests += len(sides[0])
        self._old += [test.evaluate() for mark, test in sides[0] if mark not in after]
        self._new += [test.evaluate() for mark, test in sides[1] if mark not in before]
        if before - after and len(self._kept) < _MOST_KEPT:
            self._kept += [test for mark, test in sides[1] if mark in before]

    def _tests(self, program: Program, path: str, source: bytes | None) -> list[Test]:
        if source is None:
            return []
        module = program.open(path, source)
        if module.root.has_error and program is self.programs[1] and self._newly_broken(module):
            raise UnreadableError("it has a syntax error")
        try:
            module.load()
            return list(module.suite.collect(module))
        except (TooLargeError, RecursionError):
            raise UnreadableError("it is too large or too deeply nested to follow") from None

    def _newly_broken(self, module: Module) -> bool:
        """A grammar may lag its language. What it could not read before the change either is read around."""
        before = self.files.contents(module.path)[0]
        known = set(_errors(self.programs[0].open(module.path, before))) if before is not None else set()
        return not known.issuperset(_errors(module))

    def _evaluate_unchanged(self) -> list[Outcome]:
        return [test.evaluate() for test in self._kept]


def _errors(module: Module) -> Iterator[bytes]:
    pending = [module.root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            yield re.sub(rb"\s+", b"", node.text or node.type.encode())
        elif node.has_error:
            pending += node.children
