"""A mutation pass's result, in a form that can be cached, passed between CI jobs and merged."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline.checks.mutating.findings import survivor_findings
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import MutantResult, NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count, listing


@dataclass
class MutationResult:
    change: str  # a digest, the same in every shard of one pass
    shard: tuple[int, int] = (1, 1)
    mutants: list[MutantResult] = field(default_factory=list)
    not_checked: list[NotChecked] = field(default_factory=list)
    idle_tests: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "MutationResult":
        """From `to_json`, or from a report's JSON view."""
        mutants = [MutantResult(**{**row, "tests": tuple(row["tests"])}) for row in saved["mutants"]]
        not_checked = [NotChecked(**row) for row in saved["not_checked"]]
        index, total = saved["shard"]
        return cls(saved["change"], (index, total), mutants, not_checked, saved["idle_tests"], [], saved["error"])

    def to_json(self) -> dict[str, Any]:
        rows: dict[str, Sequence[MutantResult | NotChecked]] = {
            "mutants": self.mutants,
            "not_checked": self.not_checked,
        }
        return vars(self) | {name: [row._asdict() for row in rows[name]] for name in rows}

    def report(self) -> Report:
        report = Report(
            survivor_findings(self.mutants), [*self.not_checked], self.mutants, [*self.notes], error=self.error
        )
        report.data = {"change": self.change, "shard": self.shard, "idle_tests": self.idle_tests}
        if self.shard[1] > 1:
            report.not_checked.append(_other_shards(self.shard))
        elif self.idle_tests:
            report.notes.append(f"new or changed tests that killed nothing: {listing(self.idle_tests, 8)}")
        if not self.mutants and not self.error:
            report.notes.append("there is nothing to mutate")
        return report


def merge_shards(files: Sequence[Path]) -> MutationResult:
    results, faults = [], []
    for file in files:
        try:
            results.append(MutationResult.from_json(json.loads(file.read_bytes())))
        except (OSError, ValueError, KeyError, TypeError):
            faults.append(f"{file} is not the JSON of a finished `planlock mutate --shard`")
    if not results:
        raise PlanlockError(faults[0] if faults else "name the shards' JSON files")
    return merged(results, faults)


def merged(results: Sequence[MutationResult], unreadable: Sequence[str] = ()) -> MutationResult:
    """A shard that is missing, or that ended in an error, makes the whole incomplete."""
    if len({(result.change, result.shard[1]) for result in results}) > 1:
        raise PlanlockError("one of these is a shard of another change, or of another number of shards")
    shards = {result.shard[0]: result for result in results}
    faults = [*unreadable, *(f"shard {number}: {shard.error}" for number, shard in shards.items() if shard.error)]
    first = next(iter(shards.values()))
    missing = [f"shard {n}/{first.shard[1]}" for n in range(1, first.shard[1] + 1) if n not in shards]
    faults += [f"{count(len(missing), 'shard')} missing: {listing(missing)}"] if missing else []
    own = (item for shard in shards.values() for item in shard.not_checked if item != _other_shards(shard.shard))
    idle = [shard.idle_tests for shard in shards.values() if shard.mutants]
    return MutationResult(
        first.change,
        mutants=sorted((m for shard in shards.values() for m in shard.mutants), key=lambda m: (m.path, m.line)),
        not_checked=[*dict.fromkeys(own), *(NotChecked(name, "its result is missing") for name in missing)],
        idle_tests=None if faults or not idle else [t for t in idle[0] or () if all(t in (i or ()) for i in idle)],
        error="; ".join(faults) or None,
    )


def _other_shards(shard: tuple[int, int]) -> NotChecked:
    return NotChecked("the other shards", f"this is only shard {shard[0]}/{shard[1]}; join them with --merge")
