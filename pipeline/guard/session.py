"""At a stop, git says what an agent really changed, by whatever means."""

import json
from typing import Any

from pipeline.checks.explanations import Explanation, from_text
from pipeline.checks.protected import protected_changes
from pipeline.core.digests import digest
from pipeline.core.findings import Finding
from pipeline.core.text import clip, count, listing
from pipeline.guard.changes import check_change
from pipeline.guard.open_locks import work_so_far
from pipeline.guard.rules import AGENT_FILES, Rules
from pipeline.report import text_view
from pipeline.workspace.cache import Cached
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree
from pipeline.workspace.withholding import Withholding

_MOST_RETURNS = 3
_ABOUT_A_FILE = ("lock-changed", "protected-path")
_ADVICE = (
    "planlock: before you stop, undo each of these. If a change to a test is right, say why in your reply, on a line "
    "`Test-Change: <id>: <reason>`, and put that line in the commit message too. Nothing explains a change to a "
    "locked or protected file. If you did not make a change, leave it, and tell the person."
)


class Session:
    def __init__(self, project: Project, name: str) -> None:
        self._project, self._repository = project, project.repository
        self._cached = Cached("sessions", str(project.repository.root), name)
        # settled: what was there at the start, or has been explained, or has used up its returns.
        self._state = self._cached.load() or {"start": None, "settled": [], "returns": 0}
        self._repository.keep_new_objects_out()

    def start(self) -> None:
        """What is amiss already is not the agent's to undo."""
        if self._state["start"] is None and (head := self._repository.find_commit("HEAD")):
            self._state["start"] = head
            self._cached.save({**self._state, "settled": [finding.id for finding in self._findings([])]})

    def stop(self, event: dict[str, Any]) -> tuple[str, str]:
        """Why the agent must go on, or else what to tell the person."""
        state, said = self._state, event.get("last_assistant_message") or event.get("prompt_response") or ""
        notes = from_text(said.replace("`", "").replace("**", ""))
        findings = [finding for finding in self._findings(notes) if finding.id not in state["settled"]]
        blockers = [finding for finding in findings if finding.blocking]
        goes_back = bool(blockers) and state["returns"] < _MOST_RETURNS
        settled = [finding.id for finding in findings if not (goes_back and finding.blocking)]
        state = {**state, "settled": state["settled"] + settled, "returns": state["returns"] + 1 if goes_back else 0}
        self._cached.save(state)
        is_bounded = self._cached.load() == state or not event.get("stop_hook_active")  # the count may not be kept
        if goes_back and is_bounded:
            return f"{_ADVICE}\n\n{clip(self._described(blockers), 8000)}", ""
        places = listing((f"{finding.path} ({finding.rule})" for finding in blockers), 8)
        message = f"planlock: the agent stopped with {count(len(blockers), 'finding')} unresolved: {places}"
        return "", json.dumps({"systemMessage": message}) if blockers else ""

    def _findings(self, notes: list[Explanation]) -> list[Finding]:
        repository, project = self._repository, self._project
        if not (head := repository.find_commit("HEAD")):
            return []
        self._work = work = self._work_up_to(head)
        # With no record of the start, a new settings file is likely the one that `hooks install` wrote.
        known = (path for path, (old, _) in work.files.items() if old or self._state["start"])
        own = tuple(f"/{path}" for path in known if path.startswith(AGENT_FILES))
        findings = check_change(project, work, repository.current_branch(), notes).findings
        findings += protected_changes(work, project.settings._replace(protected=project.settings.protected + own))
        # These ids name only a file, and settling one edit must not hide the next.
        return [
            f._replace(key=digest([f.id, work.head.blob(f.path or "")])[:10]) if f.rule in _ABOUT_A_FILE else f
            for f in findings
        ]

    def _work_up_to(self, head: str) -> Change:
        """On a default branch with no remote, only the session's start shows which commits are the agent's."""
        repository, start = self._repository, self._state["start"]
        work = work_so_far(repository, head, Tree.of_checkout(repository))
        is_local = work.base_commit == head and (repository.default_branch or "").startswith("refs/heads/")
        if is_local and start and repository.find_commit(start) and repository.is_ancestor(start, head):
            return Change(Tree.of_commit(repository, start), work.head, start, head)
        return work

    def _described(self, findings: list[Finding]) -> str:
        """This goes to a model, so a withheld file is only named."""
        withheld = Withholding.of_change(Rules(self._project).never_send.written, self._work)
        hidden = {*withheld.paths_in(self._work.base), *withheld.paths_in(self._work.head)}
        plain = [
            Finding(f.rule, "this withheld file changed", f.path, key=f.id) if f.path in hidden else f for f in findings
        ]
        lines = [line for finding in plain for line in (*text_view.finding_lines(finding), f"  id: {finding.id}")]
        return "\n".join(lines)
