"""The policy, for its owners: is it sound, what does it decide, what did an edit change, and what would be sent."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from datetime import date

from pipeline.core.findings import Finding
from pipeline.core.patterns import matcher
from pipeline.core.report import Report
from pipeline.core.text import count, did_you_mean, listing
from pipeline.models.snapshot import Snapshot
from pipeline.policy.advice import warnings
from pipeline.policy.decision import decide
from pipeline.policy.differences import NOTHING_ALLOWED, differences
from pipeline.policy.reading import examine
from pipeline.policy.schema import PolicyFile
from pipeline.policy.stack import Layer, Policy
from pipeline.workspace.change import Change
from pipeline.workspace.withholding import Withholding

_MOST_ROWS = 40


def check(layers: Sequence[Layer], inventory: Sequence[str]) -> Report:
    report = Report()
    for layer in layers:
        reading = examine(layer.content)
        advice = warnings(reading.file, date.today(), inventory) if reading.file else ()
        problems = reading.problems or sorted(reading.document.problem(*warning) for warning in advice)
        written = layer.content.decode("utf-8-sig", errors="replace").splitlines()
        for line, column, message in problems:
            # The line that should hold a variable's name may hold the key itself.
            quoted = [text for text in written[line - 1 : line] if "never the key" not in message]
            evidence = f"{quoted[0]}\n{' ' * (column - 1)}^" if quoted else None
            finding = Finding("policy", message, layer.source, line, evidence=evidence, column=column)
            report.findings.append(finding._replace(blocking=reading.file is None))
        if file := reading.file:
            sizes = (
                count(len(file.vendors), "vendor"),
                count(len(file.repositories), "rule"),
                count(len(file.examples), "example"),
            )
            report.notes.append(f"{layer.source} is valid: {', '.join(sizes)}")
    if report.blockers:
        report.refused, report.error = True, "the policy is invalid, so nothing may be sent"
    elif inventory:
        _add_inventory(report, [layer.file for layer in layers], inventory)
    return report


def _add_inventory(report: Report, files: list[PolicyFile], inventory: Sequence[str]) -> None:
    def allowed(name: str) -> list[str]:
        return [v for v in files[0].vendors if all(decide(file, [name], v, date.today()).allowed for file in files)]

    decisions = {name: allowed(name) for name in inventory}
    width = max(map(len, decisions))
    report.notes += [f"{name:<{width}}  {', '.join(vendors) or 'no vendor'}" for name, vendors in decisions.items()]
    totals = Counter(vendor for vendors in decisions.values() for vendor in vendors or ["no vendor"])
    report.notes.append(f"of {len(decisions):,} listed: " + ", ".join(f"{n:,} to {name}" for name, n in totals.items()))
    report.data["repositories"] = decisions


def explain(policy: Policy, vendor: str | None, path: str | None) -> Report:
    plain = posixpath.normpath((path or ".").replace("\\", "/")).lstrip("/")
    spellings = [plain, f"{plain}/"] if path else []  # it may be a folder
    pattern = next((pattern for pattern in policy.withheld if any(map(matcher([pattern]), spellings))), None)
    rows = []
    for name in [vendor] if vendor else policy.vendors:
        ruling = policy.decide(name)
        hint = "" if name in policy.vendors else f"; it is not among the vendors{did_you_mean(name, policy.vendors)}"
        row = {
            "vendor": name,
            "allowed": ruling.allowed,
            "reason": ruling.reason + hint,
            "where": ruling.layer.cite(ruling.place),
        }
        if ruling.allowed and pattern:
            row |= {
                "allowed": False,
                "reason": f"{path} matches never_send {pattern}",
                "where": policy.withheld[pattern],
            }
        rows.append(row)
    width = max((len(str(row["vendor"])) for row in rows), default=0)
    table = [
        f"{r['vendor']:<{width}}  {'allow' if r['allowed'] else 'deny ':5}  {r['where']}: {r['reason']}" for r in rows
    ]
    subject = " and ".join(policy.names) + f", the file {path}" * bool(path)
    report = Report(notes=[subject, *table], data={"repository": policy.names, "decisions": rows}, judges=False)
    if policy.unmerged:
        report.notes.append("your edits to the policy are not on the default branch, so only their denies count")
    if (vendor or path) and not any(row["allowed"] for row in rows):
        report.refused, report.error = True, f"{vendor or 'every vendor'} is denied"
    return report


def compare(old: Layer | None, new: Layer | None, inventory: Sequence[str]) -> Report:
    """Widening blocks. A side that has no policy allows nothing."""
    before, after = (layer.file if layer else NOTHING_ALLOWED for layer in (old, new))
    found = differences(before, after, inventory)
    # With no policy nothing is sent, so its restrictions going with it widen nothing.
    widening = [difference for difference in found if difference.widens and new]
    findings = [Finding("policy-widened", d.sentence, new.path, new.line_of(d.place)) for d in widening if new]
    others = [difference.sentence for difference in found if difference not in widening]
    report = Report(findings, notes=others or ([] if findings else ["Nothing that the policy decides has changed."]))
    report.data["changes"] = [{"widens": d in widening, "sentence": d.sentence} for d in found]
    if new and inventory:
        stale = [(place, text) for place, text in warnings(after, date.today(), inventory) if "no listed" in text]
        report.findings += [
            Finding("policy", text, new.path, new.line_of(place), blocking=False) for place, text in stale
        ]
    return report


def preview(policy: Policy, change: Change) -> Report:
    withholding = Withholding.of_change(policy.never_send, change)
    snapshot = Snapshot(change.base, change.head, withholding)
    origins = withholding.paths_in(change.base) | withholding.paths_in(change.head)

    def why(path: str) -> str:
        origin = origins.get(path, path)
        pattern = next((pattern for pattern in policy.withheld if matcher([pattern])(origin)), None)
        rule = f"never_send {pattern} ({policy.withheld[pattern]})" if pattern else "a link or a submodule"
        return rule if origin == path else f"a copy of {origin}, under {rule}"

    withheld = {path: why(path) for path in {**change.base.entries, **change.head.entries} if snapshot.withholds(path)}
    visible, changed = list(snapshot.head.entries), list(snapshot.change.files)
    rulings = {name: policy.decide(name) for name in policy.vendors}
    notes = [
        f"{name} could read {count(len(visible), 'file')}, and the diff of {len(changed):,} ({ruling.why})"
        if ruling.allowed
        else f"{name} sees nothing ({ruling.why})"
        for name, ruling in rulings.items()
    ]
    notes += [f"changed and visible: {listing(changed, _MOST_ROWS)}"] if changed else []
    first = sorted(withheld, key=lambda path: path not in change.files)[:_MOST_ROWS]
    notes += [
        f"withheld{' (changed, so unreviewed)' * (path in change.files)}: {path}: {withheld[path]}" for path in first
    ]
    notes += [f"... and {len(withheld) - len(first):,} more; `--format json` has them all"] * (
        len(withheld) > len(first)
    )
    notes.append("Ignored files and history are never visible, and secrets are redacted. Nothing was sent.")
    vendors = {
        n: {"allowed": r.allowed, "reason": r.why, "files": visible if r.allowed else []} for n, r in rulings.items()
    }
    return Report(notes=notes, data={"vendors": vendors, "changed": changed, "withheld": withheld}, judges=False)
