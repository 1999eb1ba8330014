"""A Rust file is compiled only while a `mod` line names it, so its tests can be lost without an edit to it."""

import re
from collections.abc import Iterator

from pipeline.core.findings import Finding
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.patterns import lazy
from pipeline.integrity.rules import finding

_DECLARATION = lazy(r"^((?:[ \t]*#\[.*\]\s*){0,5})[ \t]*(?:pub\S* )?mod (\w+);", re.MULTILINE)


def dropped_modules(files: ChangedFiles, paths: list[str]) -> Iterator[Finding]:
    declared = {path: [_declared(text) for text in files.texts(path)] for path in paths}
    moved = {name for old, new in declared.values() for name in new.keys() - old.keys()}
    for path, (old, new) in declared.items():
        for name in (name for name in old if name not in moved and (name not in new or new[name] - old[name])):
            if home := _file_with_tests(files, path, name):
                rule, fate = (
                    ("skip-added", "compiled only under a new condition")
                    if name in new
                    else ("test-deleted", "no longer compiled")
                )
                yield finding(rule, f"the tests in {home} are {fate}", path, before=f"mod {name};")


def _declared(text: str) -> dict[str, set[str]]:
    """Each module, with the conditions on it."""
    return {
        name: set(re.findall(r"cfg\((?!test\)).*", "".join(marks.split(" "))))
        for marks, name in _DECLARATION.findall(text)
    }


def _file_with_tests(files: ChangedFiles, parent: str, name: str) -> str | None:
    folders = parent[: parent.rfind("/") + 1], parent.removesuffix(".rs") + "/"
    homes = (folder + name + ending for folder in folders for ending in (".rs", "/mod.rs"))
    return next((home for home in homes if b"test]" in (files.change.head.read(home) or b"")), None)
