"""Which line of the forge's diff a finding belongs on. A forge takes a comment on no other."""

import re
from functools import cached_property

from pipeline.core.findings import Finding
from pipeline.forges.forge import DiffLine
from pipeline.workspace.change import Change

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_AS_FORGES_DO = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color")


class Placer:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._lines: dict[str, list[tuple[DiffLine, str]]] = {}

    def place(self, finding: Finding) -> DiffLine | None:
        if finding.path not in self._change.files or not finding.line or not finding.path.isprintable():
            return None
        lines = self._diff_of(finding.path)
        if finding.before and not finding.after and finding.rule != "mutant-survived":  # what is gone
            gone = finding.before.strip().split("\n")[0].strip()
            removed = [line for line, text in lines if line.new is None and gone in text]
            if removed:
                return min(removed, key=lambda line: abs((line.old or 0) - (finding.line or 0)))
        side = "old" if finding.rule == "test-deleted" else "new"
        return next((line for line, _ in lines if getattr(line, side) == finding.line), None)

    @cached_property
    def _renames(self) -> dict[str, tuple[str, str]]:
        """By either name."""
        trees = self._change.base.id, self._change.head.id
        fields = self._change.repository.fields(*_AS_FORGES_DO, "-z", "--name-status", "--diff-filter=R", *trees)
        return {path: pair for pair in zip(fields[1::3], fields[2::3], strict=True) for path in pair}

    def _diff_of(self, path: str) -> list[tuple[DiffLine, str]]:
        if path not in self._lines:
            names, trees = self._renames.get(path, (path, path)), (self._change.base.id, self._change.head.id)
            patch = self._change.repository.run(*_AS_FORGES_DO, "-p", "-U3", *trees, "--", *names)
            self._lines[path] = lines = []
            old = new = -1
            for row in patch.decode(errors="replace").split("\n"):
                if hunk := _HUNK.match(row):
                    old, new = int(hunk[1]), int(hunk[2])
                elif old >= 0 and row[:1] in ("+", "-", " "):
                    lines.append(
                        (DiffLine(*names, None if row[0] == "+" else old, None if row[0] == "-" else new), row[1:])
                    )
                    old, new = old + (row[0] != "+"), new + (row[0] != "-")
        return self._lines[path]
