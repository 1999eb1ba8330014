"""GitLab's API and a merge request pipeline's environment."""

import re
import zlib

from tests.support.forge import TOKEN, FakeForge, Refusal

MR = "/projects/42/merge_requests/7"


def user(login):
    return {"username": login, "id": zlib.crc32(login.encode())}


class FakeGitLab(FakeForge):
    BOT = "project_42_bot_0a1b"
    PREFIX = "/gitlab/api/v4"
    ROUTES = (
        ("GET", "/user", "me"),
        ("GET", MR, "pull"),
        ("GET", f"{MR}/notes", "list_notes"),
        ("POST", f"{MR}/notes", "say"),
        ("PUT", rf"{MR}/notes/(\d+)", "edit"),
        ("GET", f"{MR}/discussions", "list_threads"),
        ("POST", f"{MR}/discussions", "add_thread"),
        ("PUT", rf"{MR}/discussions/t(\d+)", "resolve"),
        ("GET", f"{MR}/versions", "list_versions"),
        ("GET", f"{MR}/approvals", "list_approvals"),
        ("GET", f"{MR}/resource_label_events", "events"),
        ("GET", r"/projects/42/members/all/(\d+)", "member"),
    )

    def __init__(self, folder):
        super().__init__(folder)
        self.versions, self.approvals, self.quick_actions = [], [], []

    def environment(self, folder, event=None):
        return {
            "CI": "true",
            "GITLAB_CI": "true",
            "CI_API_V4_URL": self.url + self.PREFIX,
            "CI_PROJECT_ID": "42",
            "CI_PROJECT_URL": f"{self.url}/acme/shop",
            "CI_COMMIT_SHA": self.list_versions()[0]["head_commit_sha"],
            "CI_DEFAULT_BRANCH": "main",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_PROJECT_ID": "42",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "GITLAB_TOKEN": TOKEN,
        }

    def login_of(self, note):
        return note["author"]["username"]

    def approve(self, login):
        self.list_versions()
        self.approvals.append({"user": user(login)})
        self.say("approved this merge request", login)["system"] = True

    def authenticate(self, headers):
        if headers["private-token"] != TOKEN:
            raise Refusal(401, "401 Unauthorized")

    def me(self):
        return user(self.BOT)

    def pull(self):
        facts = {"description": self.description, "draft": self.draft, "labels": list(self.labels)}
        projects = {"source_project_id": 43 if self.fork else 42, "target_project_id": 42}
        return {"sha": self.head, "target_branch": "main", "author": user(self.author), **facts, **projects}

    def list_notes(self):
        return sorted(self.comments + self.inline, key=lambda note: -note["id"])

    def list_threads(self):
        return [{"id": f"t{note['id']}", "notes": [note]} for note in self.comments + self.inline]

    def list_versions(self):
        if not self.versions or self.versions[0]["head_commit_sha"] != self.head:
            commits = self.head, self.git("merge-base", "main", "work"), self.git("rev-parse", "main")
            names = "head_commit_sha", "base_commit_sha", "start_commit_sha"
            self.versions.insert(0, {**dict(zip(names, commits, strict=True)), "created_at": self.now()})
        return self.versions

    def list_approvals(self):
        return {"approved_by": self.approvals}

    def events(self):
        return [
            {"id": 1, "action": "add", "user": user(by), "label": {"name": name}} for name, by in self.labels.items()
        ]

    def member(self, number):
        if int(number) not in [user(login)["id"] for login in self.writers]:
            raise Refusal(404, "404 Not found")
        return {"access_level": 30}

    def say(self, body, by=None):
        self.comments.append(self.new_note(body, by or self.BOT))
        return self.comments[-1]

    def new_note(self, body, login):
        self.quick_actions += re.findall(r"^/\w+", body.replace("\r", ""), re.MULTILINE)
        return {
            "id": next(self.ids),
            "author": user(login),
            "body": body.strip(),
            "system": False,
            "created_at": self.now(),
        }

    def edit(self, number, body):
        note = next(note for note in self.comments + self.inline if note["id"] == int(number))
        note["body"] = self.new_note(body, "")["body"]
        return note

    def resolve(self, number, resolved):
        next(note for note in self.inline if note["id"] == int(number))["resolved"] = resolved
        return {}

    def add_thread(self, body, position):
        version = self.list_versions()[0]
        is_current = all(
            position.get(f"{side}_sha") == version[f"{side}_commit_sha"] for side in ("base", "start", "head")
        )
        place = position["new_path"], position.get("old_line"), position.get("new_line")
        if not (
            is_current
            and position["old_path"]
            and position["position_type"] == "text"
            and place in self.diff_lines(self.head)
        ):
            raise Refusal(400, '400 Bad request - Note {:line_code=>["must be a valid line code"]}')
        self.inline.append(
            self.new_note(body, self.BOT) | {"type": "DiffNote", "position": position, "resolved": False}
        )
        return {}
