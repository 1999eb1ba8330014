"""The last pass's verdicts, and which of them an edit leaves standing."""

import posixpath
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pipeline.core.layout import is_test_module, is_test_side
from pipeline.mutation.mutants import Mutant
from pipeline.mutation.syntax import Source
from pipeline.mutation.verdicts import Verdict
from pipeline.workspace.bench import Bench
from pipeline.workspace.cache import Cached
from pipeline.workspace.trees import Tree

_PROSE = re.compile(r".*\.(md|rst)|(docs?|\.github)/.*(?<!\.py)|(README|CHANGE|NEWS|LICEN|AUTHORS)[^/.]*")


def engine_stamp() -> list[int]:
    return [file.stat().st_mtime_ns for file in sorted(Path(__file__).parent.glob("*.py"))]


@dataclass
class Recalled:
    standing: dict[Mutant, Verdict] = field(default_factory=dict)
    # These escaped before, and since then only `edited_tests` have changed.
    escaped: dict[Mutant, Verdict] = field(default_factory=dict)
    edited_tests: set[str] = field(default_factory=set)
    set_aside: dict[str, str] = field(default_factory=dict)
    opened: set[str] = field(default_factory=set)


class Memory:
    def __init__(self, bench: Bench, tree: Tree, sources: list[Source]) -> None:
        self._saved = Cached("verdicts", str(bench.repository.root), bench.fingerprint, engine_stamp())
        self._tree = tree
        self._sources = {source.path: source for source in sources}

    def recall(self, mutants: list[Mutant]) -> Recalled:
        if not (last := self._saved.load()):
            return Recalled()
        functions: set[str] = set()
        recalled = Recalled(set_aside=last["set_aside"], opened=set(last["opened"]))
        for path in (p for p in {*last["files"], *self._tree.entries} if last["files"].get(p) != self._tree.blob(p)):
            before, now = last["digests"].get(path), path in self._sources and self._sources[path].digests
            if before and now and before[""] == now[""]:
                functions |= {f"{path}::*", *(f"{path}::{name}" for name in now if now[name] != before.get(name))}
            elif is_test_module(path) and not self._tree.importers_of(posixpath.basename(path).split(".")[0]):
                recalled.edited_tests.add(path)
            elif not _PROSE.fullmatch(path) or is_test_side(path) or not recalled.opened.isdisjoint((path, "*")):
                return Recalled()
        edited = functions | recalled.edited_tests
        for mutant in (mutant for mutant in mutants if mutant.key in last["verdicts"]):
            verdict = Verdict(**last["verdicts"][mutant.key])
            if not edited or (verdict.rests_on is not None and edited.isdisjoint(verdict.rests_on)):
                recalled.standing[mutant] = verdict
            elif not functions and verdict.outcome in ("survived", "not-covered"):
                recalled.escaped[mutant] = verdict
        return recalled

    def keep(self, verdicts: dict[Mutant, Verdict], set_aside: dict[str, str], opened: set[str]) -> None:
        self._saved.save(
            {
                "files": {path: entry.blob for path, entry in self._tree.entries.items()},
                "digests": {path: source.digests for path, source in self._sources.items()},
                "verdicts": {mutant.key: asdict(verdict) for mutant, verdict in verdicts.items()},
                "set_aside": set_aside,
                "opened": sorted(opened),
            }
        )
