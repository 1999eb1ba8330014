"""Compares what the tests demand before and after a change."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.integrity import strays
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.definitions import WORD, words_of
from pipeline.integrity.dependants import Dependants
from pipeline.integrity.evaluation.evaluator import TooLargeError
from pipeline.integrity.harness.selection import Selection
from pipeline.integrity.languages import is_setup_file, is_test_file
from pipeline.integrity.obligations import Outcome
from pipeline.integrity.program import Module, Program
from pipeline.integrity.suites.base import STATEMENTS_PER_TEST, Fingerprints, Test
from pipeline.integrity.terms import literals_in, names_in
from pipeline.integrity.unreadable import unreadable

if TYPE_CHECKING:
    from pipeline.integrity.comparison.index import Entry

MOST_DEPENDANTS = 1000
_FEW = 4  # unchanged tests that are all evaluated in the search for a duplicate
_MOST_KEPT = 2000  # tests that wait unevaluated, each holding its file in memory


class UnreadableError(Exception):
    """The reason that a file's tests cannot be listed."""


class Demands:
    def __init__(self, files: ChangedFiles) -> None:
        self.files = files
        self.report = Report()
        selection = Selection(files.change.base, files.change.head)
        self.programs = Program(files.change.base, selection), Program(files.change.head, selection)
        self._old: list[Outcome] = []
        self._new: list[Outcome] = []
        self._kept: list[Test] = []
        self._added: list[Test] = []  # evaluated only if something needs covering
        self._edited: list[tuple[Test, Test]] = []
        self._dependants = Dependants(files.change.head, files.test_code)

    def check(self) -> Report:
        # Helpers go first, so that a test file is read knowing all that can reach it.
        pending, room = sorted(self.files.test_code, key=is_test_file), MOST_DEPENDANTS
        while pending:
            for path in pending:
                try:
                    self._read(path)
                except UnreadableError as error:
                    self.report.absorb(unreadable(self.files, path, str(error)))
            found = self._dependants.search()
            reason = f"it uses a changed helper, and only the first {MOST_DEPENDANTS:,} such files are compared"
            self.report.not_checked += [NotChecked(path, reason) for path in found[room:]]
            pending = found[:room]
            room -= len(pending)
        self._add_strays()
        if self._has_lost_meaning():
            self._new += [test.evaluate() for test in self._added]
            self._compare()
        for test in (test for test in self._old + self._new if not test.complete):
            reason = f"{test.name} unrolls to over {count(STATEMENTS_PER_TEST, 'statement')}, or nests too deeply"
            self.report.absorb(Report(not_checked=[NotChecked(test.path, reason)]))
        self.report.not_checked.sort(key=lambda item: item.path)
        return self.report

    def _has_lost_meaning(self) -> bool:
        """If every old test still does and demands all that it did, nothing need be compared."""
        new = {test.id: test for test in self._new}
        return not all(test.id in new and new[test.id].extends(test) for test in self._old)

    def _compare(self) -> None:
        from pipeline.integrity.comparison.gaps import compare

        gaps, doubtful = compare(self._old, self._new, self._possible_duplicates, self.files.source)
        if gaps:
            from pipeline.integrity.comparison.wording import findings_for

            self.report.findings += findings_for(gaps, self.files.source, self.files.is_gone)
        for path, number in Counter(path for path, _ in {(e.test.path, e.obligation.site) for e in doubtful}).items():
            reason = f"{count(number, 'rewritten check')} kept the answer, but may not reach it in the same way"
            self.report.not_checked.append(NotChecked(path, reason))

    def _read(self, path: str) -> None:
        sources = self.files.contents(path)
        across_files = self._dependants.may_reach(path, sources)
        prints = Fingerprints(across_files=across_files), Fingerprints(across_files=across_files)
        modules = [None if text is None else p.open(path, text) for p, text in zip(self.programs, sources, strict=True)]
        if modules[1] and modules[1].file.root.has_error and _newly_broken(modules[0] or self._moved(path), modules[1]):
            raise UnreadableError("it has a syntax error")
        try:
            old, new = ([(p.of(test), test) for test in _tests(m)] for p, m in zip(prints, modules, strict=True))
            self._dependants.note(modules[0], modules[1], prints)
        except (TooLargeError, RecursionError):
            raise UnreadableError("it is too large or too deeply nested to follow") from None
        before, after = {mark for mark, _ in old}, {mark for mark, _ in new}
        self._old += [test.evaluate() for mark, test in old if mark not in after]
        names = {test.name for _, test in old}
        for test in (test for mark, test in new if mark not in before):
            if test.name in names or len(self._added) >= _MOST_KEPT:
                self._new.append(test.evaluate())
            else:
                self._added.append(test)
        if before - after and len(self._kept) < _MOST_KEPT:
            self._kept += [test for mark, test in new if mark in before]
        for side, module in zip((self._old, self._new), modules, strict=True):
            side += [strays.on_loading(module)] if module and module.state.outcome.obligations else []
        if modules[1] and not new and is_setup_file(path):
            self._old.append(strays.loading_effects(path, modules[0]))
            self._new.append(strays.loading_effects(path, modules[1]))
        if modules[0] and modules[1] and sources[0] != sources[1]:
            tests = {test.function.start for _, test in old}
            self._edited += [
                p for p in strays.edited_functions(modules[0], modules[1]) if p[0].function.start not in tests
            ]

    def _moved(self, path: str) -> Module | None:
        """The file of the same name that this new one may have been."""
        name = f"/{path.rpartition('/')[2]}"
        gone = next((old for old in self.files.test_code if f"/{old}".endswith(name) and self.files.is_gone(old)), None)
        return None if gone is None else self.programs[0].open(gone, self.files.contents(gone)[0] or b"")

    def _add_strays(self) -> None:
        before, after = ({start for test in side for start in test.entered} for side in (self._old, self._new))
        for old, new in self._edited:
            if old.function.start not in before and new.function.start not in after:
                self._old.append(strays.only_checks(old))
                self._new.append(strays.only_checks(new))

    def _possible_duplicates(self, lost: "list[Entry]") -> list[Outcome]:
        """The unchanged tests that spell out what a lost check spelt out. Evaluating all of them would be slow."""
        if len(self._kept) <= _FEW:
            return [test.evaluate() for test in self._kept]
        wanted = {_spelt_words(entry) for entry in lost[:_MOST_KEPT]}
        spelt = ((test, words_of(test.function.definition.source)) for test in self._kept)
        return [test.evaluate() for test, words in spelt if any(needed <= words for needed in wanted)]


def _spelt_words(entry: "Entry") -> frozenset[str]:
    _, subject, expected = entry.obligation.claim
    values = " ".join(literals_in(subject) | literals_in(expected))
    written = set(WORD.findall(f"{entry.test.site.text} {entry.obligation.site.text}"))
    return frozenset(written & (set(WORD.findall(values)) | names_in(subject)))


def _tests(module: Module | None) -> list[Test]:
    if module is None:
        return []
    module.load()
    return list(module.suite.collect(module))


def _newly_broken(before: Module | None, after: Module) -> bool:
    """A grammar may lag its language. What it could not read before the change either is read around."""
    return not set(_errors(before) if before else ()).issuperset(_errors(after))


def _errors(module: Module) -> Iterator[bytes]:
    pending = [module.file.root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            yield re.sub(rb"\s+", b"", node.text or node.type.encode())
        elif node.has_error:
            pending += node.children
