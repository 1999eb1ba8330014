"""What is known about the tests: which reach which mutant, how long they take, and which cannot be trusted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pipeline.mutation.mutants import Mutant
from pipeline.mutation.syntax import Source
from pipeline.mutation.worker import SPARE_PROBES, Collection, Groups, Trial
from pipeline.workspace.outcomes import split_id


class Coverage:
    def __init__(self, collection: Collection, sources: list[Source]) -> None:
        self.collection = collection
        self.position = {test: number for number, test in enumerate(collection.tests)}
        self.files: dict[str, list[str]] = {}  # with their tests
        for test in collection.tests:
            self.files.setdefault(split_id(test)[0], []).append(test)
        self.seconds: dict[str, float] = {}
        self.passed: set[str] = set()
        self.failed: set[str] = set()
        self.uses_random: set[str] = set()
        self.opened: set[str] = set()
        self.exposed: Groups = {}  # each group that could be followed, with all the files that are exposed to it
        self.peak_memory = 0
        self._reaching: dict[int, set[str]] = defaultdict(set)
        self._shadow_probes: dict[Mutant, int] = {}
        self._shadowed: dict[int, set[str]] = defaultdict(set)  # the tests that ran under each shadow
        self._line_probes: dict[tuple[str, int], int] = {}
        self._read_probes: dict[str, int] = {}
        self._use_probes: dict[tuple[str, str], int] = {}
        self._function_probes: dict[int, str] = {}
        starts = {
            (s.path, node.start_point.row + 1): f"{s.path}::{name}" for s in sources for name, node in s.functions
        }
        for probe, (path, kind, where) in enumerate(collection.probes):
            if kind == "line":
                for line in where:
                    self._line_probes.setdefault((path, line), probe)
            elif kind == "use":
                self._use_probes[path, where] = probe
            elif kind == "read":
                self._read_probes[path] = probe
                self._function_probes[probe] = f"{path}::*"
            else:
                self._function_probes[probe] = starts.get((path, where), f"{path}::*")

    def add(self, trial: Trial) -> None:
        """Take in a trial without a mutant."""
        for ran in trial.ran:
            self.seconds[ran.test] = ran.seconds
            {"passed": self.passed, "failed": self.failed}.get(ran.status, set()).add(ran.test)
            self.uses_random.update([ran.test] if ran.used_random else [])
            for probe in ran.probes:
                self._reaching[probe].add(ran.test)
        tests = [ran.test for ran in trial.ran]
        for probe in list(self._shadowed.keys() - trial.shadowed):
            self._shadowed[probe].difference_update(tests)
        for probe in trial.shadowed:
            self._shadowed[probe].update(tests)
        self.opened.update(trial.opened)
        self.peak_memory = max(self.peak_memory, trial.peak_memory)

    def shadows(self, mutants: Sequence[Mutant]) -> dict[Mutant, int]:
        """Probes for as many of these as can have one. What runs during import is past shadowing."""
        for mutant in mutants:
            if len(self._shadow_probes) < SPARE_PROBES and not self.importers(mutant):
                self._shadow_probes.setdefault(mutant, len(self.collection.probes) + len(self._shadow_probes))
        return {mutant: self._shadow_probes[mutant] for mutant in mutants if mutant in self._shadow_probes}

    def probes_of(self, mutant: Mutant) -> set[int]:
        """Its own line's, and the one for anything else that reads its file."""
        own = self._line_probes.get((mutant.path, mutant.line))
        return {self._read_probes[mutant.path], *([] if own is None else [own])}

    def reaching(self, mutant: Mutant) -> list[str]:
        """Without those in which its shadow showed that it would make no difference."""
        tests = {test for probe in self.probes_of(mutant) for test in self._reaching[probe].copy()}
        # A difference in a test that did not start the statement means that tests hand work on to each other.
        if (shadow := self._shadow_probes.get(mutant)) is not None and self._reaching[shadow] <= tests:
            spared = tests.intersection(self._shadowed.get(shadow, ()))
            tests -= spared - self._reaching[shadow] - self._reaching[self._read_probes[mutant.path]]
        return self.in_order(tests)

    def running(self, mutant: Mutant) -> list[str]:
        """Those that were seen to run its line, as against only reading its file."""
        return self.in_order(self._reaching[self._line_probes.get((mutant.path, mutant.line), -1)].copy())

    def importers(self, mutant: Mutant) -> set[str]:
        """The files whose import runs the mutant's line. Anything but a test file may affect every test."""
        if mutant.function is None or len(self.probes_of(mutant)) == 1:
            return {""}
        return {file for probe in self.probes_of(mutant) for file in self.collection.at_import.get(str(probe), ())}

    def near(self, mutant: Mutant) -> set[str]:
        """For code that runs during import: those that run it again, run its function, or were collected with it."""
        functions = {f"{mutant.path}::{name}" for name, _ in mutant.source.functions_on({mutant.line})}
        probes = self.probes_of(mutant) | {p for p, name in self._function_probes.items() if name in functions}
        return self._tests_in(self.importers(mutant)).union(*(self._reaching[probe].copy() for probe in probes))

    def group_of(self, mutant: Mutant) -> str | None:
        """For code that runs during import: the probe for uses of the files that may hold what it did.

        None if that cannot be followed, because its file was read, or its line ran outside any import.
        """
        line = self._line_probes.get((mutant.path, mutant.line))
        if line is None or str(self._read_probes[mutant.path]) in self.collection.at_import:
            return None
        if mutant.function and "" in self.importers(mutant):
            return None
        return str(self._use_probes[mutant.path, "callers" if mutant.function else "module"])

    def groups(self, mutants: list[Mutant]) -> Groups:
        """A module's own statements change that module. A function's change the test files that called it."""
        groups: dict[str, set[str]] = defaultdict(set)
        for mutant in mutants:
            if group := self.group_of(mutant):
                line = str(self._line_probes[mutant.path, mutant.line])
                groups[group].update(self.collection.at_collection.get(line, ()) if mutant.function else [mutant.path])
        return {group: sorted(files) for group, files in groups.items()}

    def exposure(self, mutant: Mutant) -> Groups:
        """Its own part of `exposed`, if it has one."""
        group = self.group_of(mutant) if self.importers(mutant) else None
        return {group: self.exposed[group]} if group is not None and group in self.exposed else {}

    def meeting(self, mutant: Mutant) -> set[str]:
        """Those that reach it, use a file that is exposed to it, or are in such a file."""
        tests = set(self.reaching(mutant))
        for group, files in self.exposure(mutant).items():
            tests |= self._reaching[int(group)] | self._tests_in(set(files))
        return tests

    def with_fixture_sharers(self, tests: set[str]) -> set[str]:
        return tests.union(*(users for users in self.collection.fixtures if not tests.isdisjoint(users)))

    def gaps_after(self, tests: list[str]) -> list[str]:
        """Those that the whole suite follows with a test that is left out here."""
        places = {self.position[test] for test in tests}
        return [test for test in tests if self.position[test] + 1 not in places]

    def functions_run(self, *trials: Trial) -> set[str]:
        """Those of the mutated files, at import or in these trials."""
        probes = {
            *map(int, self.collection.at_import),
            *(p for trial in trials for ran in trial.ran for p in ran.probes),
        }
        return {self._function_probes[probe] for probe in probes if probe in self._function_probes}

    def in_order(self, tests: Iterable[str]) -> list[str]:
        return sorted(tests, key=self.position.__getitem__)

    def _tests_in(self, files: set[str]) -> set[str]:
        return {test for file in files for test in self.files.get(file, ())}
