"""Loopback forges that refuse what the real ones refuse, over a real git remote."""

import json
import re
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "dummy-forge-token"


class Refusal(Exception):
    def __init__(self, status, message="No.", headers=None, after_doing=False):
        self.status, self.message, self.headers, self.after_doing = status, message, headers or {}, after_doing


class FakeForge(ThreadingHTTPServer):
    """One pull request, number 7, by `author`, from the branch `work` of a bare repository."""

    PREFIX = ""
    ROUTES = ()

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.remote, self.url = folder, folder.as_uri(), f"http://127.0.0.1:{self.server_port}"
        folder.mkdir()
        self.git("init", "-q", "--bare", "-b", "main")
        self.requests = []  # (method, path, body)
        self.faults = []  # (method, path pattern, Refusal), each used once
        self.unknown = []
        self.read_only = False
        self.page_size = 100
        self.writers = {"author", "maintainer"}
        self.author, self.description, self.draft, self.fork = "author", None, False, False
        self.labels = {}  # name -> who added it
        self.comments, self.inline = [], []
        self.ids = count(100)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def git(self, *args):
        return subprocess.run(
            ["git", *args], cwd=self.folder, capture_output=True, text=True, check=True
        ).stdout.strip()

    @property
    def head(self):
        return self.git("rev-parse", "work")

    @property
    def writes(self):
        return [request for request in self.requests if request[0] != "GET"]

    @property
    def summaries(self):
        return [comment["body"] for comment in self.comments if self.login_of(comment) == self.BOT]

    @property
    def summary(self):
        (only,) = self.summaries
        return only

    def now(self):
        return (datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self.ids))).isoformat()

    def diff_lines(self, commit):
        """Each (path, old number, new number) that the forge's own diff shows."""
        lines, path, old, new = set(), None, None, None
        for row in self.git("-c", "core.quotePath=false", "diff", "-M", f"main...{commit}").split("\n"):
            if row.startswith("diff --git"):
                path, old = row.rpartition(" b/")[2], None
            elif hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
                old, new = int(hunk[1]), int(hunk[2])
            elif old is not None and row[:1] in ("+", "-", " "):
                lines.add((path, None if row[0] == "+" else old, None if row[0] == "-" else new))
                old, new = old + (row[0] != "+"), new + (row[0] != "-")
        return lines

    def answer(self, method, path, query, body, headers):
        self.requests.append((method, path, body))
        self.authenticate(headers)
        fault = next((f for f in self.faults if f[0] == method and re.search(f[1], path)), None)
        if fault:
            self.faults.remove(fault)
            if not fault[2].after_doing:
                raise fault[2]
        if self.read_only and method != "GET":
            raise Refusal(403, "Resource not accessible by integration")
        for verb, pattern, name in self.ROUTES:
            if verb == method and (found := re.fullmatch(self.PREFIX + pattern, path)):
                content = getattr(self, name)(*found.groups(), **body)
                if fault:
                    raise fault[2]
                return self.paged(content, path, query) if isinstance(content, list) else (content, {})
        self.unknown.append((method, path))
        raise Refusal(404, "Not Found")

    def paged(self, rows, path, query):
        size, page = min(int(query.get("per_page", 20)), self.page_size), int(query.get("page", 1))
        following = f'<{self.url}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        return rows[(page - 1) * size : page * size], {"link": following} if len(rows) > page * size else {}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        address, length = urlsplit(self.path), int(self.headers["content-length"] or 0)
        body = json.loads(self.rfile.read(length)) if length else {}
        try:
            status = 201 if self.command == "POST" and not address.path.endswith("/reviews") else 200
            content, headers = self.server.answer(
                self.command, address.path, dict(parse_qsl(address.query)), body, self.headers
            )
        except Refusal as refusal:
            status, content, headers = refusal.status, {"message": refusal.message}, refusal.headers
        self.send_response(status)
        encoded = json.dumps(content).encode()
        for name, value in {"content-type": "application/json", "content-length": len(encoded), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(encoded)

    do_GET = do_POST = do_PATCH = do_PUT = serve
