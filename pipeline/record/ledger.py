"""Who was sent what, and what it cost. Both derive from the journal."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakKeyDictionary

from pipeline.core.run_summary import Spending
from pipeline.record.journal import Event, Journal, append_durably

LEDGER = "egress.jsonl"
_LEDGER_KINDS = ("send", "reply", "failure")
_RECEIPT_KEYS = ("call", "vendor", "model", "usage", "usd", "ending", "error")
_totals: WeakKeyDictionary[Journal, tuple[int, Counter[str]]] = WeakKeyDictionary()


def keep_ledger(journal: Journal, folder: Path) -> None:
    """Copy each send, before it happens, and each receipt to egress.jsonl, which holds no code or model text."""

    file, copied = folder / LEDGER, len(journal.events)
    whole_length: int | None = None  # known only while a write is unfinished

    def copy(_: Event) -> None:
        """With any that a full disk or Ctrl-C kept out."""
        nonlocal copied, whole_length
        if lines := _ledger_of(journal.events[copied:]):
            if whole_length is None:
                whole_length = file.stat().st_size if file.exists() else 0
            append_durably(file, lines, after=whole_length)
        copied, whole_length = len(journal.events), None

    journal.listeners.append(copy)


def ledger_line(event: Event) -> bytes | None:
    if event.kind not in _LEDGER_KINDS:
        return None
    facts = {key: value for key, value in event.data.items() if event.kind == "send" or key in _RECEIPT_KEYS}
    return json.dumps({"time": event.time, "event": event.kind, **facts}).encode() + b"\n"


def complete_ledger(journal: Journal, folder: Path) -> None:
    """A crash can come between the journal's lines and their copies."""
    kept = (folder / LEDGER).read_bytes() if (folder / LEDGER).exists() else b""
    if (whole := _ledger_of(journal.events)) != kept and whole.startswith(kept):
        append_durably(folder / LEDGER, whole[len(kept) :])


def _ledger_of(events: list[Event]) -> bytes:
    return b"".join(filter(None, map(ledger_line, events)))


def totals_by_vendor(journals: Iterable[Journal]) -> dict[str, dict[str, float]]:
    totals: dict[str, dict[str, float]] = defaultdict(lambda: {"sends": 0, "tokens": 0, "usd": 0})
    for event in (event for journal in journals for event in journal.events if event.kind in _LEDGER_KINDS):
        row, usage = totals[event.data["vendor"]], event.data.get("usage", {})
        row["sends"] += event.kind == "send"
        row["tokens"] += usage.get("input", 0) + usage.get("output", 0)
        row["usd"] = round(row["usd"] + (event.data.get("usd") or 0), 6)
    return dict(sorted(totals.items()))


def spending(journal: Journal) -> Spending:
    """It is asked before every call, so only new events are added up."""
    counted, total = _totals.get(journal, (0, Counter()))
    events, total = journal.events[counted:], total.copy()
    for event in events:
        if event.kind == "reply":
            total.update(event.data["usage"], calls=1, unpriced=int(event.data["usd"] is None))
        if event.kind in ("reply", "failure"):
            total.update(usd=event.data["usd"] or 0)
    _totals[journal] = counted + len(events), total
    return Spending(
        calls=total["calls"],
        input_tokens=total["input"],
        cached_tokens=total["cache_read"],
        output_tokens=total["output"],
        usd=round(total["usd"], 6),
        unpriced_calls=total["unpriced"],
    )
