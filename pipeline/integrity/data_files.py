"""Snapshots, golden files and the data that tests read."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pipeline.core.findings import Finding
from pipeline.core.text import count, listing
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.languages import belongs_to_tests, extension_of, language_of
from pipeline.integrity.lookup import files_with
from pipeline.integrity.rules import finding
from pipeline.integrity.unreadable import lost_lines

_BATCH = 3  # this many files in one folder are one finding
_SNAPSHOTS = ("snap", "ambr")
_ANSWER = re.compile(r"golden|expect|snapshot|baseline|approved|\.(out|output|stdout|stderr|snap)$", re.IGNORECASE)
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
_ENTRY = re.compile(r"^exports\[`.*?`\] = |^# name: .*\n", re.MULTILINE)
_TEST_GLOBS = ("*[Tt]est*", "*spec*")


def changed_data(files: ChangedFiles, paths: list[str]) -> Iterator[Finding]:
    folders: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    losses = {path: loss for path in paths if not files.is_moved(path) and (loss := _loss(files, path))}
    read = _read_by_tests(files, list(losses))
    for path in filter(read.__contains__, losses):
        parts = path.split("/")
        folders["/".join(parts[: min(len(parts) - 1, 3)])].append((path, *losses[path]))
    for folder, changed in folders.items():
        if len(changed) >= _BATCH:
            names = listing(path.removeprefix(f"{folder}/") for path, _, _ in changed)
            message = f"{count(len(changed), 'file')} that tests read were rewritten or deleted: {names}"
            blobs = "".join(str(files.change.files[path]) for path, _, _ in changed)
            yield finding(
                "expected-changed", message, folder or changed[0][0], None, None, *changed[0][1:], content=blobs
            )
            continue
        for path, before, after in changed:
            gone = files.is_gone(path)
            rule = "test-deleted" if not after and not _ANSWER.search(path) else "expected-changed"
            message = f"a file that tests read was {'deleted' if gone else 'rewritten' if after else 'cut'}"
            yield finding(
                rule, message, path, None, None, before or None, after or None, content=str(files.change.files[path])
            )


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
    elif extension == "json" and _holds_as_much(before, after, exactly=is_answer):
        return None
    elif extension == "json" and _holds_as_much(after, before, exactly=is_answer):
        return "\n".join(line for _, line in lost_lines(before, after)[:5]), ""
    lost, gained = (
        "\n".join(line for _, line in lost_lines(*texts)[:5]) for texts in ((before, after), (after, before))
    )
    if not lost and extension in _TABLES and not is_answer:
        return None
    return (lost, gained) if lost or gained else ("(spacing or order)", "(spacing or order)") if is_answer else None


def _holds_as_much(before: str, after: str, *, exactly: bool) -> bool:
    try:
        old, new = json.loads(before), json.loads(after)
    except (ValueError, RecursionError):
        return False
    return bool(old == new) or (not exactly and _only_gained(old, new))


def _only_gained(old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and _only_gained(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list) and all(isinstance(row, (dict, list)) for row in old):
        return {json.dumps(row, sort_keys=True) for row in old} <= {json.dumps(row, sort_keys=True) for row in new}
    return old == new


def _read_by_tests(files: ChangedFiles, paths: list[str]) -> set[str]:
    """Those whose name, or whose folder's name, the tests still mention. A runner finds snapshots by itself."""
    certain = {path for path in paths if extension_of(path) in _SNAPSHOTS and not files.is_gone(path)}
    names = {path: _names(files, path) for path in paths if path not in certain}
    words, head = {word for options in names.values() for word in options}, files.change.head
    readers = (path for path in files_with(head, words, _TEST_GLOBS) if language_of(path) and belongs_to_tests(path))
    mentioned: set[str] = set()
    for reader in readers:
        strings = re.findall(r"""["'`]([^"'`\n]{1,200})["'`]""", head.text(reader))
        mentioned.update(piece for text in strings for piece in text.split("/"))
    return certain | {
        path for path, options in names.items() if not mentioned.isdisjoint(options) or _is_orphan(files, path)
    }


def _names(files: ChangedFiles, path: str) -> list[str]:
    *folders, name = path.split("/")
    was_named = files.is_gone(path) and files_with(files.change.base, [name], _TEST_GLOBS)
    own = [folder for folder in folders[-2:] if folder not in ("tests", "test", "src", "resources")]
    return [name] if was_named else [name, name.partition(".")[0] or name, *own]


def _is_orphan(files: ChangedFiles, path: str) -> bool:
    """A deleted snapshot file whose tests are still there: the runner would write it afresh."""
    tests = re.sub(r"__snapshots__/(.*)\.(snap|ambr)$", lambda m: m[1] + (".py" if m[2] == "ambr" else ""), path)
    return tests != path and b"napshot" in (files.change.head.read(tests) or b"")
