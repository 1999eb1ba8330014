"""Codex, in a home of its own that holds only our settings and a link to the user's login."""

import json
from pathlib import Path
from typing import Any

from pipeline.core.errors import RefusedError
from pipeline.core.text import listing
from pipeline.models.conversation import Usage
from pipeline.models.programs.process import Command
from pipeline.models.programs.program import LONGEST_TOOL_SECONDS, SERVER, AbsentError, Account, Job, Program

_OFFICIAL = "https://api.openai.com/v1"
_KEY_VARIABLE = "PLANLOCK_VENDOR_KEY"
_SETTINGS = {
    "approval_policy": "never",
    "web_search": "disabled",
    "agents.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "analytics.enabled": False,
    "feedback.enabled": False,
    "check_for_update_on_startup": False,
}
# No setting removes these tools: they come with the model's entry in Codex's catalogue.
_WITHOUT_TOOLS: dict[str, object] = {
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "tool_mode": None,
    "multi_agent_version": None,
    "supports_search_tool": False,
    "node_repl_disabled": True,
    "experimental_supported_tools": [],
    "truncation_policy": {"mode": "tokens", "limit": 100_000},  # our tools page their own results
}
_OWN_TOOLS = ("command_execution", "file_change", "web_search", "collab_tool_call")


class Codex(Program):
    title = "Codex"
    executable = "codex"
    package = "@openai/codex"
    call_id_key = "callId"

    def examine(self) -> None:
        if not self.key:
            fix = 'run `codex login`, with cli_auth_credentials_store = "file" in its config.toml'
            self.query("login", "status", if_refused=AbsentError(f"Codex has no login in {self._login}; {fix}"))
        if servers := self.query_json(lambda rows: [r["name"] for r in rows if r["enabled"]], "mcp", "list", "--json"):
            raise RefusedError(f"this machine gives Codex the MCP server {listing(servers)}; use api: openai instead")
        # All that are on, and not a list of ours, so that what a newer version adds is off as well.
        rows = filter(None, map(str.split, self.query("features", "list").splitlines()))
        self._features = [row[0] for row in rows if row[-1] == "true" and row[1] != "removed"]
        self._catalogue = self.query_json(_by_name, "debug", "models", "--bundled")

    @property
    def _login(self) -> Path:
        home = self.users_environment.get("CODEX_HOME") or Path(self.inherited.get("HOME") or Path.home(), ".codex")
        return Path(home, "auth.json").absolute()

    def base(self, folder: Path) -> Command:
        """Whatever its flags say, Codex sends the AGENTS.md and the skills that it finds in its home and the user's."""
        (home := folder / "home/.codex").mkdir(parents=True)
        env = {**self.inherited, "HOME": str(home.parent), "CODEX_HOME": str(home), "TMPDIR": str(folder)}
        if self.key:
            env[_KEY_VARIABLE] = self.key
        elif self._login.is_file():  # links, so that a refreshed login is saved, under the lock that others take
            for file in (self._login, self._login.with_suffix(".lock")):
                (home / file.name).symlink_to(file)
        if self.ca_file:
            env["CODEX_CA_CERTIFICATE"] = self.ca_file
        return Command([self.path], env)

    def command(self, job: Job) -> Command:
        base = self.base(job.folder)
        like = self._catalogue.get(job.model) or next(iter(self._catalogue.values()))
        entry = {**like, "slug": job.model, **_WITHOUT_TOOLS}
        (catalogue := job.folder / "models.json").write_text(json.dumps({"models": [entry]}))
        server = {
            "command": job.server[0],
            "args": job.server[1:],
            "required": True,
            "default_tools_approval_mode": "approve",
            "tool_timeout_sec": LONGEST_TOOL_SECONDS,
        }
        settings = {
            **_SETTINGS,
            **self._route(),
            **{f"mcp_servers.{SERVER}.{key}": value for key, value in server.items()},
            **({"model_reasoning_effort": job.effort} if job.effort else {}),
            "model_catalog_json": str(catalogue),
            "model_instructions_file": str(job.system),
        }
        lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items())
        Path(base.env["CODEX_HOME"], "config.toml").write_text("".join(lines), "utf-8")
        options = ["--json", "--strict-config", "--ignore-rules", "--skip-git-repo-check", "--sandbox=read-only"]
        options += [f"--disable={feature}" for feature in self._features]
        return Command([*base.argv, "exec", *options, f"--model={job.model}", "-"], base.env)

    def _route(self) -> dict[str, object]:
        if not (self.key or self.vendor.endpoint):
            return {"model_provider": "openai"}
        provider: dict[str, object] = {"name": SERVER, "base_url": self.vendor.endpoint or _OFFICIAL}
        provider |= {"env_key": _KEY_VARIABLE} if self.key else {"requires_openai_auth": True}
        return {"model_provider": SERVER} | {f"model_providers.{SERVER}.{key}": it for key, it in provider.items()}

    def logs(self, job: Job) -> list[Path]:
        """Its stdout has no usage until the very end, which is too late for a budget."""
        return sorted(job.folder.glob("home/.codex/sessions/**/*.jsonl"))

    def note(self, event: dict[str, Any], account: Account) -> None:
        match event:
            case {"type": "response_item", "payload": {"type": "function_call", "call_id": call}}:
                account.uncounted.add(call)
            case {"type": "token_usage_record", "payload": {"usage": used} as record}:
                names = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
                total, read, written, output = (used.get(name) or 0 for name in names)
                account.model = record.get("model") or account.model
                account.usage.append(Usage(input=total, cache_read=read, cache_write=written, output=output))
                account.counted |= account.uncounted
            case {"item": {"type": kind}} if kind in _OWN_TOOLS:
                account.own_tools.add(kind)
            case {"item": {"type": "agent_message", "text": str(text)}}:
                account.text = text
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                account.error = message


def _by_name(catalogue: dict[str, Any]) -> dict[str, dict[str, Any]]:
    first, *rest = catalogue["models"]
    return {model["slug"]: model for model in (first, *rest)}
