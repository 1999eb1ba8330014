"""A loopback vendor that stalls, cuts streams or returns rubbish."""

import json
import time
from contextlib import suppress

from tests.support.vendor import Handler, Raw, Vendor


def _raw(body, status=200, kind="text/event-stream"):
    return lambda handler, events: handler.send(Raw(status, body, kind=kind))


def _rewritten(change):
    """The right reply, with `change(key, value)` applied to each plain value."""

    def walk(key, value):
        if isinstance(value, dict):
            return {name: walk(name, item) for name, item in value.items()}
        return [walk(key, item) for item in value] if isinstance(value, list) else change(key, value)

    return lambda handler, events: Handler.stream(handler, walk("", events))


def _trickle(handler, events):
    """Keep-alive comments, until the client leaves."""
    handler.send(Raw(200, "", {}, "text/event-stream"), missing=10**9)
    with suppress(OSError):
        while True:
            handler.wfile.write(b": wait\n\n")
            time.sleep(0.1)


MISHAPS = {
    "silence": lambda handler, events: handler.rfile.read(1),
    "silence midway": lambda handler, events: (Handler.stream(handler, events[:1], 1000), handler.rfile.read(1)),
    "trickle": _trickle,
    "hang-up": lambda handler, events: None,
    "cut between events": lambda handler, events: Handler.stream(handler, events[:1]),
    "cut in an event": lambda handler, events: Handler.stream(handler, events[:1], 1000),
    "no events": _raw(""),
    "a web page": _raw("<h1>Sign in</h1>", kind="text/html"),
    "a proxy's error": _raw("\x00\x1b[2J<h1>Bad gateway", 502, "text/html"),
    "not JSON": _raw("event: message_start\ndata: {\x00\n\n"),
    "another shape": _raw(f"event: message_start\ndata: {json.dumps([1, None])}\n\n"),
    "deep JSON": _raw(f"event: message_start\ndata: {'[' * 100_000}\n\n"),
    "not gzip": lambda handler, events: handler.send(Raw(200, "x", {"content-encoding": "gzip"}, "text/event-stream")),
    "nulls": _rewritten(lambda key, value: value if key == "type" else None),
    "negative counts": _rewritten(lambda key, value: -(10**6) if key.endswith("tokens") else value),
    "huge counts": _rewritten(lambda key, value: 10**400 if key.endswith("tokens") else value),
    "half a character": _rewritten(lambda key, value: f"{value}\ud83d" if key in ("name", "model") else value),
}


class _Handler(Handler):
    def stream(self, events, missing=0):
        if not self.server.mishaps:
            return super().stream(events, missing)
        self.server.last_mishap = self.server.mishaps.pop(0)
        return MISHAPS[self.server.last_mishap](self, list(events))


class UnreliableVendor(Vendor):
    """Each name in `mishaps` spoils one reply."""

    def __init__(self):
        super().__init__(handler=_Handler)
        self.mishaps, self.last_mishap = [], None
