"""Asks a model for tests that kill survivors. Only a test that passes on the code and fails on a mutant is kept."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pydantic import Field

from pipeline.checks.concerns import SourceFile
from pipeline.checks.mutating.findings import ranked
from pipeline.checks.reproduction import new_test_path_fault
from pipeline.core.findings import MutantResult
from pipeline.core.parallel import side_by_side
from pipeline.core.text import one_line
from pipeline.models.ask import Question
from pipeline.models.conversation import Shape
from pipeline.mutation.oracle import SPARE_MEMORY
from pipeline.mutation.syntax import Source, whole
from pipeline.workspace.bench import Bench
from pipeline.workspace.outcomes import SuiteRun, function_of
from pipeline.workspace.trees import Tree

_CHANCES = 2
_AT_ONCE = 25


class Equivalence(Shape):
    mutant: str
    reason: str = Field(description="Why it changes nothing that a caller may rely on.")


class Strengthening(Shape):
    test_files: list[SourceFile]
    equivalent: list[Equivalence]


@dataclass
class Strengthener:
    bench: Bench
    tree: Tree
    ask: Callable[[Question[Strengthening], Tree, str], Strengthening]  # the last names the occasion
    objection: Callable[[str, bytes], str | None]  # to writing a file
    context: Mapping[str, object]
    kept: dict[str, bytes] = field(default_factory=dict)

    def strengthen(self, mutants: list[MutantResult]) -> list[MutantResult]:
        """The same mutants, with each survivor killed or explained if it could be. `kept` then holds the tests."""
        self._now = {mutant.id: mutant for mutant in mutants}
        survivors = [mutant.id for mutant in ranked(mutants) if mutant.explanation is None]
        for start in range(0, len(survivors), _AT_ONCE):
            lessons: list[str] = []
            for chance in range(_CHANCES):
                if asked := self._alive(survivors[start : start + _AT_ONCE]):
                    lessons = self._ask_about(asked, survivors, lessons, f" mutants {start} chance {chance}")
        return [self._now[mutant.id] for mutant in mutants]

    def _alive(self, names: list[str]) -> dict[str, MutantResult]:
        return {name: mutant for name in names if (mutant := self._now[name]).escaped and mutant.explanation is None}

    def _ask_about(
        self, asked: dict[str, MutantResult], everyone: list[str], lessons: list[str], topic: str
    ) -> list[str]:
        tree = self.tree.edited(self.kept)

        def faults(answer: Strengthening) -> list[str]:
            files = answer.test_files
            found = [new_test_path_fault(f.path, tree) or self.objection(f.path, f.content.encode()) for f in files]
            found += [
                f"{ruling.mutant} is not one of the mutants"
                for ruling in answer.equivalent
                if ruling.mutant not in asked
            ]
            found += [f"{ruling.mutant} needs a reason" for ruling in answer.equivalent if not ruling.reason.strip()]
            return list(filter(None, found))

        variables = {**self.context, "mutants": asked, "lessons": lessons}
        answer = self.ask(Question("strengthen", variables, Strengthening, faults), tree, topic)
        lessons = [lesson for file in answer.test_files for lesson in self._try(file, self._alive(everyone))]
        for ruling in answer.equivalent:
            if self._alive([ruling.mutant]):
                reason = f"equivalent, says the model: {one_line(ruling.reason, 600)}"
                self._now[ruling.mutant] = self._now[ruling.mutant]._replace(explanation=reason)
        return lessons

    def _try(self, file: SourceFile, alive: dict[str, MutantResult]) -> list[str]:
        """Keep what earns its place in a file, and say why the rest was dropped."""
        path, content = file.path, file.content.encode()
        on_code = self._run(path, content)
        lessons = [
            f"{t} fails on the code as it is, and was dropped:\n{on_code.outcomes[t].detail}" for t in on_code.red
        ]
        if not on_code.having("passed"):
            return lessons or [f"{path} ran no test: {on_code.why_missing(path)}"]
        if on_code.red:
            content = _without(path, content, set(map(function_of, on_code.red)))
        kills = self._kills(path, content, on_code, alive)
        useful = {function_of(test) for tests in kills.values() for test in tests}
        if idle := set(map(function_of, on_code.having("passed", "skipped"))) - useful:
            lessons.append(f"These pass on every mutant too, and were dropped: {', '.join(sorted(idle))}")
            content = _without(path, content, idle)
            kills = self._kills(path, content, on_code, {name: alive[name] for name in kills})
        if kills and self._run(path, content).all_green:
            self.kept[path] = content
            self._now |= {
                name: alive[name]._replace(outcome="killed", killed_by=tests[0]) for name, tests in kills.items()
            }
        return lessons

    def _kills(
        self, path: str, content: bytes, on_code: SuiteRun, alive: dict[str, MutantResult]
    ) -> dict[str, list[str]]:
        limits = {"timeout": 3 * on_code.seconds + 5, "most_memory": on_code.peak_memory + SPARE_MEMORY}

        def killers(mutant: MutantResult) -> list[str]:
            run = self.bench.run_tests(self.tree.patched(mutant.patch), {**self.kept, path: content}, [path], **limits)
            unfinished = [test for test in on_code.having("passed") if test not in run.outcomes and not run.all_green]
            return run.red or unfinished[:1]

        found = side_by_side(killers, list(alive.values()), self.bench.workers)
        return {name: tests for name, tests in zip(alive, found, strict=True) if tests}

    def _run(self, path: str, content: bytes) -> SuiteRun:
        return self.bench.run_tests(self.tree, {**self.kept, path: content}, [path])


def _without(path: str, content: bytes, tests: set[str]) -> bytes:
    source = Source(path, content)
    for name, function in reversed(source.functions):
        if f"{path}::{name}" in tests:
            node = whole(function)
            before, after = content[: node.start_byte].rstrip(b" \t"), content[node.end_byte :].lstrip(b"\n")
            is_last_member = "::" in name and before.rstrip().endswith(b":") and not after.startswith((b" ", b"\t"))
            content = before + (b" " * node.start_point.column + b"pass\n\n\n") * is_last_member + after
    return content.rstrip() + b"\n"
