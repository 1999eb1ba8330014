"""The protocol side. Each call runs in a process of its own, so that it reads fresh settings and can be cancelled."""

import json
import secrets
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pipeline.checks.secrets import redacted_throughout
from pipeline.core.errors import PlanlockError
from pipeline.core.settings import Settings
from pipeline.core.text import clip, did_you_mean
from pipeline.guard.mcp.tools import tools_of
from pipeline.policy.secrets import Redactor
from pipeline.record.journal import append_durably
from pipeline.workspace.arguments import ArgumentError, command_for, schema_of
from pipeline.workspace.git import Repository
from pipeline.workspace.project import Project

Context = ServerRequestContext[Any]
Result = types.CallToolResult | types.InputRequiredResult
_YES_OR_NO = {"type": "object", "properties": {"run": {"type": "boolean", "title": "Run it"}}, "required": ["run"]}


class _UnansweredError(Exception):
    """Newer clients take a question as the call's result, and call again with the answer."""


def serve(repository: Repository, python: str | None, policy: Path | None) -> None:
    calls = _Calls(repository, {"python": python, "policy": policy and str(policy.absolute())})
    server = Server("planlock", version=version("planlock"), on_list_tools=calls.offered, on_call_tool=calls.call)

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)


class _Calls:
    def __init__(self, repository: Repository, options: dict[str, Any]) -> None:
        self._root, self._options = repository.root, options
        self._log_file = repository.git_folder / "planlock" / "mcp.log"
        self._questions: dict[str, str] = {}  # by a token that answers it once

    async def offered(self, context: Context, params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=tool.description or f"Run `{shlex.join(tool.command)}`.",
                input_schema=schema_of(tool),
                annotations=types.ToolAnnotations(
                    read_only_hint=not (tool.outputs or tool.confirm or name == "review")
                ),
            )
            for name, tool in tools_of(Project(self._root).settings).items()
        ]
        return types.ListToolsResult(tools=tools)

    async def call(self, context: Context, params: types.CallToolRequestParams) -> Result:
        try:
            tools = tools_of(Project(self._root).settings)
            if (tool := tools.get(params.name)) is None:
                raise ArgumentError(f"there is no tool {params.name}{did_you_mean(params.name, tools)}")
            argv = command_for(tool, params.arguments or {})
            if tool.confirm:
                await self._require_yes(context, params, f"Run `{shlex.join(argv)}` in {self._root}?")
        except _UnansweredError as unanswered:
            self._log(params, "asked")
            self._questions[token := secrets.token_hex(16)] = str(unanswered)
            asked = types.ElicitRequestFormParams(message=str(unanswered), requested_schema=_YES_OR_NO)
            return types.InputRequiredResult(
                input_requests={"confirm": types.ElicitRequest(params=asked)}, request_state=token
            )
        except PlanlockError as error:
            self._log(params, f"rejected: {error}")
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        self._log(params, "started")
        ending = "cancelled"
        try:
            done = await self._work(
                {**self._options, "tool": params.name, "values": params.arguments or {}, "argv": argv}
            )
            ending = done["ending"]
        finally:
            self._log(params, ending)
        content = [types.TextContent(text=done["text"])]
        return types.CallToolResult(content=[*content], structured_content=done.get("report"), is_error=done["failed"])

    async def _require_yes(self, context: Context, params: types.CallToolRequestParams, question: str) -> None:
        abilities = context.session.client_capabilities
        if not (abilities and abilities.elicitation):
            raise ArgumentError(f"{params.name} needs the person's yes, and this client cannot ask for it")
        if context.session.can_send_request:
            reply: object = await context.session.elicit_form(question, _YES_OR_NO, context.request_id)
        elif self._questions.pop(params.request_state or "", None) == question:
            reply = (params.input_responses or {}).get("confirm")
        else:
            raise _UnansweredError(question)
        if not (
            isinstance(reply, types.ElicitResult)
            and reply.action == "accept"
            and (reply.content or {}).get("run") is True
        ):
            raise ArgumentError("the person did not agree, so nothing ran")

    async def _work(self, order: dict[str, Any]) -> Any:
        argv = [sys.executable, "-P", "-m", "pipeline.guard.mcp.worker", json.dumps(order)]
        process = await anyio.open_process(argv, cwd=self._root, stdin=subprocess.DEVNULL, stderr=None)
        try:
            assert process.stdout
            output = b"".join([chunk async for chunk in process.stdout])
        except BaseException:
            process.terminate()  # it then ends its sandboxes and removes its copies
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await process.aclose()
        crashed = {
            "text": "a fault in planlock; the server's log has the traceback",
            "failed": True,
            "ending": "crashed",
        }
        return json.loads(output) if process.returncode == 0 else crashed

    def _log(self, params: types.CallToolRequestParams, ending: str) -> None:
        entry = {
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "tool": params.name,
            "arguments": params.arguments,
            "ending": ending,
        }
        redact = Redactor(Settings())
        self._log_file.parent.mkdir(exist_ok=True)
        append_durably(
            self._log_file,
            json.dumps(redacted_throughout(entry, lambda text: clip(redact(text), 2000))).encode() + b"\n",
        )
