"""What a journal and its run's trees say, as the rows of the evidence page."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from pipeline.core.findings import MutantResult
from pipeline.record.events import Receipt, Send
from pipeline.record.journal import Journal
from pipeline.stages.plan_format import checks_of
from pipeline.stages.state import State
from pipeline.workspace.change import Change

_MOST_DIFF_LINES = 2000  # for one file


class CheckRow(NamedTuple):
    id: str
    kind: str  # new, kept or command
    before: str  # why it was red
    after: str


class DiffRow(NamedTuple):
    sign: str
    number: int | None
    text: str
    survivors: list[MutantResult]


@dataclass
class StageRow:
    times: int = 0
    seconds: float = 0
    calls: int = 0
    tokens: int = 0
    usd: float = 0
    unpriced: int = 0


@dataclass
class Recipient:
    sends: int = 0
    files: set[str] = field(default_factory=set)
    stages: dict[str, None] = field(default_factory=dict)


def checks_by_criterion(state: State) -> list[list[CheckRow]]:
    """The last list holds the locked checks that belong to no criterion."""
    kinds: dict[str, str] = dict(state.proved.checks) if state.proved else {}

    def row(check: str) -> CheckRow:
        why = next(
            (line[len(check) + 2 :] for line in state.red_evidence.split("\n") if line.startswith(f"{check}: ")), ""
        )
        return CheckRow(check, kinds.get(check, "other"), why, state.checks.get(check, "not run"))

    groups = [checks_of(criterion, kinds) for criterion in (state.plan.criteria if state.plan else ())]
    rest = [check for check in state.checks if not any(check in group for group in groups)]
    return [list(map(row, group)) for group in (*groups, rest)]


def diff_rows(change: Change, path: str, mutants: list[MutantResult], redact: Callable[[str], str]) -> list[DiffRow]:
    if any(b"\0" in (tree.read(path) or b"")[:8000] for tree in (change.base, change.head)):
        return [DiffRow("@", None, "a binary file", [])]
    rows: list[DiffRow] = []
    in_file = [mutant for mutant in mutants if mutant.path == path]
    number = 0
    for line in redact(change.diff(path)).removesuffix("\n").split("\n"):
        if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
            rows.append(DiffRow("@", None, line, []))
        elif rows and line[:1] == "-":
            rows.append(DiffRow("-", None, line[1:].rstrip("\r"), []))
        elif rows and line[:1] != "\\":
            here = [mutant for mutant in in_file if mutant.line == number]
            rows.append(DiffRow(line[:1], number, line[1:].rstrip("\r"), here))
            number += 1
    rest = rows[_MOST_DIFF_LINES:]
    cut = [DiffRow("@", None, f"{len(rest):,} more lines, of which only those with survivors follow", [])] * bool(rest)
    return rows[:_MOST_DIFF_LINES] + cut + [row for row in rest if row.survivors]


def by_stage(journal: Journal) -> tuple[dict[str, StageRow], dict[tuple[str, str, str], Recipient]]:
    """Time and cost; and for each model, route and rule, what was sent. Time between sittings is nobody's."""
    stages: dict[str, StageRow] = defaultdict(StageRow)
    recipients: dict[tuple[str, str, str], Recipient] = defaultdict(Recipient)
    stage = ""
    for event, following in pairwise([*journal.events, None]):
        assert event
        if event.kind in ("stage", "end", "sitting"):
            stage = event.data.get("name", "")
        if not stage:
            continue
        row = stages[stage]
        row.times += event.kind == "stage"
        if following and following.kind not in ("sitting", "ruling"):
            row.seconds += (datetime.fromisoformat(following.time) - datetime.fromisoformat(event.time)).total_seconds()
        if event.kind in ("reply", "failure"):
            receipt = Receipt.model_validate(event.data)
            row.calls += 1
            row.usd += receipt.usd or 0
            row.unpriced += receipt.usd is None
            row.tokens += receipt.usage.get("input", 0) + receipt.usage.get("output", 0)
        elif event.kind == "send":
            send = Send.model_validate(event.data)
            recipient = recipients[f"{send.vendor}/{send.model}", send.endpoint or send.program or "", send.rule]
            recipient.sends += 1
            recipient.files.update(send.files)
            recipient.stages[stage] = None
    return stages, recipients
