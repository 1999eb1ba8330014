"""Who was sent what, and what it cost. Both derive from the journal."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pipeline.core.run_summary import Spending
from pipeline.record.journal import Event, Journal, append_durably

LEDGER = "egress.jsonl"
_LEDGER_KINDS = ("send", "reply", "failure")
_RECEIPT_KEYS = ("call", "vendor", "model", "usage", "usd", "ending", "error")


def keep_ledger(journal: Journal, folder: Path) -> None:
    """Copy each send, before it happens, and each receipt to egress.jsonl, which holds no code or model text."""

    def copy(event: Event) -> None:
        if line := ledger_line(event):
            append_durably(folder / LEDGER, line)

    journal.listeners.append(copy)


def ledger_line(event: Event) -> bytes | None:
    if event.kind not in _LEDGER_KINDS:
        return None
    facts = {key: value for key, value in event.data.items() if event.kind == "send" or key in _RECEIPT_KEYS}
    return json.dumps({"time": event.time, "event": event.kind, **facts}).encode() + b"\n"


def complete_ledger(journal: Journal, folder: Path) -> None:
    """A crash can come between the journal's last line and its copy."""
    kept = (folder / LEDGER).read_bytes() if (folder / LEDGER).exists() else b""
    earlier = b"".join(filter(None, map(ledger_line, journal.events[:-1])))
    last = ledger_line(journal.events[-1]) if journal.events else None
    if last and kept != earlier + last and (earlier + last).startswith(kept) and kept.startswith(earlier):
        append_durably(folder / LEDGER, last, after=len(earlier))


def totals_by_vendor(journals: Iterable[Journal]) -> dict[str, dict[str, float]]:
    totals: dict[str, dict[str, float]] = defaultdict(lambda: {"sends": 0, "tokens": 0, "usd": 0})
    for event in (event for journal in journals for event in journal.events if event.kind in _LEDGER_KINDS):
        row, usage = totals[event.data["vendor"]], event.data.get("usage", {})
        row["sends"] += event.kind == "send"
        row["tokens"] += usage.get("input", 0) + usage.get("output", 0)
        row["usd"] = round(row["usd"] + (event.data.get("usd") or 0), 6)
    return dict(sorted(totals.items()))


def spending(journal: Journal) -> Spending:
    replies = journal.all("reply")
    return Spending(
        calls=len(replies),
        input_tokens=sum(reply["usage"]["input"] for reply in replies),
        cached_tokens=sum(reply["usage"]["cache_read"] for reply in replies),
        output_tokens=sum(reply["usage"]["output"] for reply in replies),
        usd=round(sum(call["usd"] or 0 for call in replies + journal.all("failure")), 6),
        unpriced_calls=sum(reply["usd"] is None for reply in replies),
    )
