"""Each agent's hook protocol: its events and tools, and where its hooks are set."""

import json
import os
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from pipeline.core.errors import PlanlockError
from pipeline.guard.consequences import Effect, Search
from pipeline.guard.programs import patched_by, search_of
from pipeline.guard.shell.words import ANY_DEPTH, as_wildcards


class Agent(NamedTuple):
    file: str
    root_variable: str
    before_tool: str = "PreToolUse"
    stop: str = "Stop"
    can_ask: bool = False  # Droid takes the answer, but runs the command when nobody is there
    is_flat: bool = False  # its events are at the top of its file, and not under "hooks"
    timeout_unit: int = 1  # in a second


AGENTS = {
    "claude": Agent(".claude/settings.json", "CLAUDE_PROJECT_DIR", can_ask=True),
    "codex": Agent(".codex/hooks.json", ""),
    "gemini": Agent(".gemini/settings.json", "GEMINI_PROJECT_DIR", "BeforeTool", "AfterAgent", timeout_unit=1000),
    "droid": Agent(".factory/hooks.json", "FACTORY_PROJECT_DIR", is_flat=True),
}
START = "SessionStart"
_SHELLS = ("Bash", "PowerShell", "Monitor", "Execute", "run_shell_command", "shell", "shell_command", "exec_command")
_PATCHERS = ("apply_patch", "ApplyPatch")
_SEARCHERS = ("Grep", "grep_search", "search_file_content")
_LISTERS = ("Glob", "glob", "LS", "list_directory")
_WRITING = ("write", "edit", "create", "replace", "delete", "remove", "move", "update", "insert", "append")
_PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "path", "paths", "source", "destination")


class Shell(NamedTuple):
    command: str
    folder: str = "."


class Edit(NamedTuple):
    path: str
    given: Mapping[str, Any]

    def applied_to(self, before: bytes | None) -> bytes | None:
        if isinstance(content := self.given.get("content"), str):
            return content.encode(errors="replace")
        text = (before or b"").decode(errors="replace")
        for step in self.given.get("edits") or [self.given]:
            old, new = (step.get(f"{side}_string", step.get(f"{side}_str")) for side in ("old", "new"))
            if isinstance(old, str) and isinstance(new, str):
                text = text.replace(old, new) if old else new
        return text.encode(errors="replace")


ToolUse = Shell | Edit | Effect | Search


def uses_of(tool: str, given: Any) -> list[ToolUse]:
    """An unknown tool, such as an MCP server's, is judged by its name and the paths that it is given."""
    if tool in _PATCHERS:
        texts = [given] if isinstance(given, str) else [value for value in given.values() if isinstance(value, str)]
        patched: list[ToolUse] = [Edit(path, {}) for text in texts for path in patched_by(text)]
        return patched + (uses_of("edit", given) if isinstance(given, dict) else [])
    if not isinstance(given, dict):
        raise PlanlockError("the event's tool_input is not an object")
    if tool in _SHELLS and not (tool == "Monitor" and "command" not in given):
        command = given["command"] if "command" in given else given["cmd"]
        return [
            Shell(
                command if isinstance(command, str) else shlex.join(command),
                given.get("dir_path") or given.get("workdir") or ".",
            )
        ]
    if tool in _SEARCHERS:
        return _searching(tool, given)
    values = (given.get(key) for key in _PATH_KEYS)
    paths = [
        os.path.expanduser(path)
        for value in values
        for path in (value if isinstance(value, list) else [value])
        if isinstance(path, str)
    ]
    if tool == "read_many_files":
        named = (as_wildcards(pattern.replace("**", ANY_DEPTH)) for pattern in (*paths, *given.get("include", ())))
        return [*(Search([word], [""], [], [], False) for word in named), *(Effect("read", path) for path in paths)]
    if "todo" not in tool.lower() and any(verb in tool.lower() for verb in _WRITING):
        return [Edit(path, given) for path in paths]
    return [] if tool in _LISTERS or "list" in tool.lower() else [Effect("read", path) for path in paths]


def _searching(tool: str, given: dict[str, Any]) -> list[ToolUse]:
    place = os.path.expanduser(given.get("path") or given.get("dir_path") or ".")
    if (tool == "Grep" and given.get("output_mode") != "content") or given.get("names_only"):
        return [Effect("read", place)]
    names = [given[key] for key in ("glob", "glob_pattern", "include", "include_pattern") if given.get(key)]
    names += [f"*.{given['type']}"] if given.get("type") else []
    search = search_of([place], [given.get("pattern", "")], names, sees_ignored=bool(given.get("no_ignore")))
    return [Effect("read", place), search]


def question(agent: Agent, reason: str) -> str:
    asked = {"hookEventName": agent.before_tool, "permissionDecision": "ask", "permissionDecisionReason": reason}
    return json.dumps({"hookSpecificOutput": asked})
