"""Runs the bundled project's task. Only the models' replies are recorded; all else really executes."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from pipeline.core.errors import PlanlockError
from pipeline.core.layout import POLICY_FILE
from pipeline.core.report import Report
from pipeline.models.conversation import Reply, Request
from pipeline.policy.identity import names_of
from pipeline.policy.stack import Layer, Policy
from pipeline.stages.run import Run, Wishes
from pipeline.stages.sitting import sit
from pipeline.stages.state import State
from pipeline.workspace.commits import start_repository
from pipeline.workspace.project import Project

_HERE = Path(__file__).parent


class Recording:
    """A provider that gives the `reply` events of an earlier run's journal, in their order."""

    def __init__(self) -> None:
        recorded = json.loads((_HERE / "recording.json").read_bytes())
        self.task: str = recorded["task"]
        self._replies = iter(recorded["replies"])

    def payload(self, request: Request) -> dict[str, Any]:
        return {"model": request.model, "turns": len(request.turns)}

    def send(self, payload: dict[str, Any]) -> Reply:
        if (reply := next(self._replies, None)) is None:
            raise PlanlockError("this run has left the recorded one, so the tests went differently here")
        return Reply(model=payload["model"], ending="done", **reply)


def replay(folder: Path) -> Report:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PlanlockError(f"{folder} is in use; name a new or empty folder")
    shutil.copytree(_HERE / "project", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    start_repository(folder, "Split restaurant bills")
    project, recording = Project(folder), Recording()
    # Only the project's own policy: the user's and a managed one govern sending, and nothing is sent.
    layer = Layer(POLICY_FILE, (folder / POLICY_FILE).read_bytes())
    policy = Policy(names_of(project.repository), [layer], [])
    state = State(task=recording.task, base=project.repository.commit("HEAD"), python=sys.executable)
    return sit(Run.open(project, state, None, Wishes(yes=True), policy, lambda *_: recording))
