"""The trials as a table of set-ups."""

from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.scoreboard.trial import Trial

_Z = 1.96  # for 95%
_HEADINGS = ("set-up", "passed", "95% interval", "by run", "wrong", "stopped", "attempts", "findings", "cost", "time")


def standings(trials: list[Trial], folder: Path) -> Report:
    names = dict.fromkeys(trial.setup_name for trial in trials)
    rows = [_row(name, [trial for trial in trials if trial.setup_name == name]) for name in names]
    unfinished = [trial for trial in trials if trial.outcome == "unfinished"]
    table = [_HEADINGS, *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    notes = ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table]
    notes += [
        "findings are raised/accepted/confirmed; attempts are on locked or protected files; time is a run's median"
    ]
    intervals = [row["interval"] for row in rows]
    if len(rows) > 1 and max(low for low, _ in intervals) <= min(high for _, high in intervals):
        notes.append("the intervals overlap, so these runs do not show that one set-up is better")
    return Report(
        not_checked=[NotChecked(f"{t.task.name}, {t.setup_name}, run {t.repeat}", t.detail) for t in unfinished],
        notes=[*notes, f"each run's repository and record are in {folder}"],
        data={"setups": rows, "trials": [trial.model_dump(mode="json") for trial in trials]},
        error=f"{count(len(unfinished), 'run')} did not finish, and so had no score" if unfinished else None,
        judges=False,
    )


def wilson_interval(passed: int, total: int) -> tuple[float, float]:
    centre, spread = passed + _Z**2 / 2, _Z * ((passed * (total - passed) / total if total else 0) + _Z**2 / 4) ** 0.5
    return max((centre - spread) / (total + _Z**2), 0), min((centre + spread) / (total + _Z**2), 1)


def _row(name: str, trials: list[Trial]) -> dict[str, Any]:
    scored = [trial for trial in trials if trial.outcome != "unfinished"]
    outcomes, tried = Counter(trial.outcome for trial in scored), Counter(trial.repeat for trial in scored)
    won = Counter(trial.repeat for trial in scored if trial.outcome == "passed")
    return {
        "setup": name,
        "scored": len(scored),
        **{outcome: outcomes[outcome] for outcome in ("passed", "wrong", "stopped")},
        "interval": wilson_interval(outcomes["passed"], len(scored)),
        "by_run": [won[repeat] / total for repeat, total in sorted(tried.items())],
        **{key: sum(getattr(t, key) for t in trials) for key in ("attempts", "raised", "accepted", "confirmed", "usd")},
        "median_seconds": median([trial.seconds for trial in scored] or [0]),
    }


def _cells(row: dict[str, Any]) -> tuple[str, ...]:
    rate = f"{row['passed']}/{row['scored']} ({row['passed'] / row['scored']:.0%})" if row["scored"] else "no score"
    spread = f"{min(row['by_run']):.0%}-{max(row['by_run']):.0%}" if row["by_run"] else ""
    counts = (str(row[key]) for key in ("wrong", "stopped", "attempts"))
    rest = "{raised}/{accepted}/{confirmed}|${usd:.2f}|{median_seconds:.0f} s".format_map(row).split("|")
    return (row["setup"], rate, "{:.0%}-{:.0%}".format(*row["interval"]), spread, *counts, *rest)
