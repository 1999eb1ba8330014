"""From lines to verdicts."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import groupby

from pipeline.core.findings import NotChecked
from pipeline.mutation.crew import Crew
from pipeline.mutation.judge import Judge
from pipeline.mutation.memory import Memory, Recalled
from pipeline.mutation.mutants import Mutant
from pipeline.mutation.syntax import Source
from pipeline.mutation.verdicts import Verdict
from pipeline.mutation.worker import Launch
from pipeline.workspace.bench import Bench
from pipeline.workspace.outcomes import split_id
from pipeline.workspace.trees import Tree


@dataclass(frozen=True)
class Assignment:
    lines: dict[Source, set[int]]
    changed_tests: list[str]
    shard: tuple[int, int] = (1, 1)
    progress: Callable[[int, int], None] = lambda done, total: None


@dataclass
class Judged:
    mutants: list[Mutant] = field(default_factory=list)
    verdicts: dict[Mutant, Verdict] = field(default_factory=dict)
    recalled: int = 0
    set_aside: dict[str, str] = field(default_factory=dict)
    idle_tests: list[str] | None = None  # None if that is not known
    not_checked: list[NotChecked] = field(default_factory=list)


def judge_lines(bench: Bench, tree: Tree, assignment: Assignment) -> Judged:
    lines = assignment.lines
    names = sorted({name for source, wanted in lines.items() for name in source.names_leading_to(wanted)})
    launch = Launch(bench, tree, {source.path: sorted(lines[source]) for source in lines}, names)
    with Crew(launch) as crew:  # the tests are collected while the mutants are made
        judged = _planted(assignment)
        if not judged.mutants:
            return judged
        memory = Memory(bench, tree, list(lines))
        recalled = memory.recall(judged.mutants)
        related = _related_files(tree, [source.path for source in lines], assignment.changed_tests)
        judge = Judge(launch, crew, judged.mutants, assignment.changed_tests, related, assignment.progress, recalled)
        judge.run()
    judged.verdicts = {m: _with_earlier_tests(m, verdict, recalled) for m, verdict in judge.verdicts.items()}
    still_aside = {t: why for t, why in recalled.set_aside.items() if split_id(t)[0] not in recalled.edited_tests}
    judged.set_aside = (still_aside if recalled.standing or recalled.escaped else {}) | judge.set_aside
    judged.recalled, judged.idle_tests = len(recalled.standing), judge.idle_tests
    memory.keep(judged.verdicts, judged.set_aside, judge.opened | recalled.opened)
    return judged


def _planted(assignment: Assignment) -> Judged:
    from pipeline.mutation.planting import mutants_on  # late: libcst takes as long to load as pytest

    judged, everything = Judged(), []
    for source, wanted in assignment.lines.items():
        try:
            everything += mutants_on(source, wanted)
        except SyntaxError as error:
            judged.not_checked.append(NotChecked(source.path, f"not mutated: {error}"))
    # A line's mutants stay together, since one test tends to kill them all.
    by_line = [list(group) for _, group in groupby(everything, key=lambda mutant: (mutant.path, mutant.line))]
    index, count = assignment.shard
    judged.mutants = [mutant for group in by_line[index - 1 :: count] for mutant in group]
    return judged


def _related_files(tree: Tree, sources: list[str], changed_tests: list[str]) -> set[str]:
    stems = {stem for path in sources if (stem := posixpath.basename(path)[:-3].strip("_"))}
    named = {path for path in tree.entries if any(stem in posixpath.basename(path) for stem in stems)}
    return named | {split_id(test)[0] for test in changed_tests}


def _with_earlier_tests(mutant: Mutant, verdict: Verdict, recalled: Recalled) -> Verdict:
    """Where only the edited test files were run, the others still reach what they reached."""
    if verdict.outcome not in ("survived", "not-covered") or mutant not in recalled.escaped:
        return verdict
    earlier = [test for test in recalled.escaped[mutant].tests if split_id(test)[0] not in recalled.edited_tests]
    tests = list(dict.fromkeys(earlier + verdict.tests))
    return replace(verdict, tests=tests, outcome="survived" if tests else verdict.outcome)
