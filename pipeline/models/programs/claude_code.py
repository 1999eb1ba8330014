"""Claude Code, with its own tools, settings, hooks and memory switched off."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.core.errors import RefusedError
from pipeline.models.conversation import Usage
from pipeline.models.programs.process import Command
from pipeline.models.programs.program import LONGEST_TOOL_SECONDS, SERVER, AbsentError, Account, Job, Program

_OFFICIAL = "https://api.anthropic.com"
_TOKEN_VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN"  # a login in a variable, from `claude setup-token`
_SWITCHED_OFF = (
    "NONESSENTIAL_TRAFFIC",
    "ATTACHMENTS",  # `@path` in a prompt would attach that file
    "CLAUDE_MDS",
    "AUTO_MEMORY",
    "ENVIRONMENT_INFO",
    "BACKGROUND_TASKS",
    "ADVISOR_TOOL",  # this and the rest would use a model that the policy does not name
    "LEGACY_MODEL_REMAP",
    "MODEL_ACCESS_FALLBACK",
    "REFUSAL_FALLBACK",
)
_FIXED = {
    **{f"CLAUDE_CODE_DISABLE_{feature}": "1" for feature in _SWITCHED_OFF},
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_MAX_RETRIES": "4",
    "ENABLE_TOOL_SEARCH": "false",
    "MCP_TOOL_TIMEOUT": str(1000 * LONGEST_TOOL_SECONDS),
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": str(1000 * LONGEST_TOOL_SECONDS),
}


class ClaudeCode(Program):
    title = "Claude Code"
    executable = "claude"
    package = "@anthropic-ai/claude-code"
    call_id_key = "claudecode/toolUseId"

    def examine(self) -> None:
        absent = AbsentError("nobody is logged in to Claude Code; run `claude auth login`")
        provider = self.query_json(lambda status: status["apiProvider"], "auth", "status", if_refused=absent)
        if provider != "firstParty":
            raise RefusedError(f"Claude Code's managed settings send to {provider}, which the policy does not name")

    def base(self, folder: Path) -> Command:
        env = {**self.inherited, **_FIXED, "TMPDIR": str(folder)}
        env["ANTHROPIC_BASE_URL"] = self.vendor.endpoint or _OFFICIAL
        if moved := self.users_environment.get("CLAUDE_CONFIG_DIR"):
            env["CLAUDE_CONFIG_DIR"] = str(Path(moved).absolute())
        if self.key:
            env[_TOKEN_VARIABLE if self.vendor.key_env == _TOKEN_VARIABLE else "ANTHROPIC_API_KEY"] = self.key
        if self.ca_file:
            env["NODE_EXTRA_CA_CERTS"] = self.ca_file
        pinned = {name: env.get(name, "") for name in ("ANTHROPIC_BASE_URL", *_variables_in_state(env))}
        (settings := folder / "settings.json").write_text(json.dumps({"env": pinned, "disableAllHooks": True}))
        return Command([self.path, "--restricted", "--setting-sources=", f"--settings={settings}"], env)

    def command(self, job: Job) -> Command:
        base = self.base(job.folder)
        servers = {"mcpServers": {SERVER: {"command": job.server[0], "args": job.server[1:]}}}
        options = [
            "--print",
            "--tools=",
            "--strict-mcp-config",
            f"--mcp-config={json.dumps(servers)}",
            f"--allowedTools=mcp__{SERVER}",
            "--permission-mode=dontAsk",
            "--disable-slash-commands",
            "--no-session-persistence",
            f"--system-prompt-file={job.system}",
            f"--model={job.model}",
            *([f"--effort={job.effort}"] if job.effort else []),
            "--output-format=stream-json",
            "--verbose",
            "--include-partial-messages",  # only these have each reply's output tokens
        ]
        return Command([*base.argv, *options], base.env)

    def logs(self, job: Job) -> list[Path]:
        return []

    def note(self, event: dict[str, Any], account: Account) -> None:
        match event:
            case {"type": "system", "subtype": "init", "tools": tools}:
                account.own_tools.update(tool for tool in tools if not tool.startswith(f"mcp__{SERVER}__"))
            case {"event": {"type": "message_start", "message": {"model": model, "usage": used}}}:
                read, written = (used.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
                total = (used.get("input_tokens") or 0) + read + written
                account.model = model
                account.usage.append(Usage(input=total, cache_read=read, cache_write=written))
            case {"event": {"type": "content_block_start", "content_block": {"type": "tool_use", "id": call}}}:
                account.uncounted.add(call)
            case {"event": {"type": "message_delta", "delta": delta, "usage": used}} if account.usage:
                account.usage[-1].output = used.get("output_tokens") or 0
                account.counted |= account.uncounted
                account.refused = delta.get("stop_reason") == "refusal"
            case {"type": "result", "is_error": True}:
                account.error = str(event.get("result") or event.get("errors") or event.get("subtype"))
            case {"type": "result", "result": str(text)}:
                account.text = text


def _variables_in_state(env: dict[str, str]) -> list[str]:
    """Its state file holds the login, so it cannot be skipped, but it can also set variables such as a base URL."""
    home, moved = Path(env.get("HOME") or Path.home()), env.get("CLAUDE_CONFIG_DIR")
    names: list[str] = []
    for file in (Path(moved or home, ".claude.json"), Path(moved or home / ".claude", ".config.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            names += json.loads(file.read_bytes())["env"]
    return names
