"""Real coding agents, run where they can reach nothing but a scripted vendor."""

import json
import shlex
import socket
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.vendor import Handler, Raw, Vendor
from tests.support.wire import Asked, Say, messages_events, responses_events

PACKAGES = {"claude": "@anthropic-ai/claude-code@2.1.358", "codex": "@openai/codex@0.177.4"}
BINARIES = {"claude": "@anthropic-ai/claude-code-linux-*/claude", "codex": ".bin/codex"}
OURS = "mcp__planlock"
# Holds the namespace open, and hands out a socket that listens inside it.
_HOLDER = """
import fcntl, socket, struct
listener = socket.socket()
fcntl.ioctl(listener, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
listener.bind(("127.0.0.1", 0))
listener.listen()
parent = socket.socket(fileno=0)
socket.send_fds(parent, [b"."], [listener.fileno()])
parent.recv(1)
"""


@contextmanager
def loopback_only(programs: dict[str, Path], folder: Path, handler=None):
    """Yields a vendor in a new network namespace, and fills `folder` with commands that run the programs there."""
    ours, theirs = socket.socketpair()
    with subprocess.Popen(["unshare", "-rn", sys.executable, "-c", _HOLDER], stdin=theirs) as holder, ours:
        theirs.close()
        [descriptor] = socket.recv_fds(ours, 1, 1)[1]
        folder.mkdir()
        for name, path in programs.items():
            enter = f"nsenter --user --net --preserve-credentials --target {holder.pid}"
            (folder / name).write_text(f'#!/bin/sh\nexec {enter} {shlex.quote(str(path))} "$@"\n')
            (folder / name).chmod(0o755)
        with Vendor(listener=socket.socket(fileno=descriptor), handler=handler or AgentHandler) as vendor:
            try:
                yield vendor
            finally:
                vendor.shutdown()


class AgentHandler(Handler):
    """Takes whatever a program sends. A script names our tools plainly, and a program's own as `own:NAME`."""

    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.received.append(f"{self.headers}{content}")
        self.server.paths.append(route := urlsplit(self.path).path)
        if not route.endswith(("/messages", "/responses")):
            return self.send(self.server.script.get(route, Raw(404)))
        read, events = (_from_claude, _to_claude) if route.endswith("/messages") else (_from_codex, _to_codex)
        reply = self.server.reply_to(asked := read(json.loads(content)))
        with suppress(ConnectionError):
            return self.stream(events(reply, asked.body["model"])) if isinstance(reply, Say) else self.send(reply)


def _text(content):
    if isinstance(content, str):
        return content
    return "\n".join(_text(part.get("text") or part.get("content") or "") for part in content)


def _from_claude(body):
    said = [_text(message["content"]) for message in body["messages"] if message["role"] == "user"]
    tools = {tool["name"]: (tool.get("description"), tool.get("input_schema")) for tool in body.get("tools", ())}
    return Asked("claude-code", body, _text(body["system"]), said, tools)


def _from_codex(body):
    said, system, tools = [], [body.get("instructions", "")], {}
    for item in [*body["input"], {"tools": body.get("tools", ())}]:
        for group in item.get("tools", ()):
            prefix = f"{OURS}__" * (group.get("name") == OURS)
            for tool in group.get("tools", [group]):
                tools[prefix + tool.get("name", tool["type"])] = (tool.get("description"), tool.get("parameters"))
        if text := item.get("output") or item.get("content"):
            {"developer": system, "assistant": []}.get(item.get("role"), said).append(_text(text))
    return Asked("codex", body, "\n".join(system), said, tools)


def _to_claude(say, model):
    calls = [(name[4:] if name.startswith("own:") else f"{OURS}__{name}", given) for name, given in say.calls]
    first, *rest = messages_events(replace(say, calls=calls), model)
    first["message"]["id"] = f"msg_{uuid.uuid4().hex}"  # it joins replies that share an id
    return [first, *rest]


def _to_codex(say, model):
    *opening, last = responses_events(say, model)
    last["response"]["usage"]["total_tokens"] = say.usage[0] + say.usage[2]
    yield from opening
    for item in last["response"]["output"]:
        if item["type"] == "function_call":
            item |= {"name": item["name"][4:]} if item["name"].startswith("own:") else {"namespace": OURS}
            if not item["arguments"].startswith("{"):  # a patch or a script
                item |= {"type": "custom_tool_call", "input": item.pop("arguments")}
        yield {"type": "response.output_item.done", "item": item}
    yield last
