"""A real Gitea on loopback, with a repository that an organisation owns."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[queue]
TYPE = immediate
"""
PASSWORD = "dummy-password-1"


class RealGitea:
    def __init__(self, url):
        self.url, self.remote = url, url.replace("://", f"://author:{PASSWORD}@") + "/acme/shop.git"
        self.requests = []
        self._client = httpx2.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60)

    def call(self, login, method, path, /, **body):
        response = self._client.request(method, path, auth=(login, PASSWORD), json=body or None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def on_repository(self, login, method, path, /, **body):
        return self.call(login, method, f"/repos/acme/shop/{path}", **body)

    def populate(self):
        self.call("admin", "POST", "/orgs", username="acme")
        self.call("admin", "POST", "/orgs/acme/repos", name="shop", default_branch="main", private=True)
        for login in ("author", "maintainer", "planlock-bot"):
            self.add_person(login, "write")
        scopes = ["write:repository", "write:issue", "read:user"]
        self.token = self.call("planlock-bot", "POST", "/users/planlock-bot/tokens", name="ci", scopes=scopes)["sha1"]

    def add_person(self, login, access):
        account = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
        self.call("admin", "POST", "/admin/users", must_change_password=False, **account)
        rights = {"permission": access, "units_map": dict.fromkeys(["repo.code", "repo.issues", "repo.pulls"], access)}
        team = self.call("admin", "POST", "/orgs/acme/teams", name=login, includes_all_repositories=True, **rights)
        self.call("admin", "PUT", f"/teams/{team['id']}/members/{login}")

    def pull_at(self, head):
        """Gitea takes a moment to notice a push."""
        return until(lambda: (pull := self.on_repository("author", "GET", "pulls/1"))["head"]["sha"] == head and pull)

    def environment(self, folder, event="pull_request", **payload):
        (folder / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}, **payload}))
        return {
            "GITEA_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": f"{self.url}/api/v1",
            "GITEA_TOKEN": self.token,
        }


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if result := condition():
                return result
        time.sleep(0.2)
    raise TimeoutError


@contextmanager
def running_gitea(port):
    with tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), "nobody" if os.geteuid() == 0 else None  # it will not run as root
        (folder / "app.ini").write_text(SETTINGS.format(port=port, folder=folder))
        for path in (folder, folder / "app.ini") if user else ():
            shutil.chown(path, user)
        gitea = [shutil.which("gitea"), "-w", folder, "-c", folder / "app.ini"]
        options = {
            "user": user,
            "cwd": folder,
            "env": {"HOME": name, "PATH": os.defpath, "USER": user or "gitea"},
            "stdout": subprocess.DEVNULL,
        }
        with subprocess.Popen([*gitea, "web"], **options) as server:
            try:
                forge = RealGitea(f"http://127.0.0.1:{port}")
                until(lambda: httpx2.get(f"{forge.url}/api/healthz", trust_env=False).is_success)
                admin = ["--username", "admin", "--password", PASSWORD, "--email", "admin@example.com", "--admin"]
                subprocess.run(
                    [*gitea, "admin", "user", "create", *admin, "--must-change-password=false"], check=True, **options
                )
                forge.populate()
                yield forge
            finally:
                server.terminate()
