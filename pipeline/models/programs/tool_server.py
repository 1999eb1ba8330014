"""A private MCP server for one program. It runs no tool: each call waits in a queue until it is given a result."""

import asyncio
import json
import socket
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pipeline.core.errors import PlanlockError
from pipeline.models.programs import relay
from pipeline.models.programs.program import SERVER


@dataclass(frozen=True)
class WaitingCall:
    name: str
    arguments: str
    meta: dict[str, Any]
    result: Future[types.CallToolResult] = field(default_factory=Future)

    def finish(self, text: str, *, failed: bool) -> None:
        if self.result.set_running_or_notify_cancel():
            self.result.set_result(types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed))


@contextmanager
def serving(tools: list[dict[str, Any]], folder: Path, calls: SimpleQueue[WaitingCall]) -> Iterator[list[str]]:
    """Yields the command that reaches the server. Only the owner of `folder` can."""

    async def list_tools(_context: object, _parameters: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[types.Tool(**tool) for tool in tools])

    async def call_tool(_context: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        calls.put(call := WaitingCall(asked.name, json.dumps(asked.arguments or {}), dict(asked.meta or {})))
        return await asyncio.wrap_future(call.result)

    async def serve(connection: socket.socket) -> None:
        server: Server[Any] = Server(SERVER, on_list_tools=list_tools, on_call_tool=call_tool)
        source, sink = connection.makefile("r", encoding="utf-8"), connection.makefile("w", encoding="utf-8")
        with connection, source, sink:
            async with stdio_server(anyio.wrap_file(source), anyio.wrap_file(sink)) as (incoming, outgoing):
                await server.run(incoming, outgoing, server.create_initialization_options())

    def attend(connection: socket.socket) -> None:
        try:
            anyio.run(serve, connection)
        except* OSError:  # the program is ended in the middle of its last call
            pass

    def accept() -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=attend, args=(listener.accept()[0],), daemon=True).start()

    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(address := str(folder / "mcp"))
        except OSError as error:
            raise PlanlockError(f"cannot make a socket in {folder} ({error}); set TMPDIR to a short path") from None
        listener.listen()
        threading.Thread(target=accept, daemon=True).start()
        try:
            yield [sys.executable, "-I", "-S", relay.__file__, address]
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
