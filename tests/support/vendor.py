"""A loopback server that stands in for every vendor, rejects malformed requests, and answers from a script."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.support.wire import ROUTES, Malformed, Say, as_direct, require

KEY = "dummy-key-for-loopback"
OPENINGS = {
    "You are the planner. Study": "plan",
    "You are reviewing another model's plan": "review_plan",
    "You are the planner, and you rule": "rule",
    "You raised the blocker": "rebut",
    "You are the implementer": "implement",
    "You are reviewing a change": "review_diff",
    "You are strengthening": "strengthen",
}


@dataclass
class Raw:
    status: int
    body: str = '{"error": {"message": "No."}}'
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})
    kind: str = "application/json"


@dataclass
class Broken:
    """A stream that ends after its first events, perhaps with an error event."""

    error: dict | None = None
    mid_chunk: bool = False


def answer(**arguments):
    return Say([("answer", arguments)])


def call(name, /, **arguments):
    return Say([(name, arguments)])


def role_of(asked):
    return next(role for opening, role in OPENINGS.items() if opening in asked.prompt[:300])


class Vendor(ThreadingHTTPServer):
    """`script` maps a role to its replies, or to functions of the request. The last one repeats."""

    def __init__(self, tls=None, listener=None, handler=None):
        super().__init__(("127.0.0.1", 0), handler or Handler, bind_and_activate=not listener)
        if listener:
            self.socket.close()
            self.socket, self.server_port = listener, listener.getsockname()[1]
        self.script = {"review_plan": [answer(findings=[])], "review_diff": [answer(findings=[])]}
        self.requests = []
        self.received = []  # headers and body, as text
        self.rejected = []
        self.paths = []
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def asked(self, role):
        return [asked for asked in self.requests if role_of(asked) == role]

    def reply_to(self, asked):
        self.requests.append(asked)
        replies = self.script[role_of(asked)]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return reply(asked) if callable(reply) else reply


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        content = self.rfile.read(int(self.headers["content-length"])).decode()
        self.server.received.append(f"{self.headers}{content}")
        try:
            self.server.paths.append(self.path)
            route, body, key = as_direct(urlsplit(self.path).path, json.loads(content), self.headers)
            require(route in ROUTES and key == f"Bearer {KEY}", "wrong path or key")
            require(self.path != "/v1/messages" or self.headers["anthropic-version"], "no API version")
            read, events = ROUTES[route]
            asked = read(body)
            require(asked.body["stream"] is True, "only streams are served")
            reply = self.server.reply_to(asked)
        except (Malformed, KeyError) as fault:
            self.server.rejected.append(repr(fault))
            reply = Raw(400, json.dumps({"error": {"message": repr(fault)}}))
        with suppress(ConnectionError):  # some tests kill the client
            if isinstance(reply, Broken):
                first = list(events(Say(text="Well"), asked.body["model"]))[: 1 if "chat" in self.path else 2]
                self.stream(first + ([reply.error] if reply.error else []), missing=1000 * reply.mid_chunk)
            elif isinstance(reply, Say):
                self.stream(events(reply, asked.body["model"]))
            else:
                self.send(reply)

    def stream(self, events, missing=0):
        lines = ((f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in events)
        self.send(Raw(200, "".join(lines), {}, "text/event-stream"), missing)

    def send(self, raw, missing=0):
        self.send_response(raw.status)
        length = str(len(raw.body.encode()) + missing)
        for name, value in {"content-type": raw.kind, "content-length": length, **raw.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(raw.body.encode())
