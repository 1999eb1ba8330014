"""Adds our hooks beside those that are there, and takes only ours away again."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.core.errors import PlanlockError
from pipeline.guard.agents import AGENTS, START
from pipeline.guard.hook import PATIENCE_SECONDS
from pipeline.workspace.git import Repository

_GIT_HOOKS = {
    "commit-msg": '{planlock} hooks commit-msg "$1" || exit\n',
    "pre-push": (
        "planlock_refs=$(cat)\n"
        "printf '%s\\n' \"$planlock_refs\" | {planlock} hooks pre-push || exit\n"
        '[ -z "$planlock_refs" ] || exec <<PLANLOCK\n$planlock_refs\nPLANLOCK\n'  # the rest of the hook reads them too
    ),
}
_BEGIN, _END = "# planlock: begin\n", "# planlock: end\n"
_BLOCK = re.compile(f"{_BEGIN}.*?{_END}".encode(), re.DOTALL)
_SHELL_SCRIPT = re.compile(rb"#![^\r\n]*\b(ba|da|z|k)?sh\b[^\r\n]*\n")
_EMPTY = b"#!/bin/sh\n"
_HANDING_ON = _EMPTY + b'[ ! -x "$0.before-planlock" ] || exec "$0.before-planlock" "$@"\n'
_OURS = re.compile(r"(planlock'?|-m pipeline) hook (claude|codex|gemini|droid)\b")


def install(repository: Repository, agents: list[str]) -> Iterator[str]:
    if not any(repository.hooks_folder.is_relative_to(ours) for ours in (repository.root, repository.git_folder)):
        raise PlanlockError(
            f"core.hooksPath is {repository.hooks_folder}, which other repositories share; "
            "use pre-commit, or unset it here"
        )
    settings = {name: _read(repository.root / AGENTS[name].file) for name in agents}  # before anything is written
    (folder := _scripts_folder(repository)).mkdir(parents=True, exist_ok=True)
    for name, lines in _GIT_HOOKS.items():
        _add_block(file := folder / name, f"{_BEGIN}{lines.replace('{planlock}', _program())}{_END}".encode())
        yield f"{file} checks each {name.removeprefix('pre-').removesuffix('-msg')}"
    for name, content in settings.items():
        agent, command = AGENTS[name], f"{_program()} hook {name}"
        # A program that is missing exits 127, which would let the call through.
        events = {
            agent.before_tool: (f"{command} || exit 2", "tool"),
            START: (command, "stop"),
            agent.stop: (command, "stop"),
        }
        hooks = _without_ours(content) if agent.is_flat else _without_ours(content).setdefault("hooks", {})
        for event, (line, kind) in events.items():
            handler = {
                "type": "command",
                "command": line,
                "timeout": (PATIENCE_SECONDS[kind] + 10) * agent.timeout_unit,
            }
            hooks.setdefault(event, []).append({"hooks": [handler]})
        _write(repository.root / agent.file, content)
        yield f"{agent.file} guards {name}" + "; trust its hooks once, with /hooks" * (name == "codex")


def uninstall(repository: Repository) -> Iterator[str]:
    for file in (_scripts_folder(repository) / name for name in _GIT_HOOKS):
        if file.is_file() and (rest := _BLOCK.sub(b"", before := file.read_bytes())) != before:
            file.write_bytes(rest)
            if rest == _EMPTY:
                file.unlink()
            elif rest == _HANDING_ON:
                _set_aside(file).replace(file)
            yield f"removed from {file}"
    for agent in AGENTS.values():
        if (file := repository.root / agent.file).is_file() and _OURS.search(file.read_text("utf-8-sig")):
            _write(file, _without_ours(_read(file)))
            yield f"removed from {agent.file}"


def _scripts_folder(repository: Repository) -> Path:
    """Husky writes its own folder anew at each install, and runs the scripts above it."""
    folder = repository.hooks_folder
    return folder.parent if folder.parts[-2:] == (".husky", "_") else folder


def _program() -> str:
    """By name if it is on everyone's PATH. One in a virtual environment is not on an agent's."""
    found, beside = shutil.which("planlock"), Path(sys.executable).with_name("planlock")
    if found and Path(found).parent != beside.parent:
        return "planlock"
    return shlex.join([str(beside)] if beside.exists() else [sys.executable, "-P", "-m", "pipeline"])


def _add_block(file: Path, block: bytes) -> None:
    """Inside a shell script, since many look at their own name and folder. Any other hook is moved aside and called."""
    script = _BLOCK.sub(b"", file.read_bytes()) if file.is_file() else _EMPTY
    is_shell = file.parent.name == ".husky" or (_SHELL_SCRIPT.match(script) and os.access(file, os.X_OK))
    if file.is_symlink() or (file.exists() and not is_shell):
        if os.path.lexists(_set_aside(file)):
            raise PlanlockError(f"{_set_aside(file)} is in the way; move it")
        file.rename(_set_aside(file))
        script = _HANDING_ON
    start = script.find(b"\n") + 1 if script.startswith(b"#!") else 0
    file.write_bytes(script[:start] + block + script[start:])
    file.chmod(file.stat().st_mode | 0o111)


def _set_aside(file: Path) -> Path:
    return file.with_name(f"{file.name}.before-planlock")


def _read(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes().strip() or b"{}") if file.exists() else {}
        if all(isinstance(group, dict) for groups in _events(content).values() for group in groups):
            return dict(content)
    except (ValueError, AttributeError, TypeError):
        pass
    raise PlanlockError(f"{file} is not plain JSON settings, so it was left alone; mend it, or remove its comments")


def _events(content: dict[str, Any]) -> dict[str, list[Any]]:
    return {
        event: groups
        for event, groups in content.get("hooks", content).items()
        if event[:1].isupper() and isinstance(groups, list)
    }


def _without_ours(content: dict[str, Any]) -> dict[str, Any]:
    for event, groups in _events(content).items():
        for group in [group for group in groups if _OURS.search(json.dumps(group))]:
            group["hooks"] = [hook for hook in group["hooks"] if not _OURS.search(hook.get("command", ""))]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del content.get("hooks", content)[event]
    if content.get("hooks") == {}:
        del content["hooks"]
    return content


def _write(file: Path, content: dict[str, Any]) -> None:
    if content:
        file.parent.mkdir(exist_ok=True)
        file.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")
    else:
        file.unlink()
