"""What no model may write."""

from collections.abc import Iterable

from pipeline.checks.protected import Protection
from pipeline.core.text import count
from pipeline.models.snapshot import Snapshot
from pipeline.models.tools import ToolError, clean_path
from pipeline.policy.secrets import MARK
from pipeline.workspace.project import Project
from pipeline.workspace.sandbox.runner import Finished
from pipeline.workspace.trees import Tree

_LARGEST_FILE = 2_000_000


class Boundaries:
    def __init__(self, project: Project, tree: Tree, snapshot: Snapshot, locked: Iterable[str] = ()) -> None:
        self._protection = Protection(project.settings, tree)
        self._locked = {path.casefold() for path in locked}
        self._tree = tree
        self.withholds = snapshot.withholds

    def objection(self, path: str, content: bytes | None) -> str | None:
        try:
            if clean_path(path) != path or path == ".":
                return f"{path} must be a file's plain path from the top of the repository"
        except ToolError as error:
            return str(error)
        if path.casefold() in self._locked:
            return f"{path} is locked. If a check is wrong, say so in your answer; do not work around it"
        if self._protection.covers(path, content):
            return f"{path} is protected; only a person may change it"
        folders = [path.rsplit("/", depth)[0] for depth in range(1, path.count("/") + 1)]
        if any(map(self.withholds, [path, *folders])):
            return f"{path} is withheld by the repository's policy, or is reached through a link"
        if content is not None and MARK.encode() in content and MARK not in self._tree.text(path):
            return f"{path} would lose a secret that was redacted for you; edit around it, and do not copy the marker"
        if content is not None and len(content) > _LARGEST_FILE:
            return f"{path} would be over {_LARGEST_FILE:,} bytes"
        return f"{path} is ignored by git, so it cannot be part of a change" if self._is_ignored(path) else None

    def sift(self, ended: Finished, outputs: dict[str, bytes | None]) -> tuple[dict[str, bytes | None], str]:
        """Those of an action's outputs that may be kept, and an account of it for the model."""
        refused = {path: why for path, content in outputs.items() if (why := self.objection(path, content))}
        kept = {path: content for path, content in outputs.items() if path not in refused}
        status = "It timed out." if ended.timed_out else f"Exit status {ended.code}."
        changed = f"{count(len(kept), 'file')} changed: {', '.join(kept)}"
        return kept, "\n".join([status, changed, *(f"Not kept: {why}" for why in refused.values()), ended.output])

    def _is_ignored(self, path: str) -> bool:
        if path in self._tree.entries:
            return False
        environment = {"GIT_LITERAL_PATHSPECS": "0"}  # check-ignore takes plain paths, and rejects the flag
        ask = ("check-ignore", "--no-index", "--", f"./{path}")
        return bool(self._tree.repository.run(*ask, env=environment, ok=(0, 1, 128)))
