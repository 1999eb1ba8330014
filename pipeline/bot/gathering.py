"""Joins the execute jobs' results into one."""

from collections import Counter

from pipeline.bot.results import Shard, Tested
from pipeline.checks.mutating.findings import survivor_findings
from pipeline.checks.mutating.result import merged
from pipeline.core.digests import digest
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.text import listing
from pipeline.workspace.change import Change


def gathered(shards: list[Shard], change: Change, *, must_mutate: bool) -> Tested | None:
    """None without the first shard, which holds the tests' results."""
    if not shards or shards[0].number != 1:
        return None
    tested, total = shards[0].tested.model_copy(deep=True), shards[0].total
    shards = [shard for shard in shards if shard.total == total]
    unchecked = [item for shard in shards for item in shard.tested.not_checked.get("mutation", ())]
    if results := [shard.mutation for shard in shards if shard.mutation]:
        whole = merged(results)
        tested.survivors = _named_by_line(survivor_findings(whole.mutants, blocking=False), change)
        tested.mutants, tested.escaped = len(whole.mutants), sum(mutant.escaped for mutant in whole.mutants)
        tested.idle_tests, tested.is_mutated = whole.idle_tests or [], not whole.error
        unchecked += whole.not_checked or [NotChecked("mutation", whole.error or "")] * bool(whole.error)
    tested.not_checked["mutation"] = list(dict.fromkeys(unchecked))
    if missing := [f"{n}/{total}" for n in range(1, total + 1) if all(shard.number != n for shard in shards)]:
        tested.errors["mutation"] = f"the execute job for shard {listing(missing)} gave no result; rerun it"
    elif must_mutate and not tested.is_mutated:
        tested.errors["mutation"] = (
            f"mutation must pass here, and did not finish: {unchecked[0].reason if unchecked else ''}"
        )
    return tested


def _named_by_line(findings: list[Finding], change: Change) -> list[Finding]:
    """So that killing one of a line's mutants does not make the rest a new finding."""
    lines = {path: change.head.text(path).split("\n") for path in {finding.path or "" for finding in findings}}
    names, seen = {}, Counter[tuple[str, str]]()
    for path, number in sorted({(finding.path or "", finding.line or 1) for finding in findings}):
        seen[place := (path, "".join(lines[path][number - 1 : number]).strip())] += 1
        names[path, number] = digest([place, seen[place]])[:10]
    return [finding._replace(key=names[finding.path or "", finding.line or 1]) for finding in findings]
