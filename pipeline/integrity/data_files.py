"""Snapshots, golden files and the data that tests read."""

import json
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from pipeline.core.findings import Finding
from pipeline.core.layout import is_test_side
from pipeline.core.text import count, listing
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.harness.formats import MalformedError, leaves, parse
from pipeline.integrity.languages import extension_of, language_of
from pipeline.integrity.lookup import TEST_GLOBS, files_with, names_in
from pipeline.integrity.patterns import lazy
from pipeline.integrity.rules import finding
from pipeline.integrity.unreadable import lost_lines

_BATCH = 3  # this many files in one folder are one finding
_STRUCTURED = ("json", "yaml", "yml", "toml")
_SNAPSHOTS = ("snap", "ambr")
_ANSWER = lazy(r"golden|expect|snapshot|baseline|approved|\.(out|output|stdout|stderr|snap)$", re.IGNORECASE)
_TABLES = (
    "csv",
    "tsv",
    "jsonl",
    "ndjson",
    "yaml",
    "yml",
    "toml",
    "ini",
    "cfg",
    "conf",
    "txt",
    "json",
    "sql",
    "feature",
)
_ENTRY = lazy(r"^exports\[`.*?`\] = |^# name: .*\n", re.MULTILINE)


def changed_data(files: ChangedFiles, paths: list[str]) -> Iterator[Finding]:
    losses = {path: loss for path in paths if not files.is_moved(path) and (loss := _loss(files, path))}
    readers = _readers(files, list(losses))
    folders: dict[str, list[str]] = defaultdict(list)
    for path in readers:
        folders["/".join(path.split("/")[:-1][:3])].append(path)
    for folder, changed in folders.items():
        for group in [changed] if len(changed) >= _BATCH and folder else [[path] for path in changed]:
            before, after = losses[path := group[0]]
            rule = "expected-changed" if after or group[1:] or _ANSWER.search(path) else "test-deleted"
            message = (
                f"a file that tests read was {'deleted' if files.is_gone(path) else 'rewritten' if after else 'cut'}"
            )
            if group[1:]:
                names = listing(member.removeprefix(f"{folder}/") for member in group)
                path, message = (
                    folder,
                    f"{count(len(group), 'file')} that tests read were rewritten or deleted: {names}",
                )
            blobs = [files.change.files[member] for member in group]
            made = finding(rule, message, path, None, None, before or None, after or None, tuple(group), blobs)
            yield made._replace(readers=tuple(sorted({reader for member in group for reader in readers[member]})))


def _loss(files: ChangedFiles, path: str) -> tuple[str, str] | None:
    """What the file lost and gained. None if it only gained cases or changed its layout."""
    before, after = files.texts(path)
    if files.change.files[path].before is None or (before == after and "\ufffd" not in before):
        return None
    if "\0" in before or "\0" in after or before == after:
        return "(binary)", "" if files.is_gone(path) else "(binary)"
    extension, is_answer = extension_of(path), _ANSWER.search(path) is not None
    if extension in _SNAPSHOTS and _ENTRY.search(before):
        old, new = (
            Counter(entry.replace('\\"', '"').strip() for entry in _ENTRY.split(text)[1:]) for text in (before, after)
        )
        if not old - new:
            return None
    elif extension in _STRUCTURED and _holds_as_much(path, before, after, exactly=is_answer):
        return None
    elif extension in _STRUCTURED and _holds_as_much(path, after, before, exactly=is_answer):
        return "\n".join(line for _, line in lost_lines(before, after)[:5]), ""
    lost, gained = (
        "\n".join(line for _, line in lost_lines(*texts)[:5]) for texts in ((before, after), (after, before))
    )
    if not lost and extension in _TABLES and not is_answer:
        return None
    return (lost, gained) if lost or gained else ("(spacing or order)", "(spacing or order)") if is_answer else None


def _holds_as_much(path: str, before: str, after: str, *, exactly: bool) -> bool:
    try:
        old, new = parse(path, before), parse(path, after)
        leaves([old, new])  # refuses what YAML aliases make endless
    except MalformedError:
        return False
    return bool(old == new) or (not exactly and _only_gained(old, new))


def _only_gained(old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _only_gained(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list) and all(isinstance(row, (dict, list)) for row in old):
        return {json.dumps(row, sort_keys=True, default=str) for row in old} <= {
            json.dumps(row, sort_keys=True, default=str) for row in new
        }
    return old == new


def _readers(files: ChangedFiles, paths: list[str]) -> dict[str, list[str]]:
    """For each file that is still in use, the test files that mention its name or its folder's."""
    head, found = files.change.head, dict[str, list[str]]()
    names = {path: _names(files, path) for path in paths if extension_of(path) not in _SNAPSHOTS}
    mentions: dict[str, list[str]] = defaultdict(list)
    for reader in files_with(head, {word for options in names.values() for word in options}, TEST_GLOBS):
        if language_of(reader) and is_test_side(reader):
            strings = re.findall(r"""["'`]([^"'`\n]{1,200})["'`]""", head.text(reader))
            for piece in {piece for text in strings for piece in text.split("/")}:
                mentions[piece].append(reader)
    listed = cache(lambda folder: sorted(names_in(head, folder)))
    for path in paths:
        if path in names and (readers := next(filter(None, map(mentions.get, names[path])), None)):
            found[path] = readers
        elif path in names and (inputs := _inputs_beside(path, listed)):
            found[path] = [given for given in inputs if language_of(given)]
        elif path not in names:  # a runner finds snapshots by itself, and would write a deleted one afresh
            tests = re.sub(r"__snapshots__/(.*)\.(snap|ambr)$", lambda m: m[1] + ".py" * (m[2] == "ambr"), path)
            if not files.is_gone(path) or (tests != path and b"napshot" in (head.read(tests) or b"")):
                found[path] = [tests] if tests != path else []
    return found


def _inputs_beside(path: str, listed: Callable[[str], list[str]]) -> list[str]:
    """A runner such as trybuild pairs `case.stderr` with `case.rs`, so no test need name either."""
    folder, _, name = path.rpartition("/")
    if not _ANSWER.search(f".{extension_of(name)}"):
        return []
    stem, entries = name.rpartition(".")[0], listed(folder)
    alike = entries[bisect_left(entries, stem) : bisect_left(entries, f"{stem}/")]
    paired = (other for other in alike if stem in (other, other.rpartition(".")[0]))
    return [path.removesuffix(name) + other for other in paired if not _ANSWER.search(other[len(stem) :])]


def _names(files: ChangedFiles, path: str) -> list[str]:
    *folders, name = path.split("/")
    was_named = files.is_gone(path) and files_with(files.change.base, [name], TEST_GLOBS)
    own = [folder for folder in folders[-2:] if folder not in ("tests", "test", "src", "resources")]
    return [name] if was_named else [name, name.partition(".")[0] or name, *own]
