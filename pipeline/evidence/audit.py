"""Whether a run's record is as it was written. It reads only the record and this repository."""

import json
import re
from collections.abc import Iterator

from pydantic import ValidationError

from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count, listing
from pipeline.record.events import KINDS
from pipeline.record.journal import AlteredError, Journal
from pipeline.record.ledger import LEDGER, ledger_line
from pipeline.record.runs import JOURNAL, Record
from pipeline.record.seals import Extent, files_of, is_unsealed, seals_of
from pipeline.stages.hand_over import JOURNAL_TRAILER, RUN_TRAILER
from pipeline.stages.state import State
from pipeline.workspace.git import Repository


def audit(repository: Repository, record: Record) -> Report:
    if record.holder():
        return Report(error=f"run {record.id} is still being written; wait for it, or stop it")
    files, seals, report = files_of(record.folder), seals_of(repository, record.id), Report()
    try:
        journal = Journal(record.folder / JOURNAL)
    except AlteredError as error:
        return Report([_altered(JOURNAL, "a line was edited, removed or moved", error.line)])
    marks = [event.kind for event in journal.events if event.kind in ("sitting", "end")]
    was_cut_off = marks[-1:] != ["end"] or is_unsealed(repository, record.id)
    commits = _hand_overs(repository, record.id)
    faults = [*_against_seals(files, seals, was_cut_off), *_against_itself(files, journal, was_cut_off)]
    faults += [
        fault for commit, digest in commits.items() if digest for fault in _against_commit(journal, commit, digest)
    ]
    report.findings = list({finding.path: finding for finding in reversed(faults)}.values())
    report.notes.append(f"{count(len(journal.events), 'event')} form one chain, which ends in {journal.digest[:16]}")
    if anchors := [commit[:10] for commit, digest in commits.items() if digest]:
        report.notes += [f"its digest is in the hand-over commit {listing(anchors)}"] * (not report.findings)
    else:
        report.not_checked.append(NotChecked("the hand-over commit", "none here holds this journal's digest"))
    if not seals:
        reason = "this clone has no seal for it, so a new chain after any hand-over's digest would not show"
        report.not_checked.append(NotChecked("the record's end", reason))
    if was_cut_off:
        report.error = "its last sitting has no end: it was cut off, or the end is lost. Resume it, and audit again"
    return report


def _against_seals(files: dict[str, bytes], seals: list[dict[str, Extent]], was_cut_off: bool) -> Iterator[Finding]:
    for name, extent in (pair for seal in seals for pair in seal.items()):
        if len(content := files.get(name, b"")) < extent.size or name not in files:
            yield _altered(name, "its end is lost" if name in files else "it is missing")
        elif Extent.of(content[: extent.size]) != extent:
            yield _altered(name, "it differs from its seal")
    for name in files if seals and not was_cut_off else ():
        if name not in seals[-1] or len(files[name]) > seals[-1][name].size:
            yield _altered(name, "it was added, or added to, after its seal")


def _against_itself(files: dict[str, bytes], journal: Journal, was_cut_off: bool) -> Iterator[Finding]:
    """The chain is over meanings, so the bytes are compared too; and the ledger follows from the journal."""
    expected = {
        JOURNAL: [json.dumps(vars(event)).encode() + b"\n" for event in journal.events],
        LEDGER: list(filter(None, map(ledger_line, journal.events))),
    }
    for name, lines in expected.items():
        found = files.get(name, b"").splitlines(keepends=True)
        if was_cut_off:  # the last write may be torn, and the last copies not made
            found = [line for line in found if line.endswith(b"\n")]
            lines = lines[: len(found)]
        if found != lines:
            at = next(
                (n for n, pair in enumerate(zip(found, lines, strict=False)) if pair[0] != pair[1]),
                min(len(found), len(lines)),
            )
            yield _altered(name, "it is not what the journal's events make", at + 1)
    for number, event in enumerate(journal.events, 1):
        try:
            if kind := State if event.kind == "state" else KINDS.get(event.kind):
                kind.model_validate(event.data)
        except ValidationError:
            yield _altered(JOURNAL, f"a `{event.kind}` event is not in its format", number)


def _against_commit(journal: Journal, commit: str, digest: str) -> Iterator[Finding]:
    digests = [event.digest for event in journal.events]
    later = journal.events[digests.index(digest) + 1 :] if digest in digests else None
    if later is None:
        yield _altered(JOURNAL, f"it lacks the digest that commit {commit[:10]} holds, so it was rewritten or cut")
    elif not any(event.kind == "state" and event.data.get("handed_over") for event in later):
        yield _altered(JOURNAL, f"it ends before the hand-over of commit {commit[:10]}")


def _hand_overs(repository: Repository, run: str) -> dict[str, str | None]:
    """Found from git, since the journal's word for them is what is in question."""
    line = f"{RUN_TRAILER}: {run}"
    rows = repository.fields("log", "-z", "--all", "--no-show-signature", "-F", f"--grep={line}", "--format=%H %B")
    named = ((row.partition(" ")[0], re.search(rf"{re.escape(line)}\s+{JOURNAL_TRAILER}: (\w+)", row)) for row in rows)
    return {commit: found and found[1] for commit, found in named}


def _altered(name: str, what: str, line: int | None = None) -> Finding:
    return Finding("record-altered", what, name, line, fix="restore it from a copy; until then it is no evidence")
