"""Files that set the rules, so that a change to them needs a person."""

import re

from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding
from pipeline.core.layout import POLICY_FILE, PROMPTS_FOLDER, SETTINGS_FILE
from pipeline.core.patterns import PathTest, matcher
from pipeline.core.settings import Settings
from pipeline.core.settings_file import settings_table
from pipeline.workspace.change import Change
from pipeline.workspace.trees import Tree

_ALWAYS = (f"/{POLICY_FILE}", f"/{SETTINGS_FILE}", f"/{PROMPTS_FOLDER}/", ".gitmodules", "/runs/*/journal.jsonl")
_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/(workflows|actions)/.*\.ya?ml|\.gitlab(-ci|/.*)\.ya?ml")


def protected_patterns(settings: Settings, is_file: PathTest) -> list[str]:
    scripts = [word.removeprefix("./") for word in (*settings.tests.verify, *settings.tests.command)]
    scripts += ["Makefile"] if "make" in scripts else []
    own = (f"/{script}" for script in scripts if script != "pyproject.toml" and is_file(script))
    return [*_ALWAYS, *settings.protected, *own]


def is_protected_by_content(path: str, before: bytes | None, after: bytes | None) -> bool:
    if _WORKFLOW.fullmatch(path):  # a new workflow could report a result in our name
        return b"planlock" in ((before or b"") + (after or b"")).lower()
    try:
        return path == "pyproject.toml" and settings_table({path: before}.get) != settings_table({path: after}.get)
    except PlanlockError:
        return True


class Protection:
    def __init__(self, settings: Settings, tree: Tree) -> None:
        self._is_named, self._tree = (
            matcher(protected_patterns(settings, lambda path: tree.read(path) is not None)),
            tree,
        )

    def covers(self, path: str, content: bytes | None) -> bool:
        """Whether giving a file this content, or deleting it, is a protected change."""
        return self._is_named(path) or is_protected_by_content(path, self._tree.read(path), content)


def protected_changes(change: Change, settings: Settings) -> list[Finding]:
    protection = Protection(settings, change.base)
    findings = []
    for path, (before, after) in change.files.items():
        if protection.covers(path, change.head.read(path)):
            what = "deletes" if after is None else "adds" if before is None else "edits"
            name = digest(["protected-path", path])[:10]
            findings.append(
                Finding("protected-path", f"this {what} a protected file", path, fix="restore it", key=name)
            )
    return findings
