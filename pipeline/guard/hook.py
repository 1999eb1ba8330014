"""One event from an agent. Every agent blocks on exit 2 with a reason on stderr, and goes on after exit 0."""

import json
import os
import signal
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from pipeline.core.errors import PlanlockError
from pipeline.guard.agents import START, Agent, question, uses_of
from pipeline.guard.before_tool import Judge
from pipeline.guard.places import Places
from pipeline.guard.rules import Rules
from pipeline.workspace.git import NotARepositoryError
from pipeline.workspace.project import Project

PATIENCE_SECONDS = {"tool": 20, "stop": 120}  # under the agent's own timeout, after which it would go on
_MOST_REASONS = 3


class Answer(NamedTuple):
    blocks: str = ""
    output: str = ""


def answer(agent: Agent, content: bytes) -> Answer:
    """A crash blocks a tool call. At a stop that would loop, so there it tells the person."""
    event: Any = {}
    try:
        name = (event := json.loads(content))["hook_event_name"]
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(PATIENCE_SECONDS["stop" if name in (agent.stop, START, "SubagentStop") else "tool"])
        if name in (agent.before_tool, "PreToolUse", "BeforeTool"):
            return _before_tool(agent, event)
        if name in (agent.stop, "Stop", START) and (project := _project_of(agent, event)):
            from pipeline.guard.session import Session

            session = Session(project, str(event.get("session_id", "")))
            if name != START:
                return Answer(*session.stop(event))
            session.start()
        return Answer()
    except Exception as error:
        cause = str(error) if isinstance(error, PlanlockError) else repr(error)
        if isinstance(event, dict) and event.get("hook_event_name") in (agent.stop, "Stop", START):
            return Answer(
                output=json.dumps({"systemMessage": f"planlock did not check this session's changes: {cause}"})
            )
        return Answer(f"planlock could not check this call, so it is blocked: {cause}")


def _before_tool(agent: Agent, event: dict[str, Any]) -> Answer:
    if not (uses := uses_of(event["tool_name"], event["tool_input"])):
        return Answer()
    project, folder = _project_of(agent, event), event.get("cwd") or os.getcwd()
    root = str(project.repository.root) if project else os.path.realpath(os.environ.get(agent.root_variable) or folder)
    if not (
        objections := Judge(Places(root, project.repository if project else None, Rules(project)), folder).objections(
            uses
        )
    ):
        return Answer()
    reason = "planlock: " + "\n".join(objection.reason for objection in objections[:_MOST_REASONS])
    if not objections[0].only_asks:
        return Answer(reason)
    return Answer(output=question(agent, reason)) if agent.can_ask else Answer(f"{reason} Ask the person to run it.")


def _project_of(agent: Agent, event: dict[str, Any]) -> Project | None:
    """Where the agent began, though it may have moved since; or the worktree of that project which it is in now."""
    folder, began = event.get("cwd") or os.getcwd(), os.environ.get(agent.root_variable)
    here = _project_at(folder)
    if not began or (here and str(here.repository.root) == os.path.realpath(began)):
        return here
    there = _project_at(began)
    return here if there is None or (here and here.repository.git_folder == there.repository.git_folder) else there


def _project_at(folder: str) -> Project | None:
    try:
        return Project(Path(folder)) if os.path.isdir(folder) else None
    except NotARepositoryError:
        return None


def _give_up(*_: object) -> NoReturn:
    raise PlanlockError("it took too long")
