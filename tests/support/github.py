"""GitHub Enterprise's API and an Actions job's environment, for one pull request."""

import json

from tests.support.forge import TOKEN, FakeForge, Refusal

REPO = "/v3/repos/acme/shop"


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class FakeGitHub(FakeForge):
    BOT = "github-actions[bot]"
    PREFIX = "/api"
    ROUTES = (
        ("GET", "/v3/user", "refuse_user"),
        ("POST", "/graphql", "viewer"),
        ("GET", f"{REPO}/pulls", "pulls"),
        ("GET", f"{REPO}/pulls/7", "pull"),
        ("GET", f"{REPO}/issues/7/comments", "list_comments"),
        ("POST", f"{REPO}/issues/7/comments", "say"),
        ("PATCH", rf"{REPO}/(issues|pulls)/comments/(\d+)", "edit"),
        ("GET", f"{REPO}/issues/7/events", "events"),
        ("GET", f"{REPO}/pulls/7/comments", "list_inline"),
        ("GET", f"{REPO}/pulls/7/reviews", "list_reviews"),
        ("POST", f"{REPO}/pulls/7/reviews", "add_review"),
        ("GET", f"{REPO}/collaborators/([^/]+)/permission", "permission"),
        ("GET", rf"{REPO}/commits/(\w+)/status", "combined_status"),
        ("POST", rf"{REPO}/statuses/(\w+)", "add_status"),
    )

    def __init__(self, folder):
        super().__init__(folder)
        self.reviews, self.statuses, self.state = [], {}, "open"

    def environment(self, folder, event="pull_request", **payload):
        usual = {"action": "synchronize", "number": 7, "pull_request": self.pull()} if "pull_request" in event else {}
        (folder / "event.json").write_text(json.dumps({"repository": {"default_branch": "main"}, **usual, **payload}))
        return {
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_RUN_ID": str(next(self.ids)),
            "GITHUB_STEP_SUMMARY": str(folder / "step-summary"),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_TOKEN": TOKEN,
            "RUNNER_TEMP": str(folder),
        }

    @property
    def status(self):
        return self.statuses[self.head]["planlock"]["state"]

    def login_of(self, comment):
        return comment["user"]["login"]

    def approve(self, login, state="APPROVED"):
        self.reviews.append({"user": user(login), "state": state, "commit_id": self.head, "body": ""})

    def authenticate(self, headers):
        if headers["authorization"] != f"Bearer {TOKEN}":
            raise Refusal(401, "Bad credentials")
        if not headers["user-agent"]:
            raise Refusal(403, "A User-Agent header is required")

    def refuse_user(self):
        raise Refusal(403, "Resource not accessible by integration")

    def viewer(self, query):
        return {"data": {"viewer": {"login": self.BOT}}}

    def pulls(self):
        return [self.pull()]

    def pull(self):
        return {
            "number": 7,
            "state": self.state,
            "body": self.description,
            "draft": self.draft,
            "user": user(self.author),
            "labels": [{"name": name} for name in self.labels],
            "head": {
                "sha": self.head,
                "ref": "work",
                "repo": {"full_name": "other/shop" if self.fork else "acme/shop"},
            },
            "base": {"sha": self.git("rev-parse", "main"), "ref": "main", "repo": {"full_name": "acme/shop"}},
        }

    def list_comments(self):
        return self.comments

    def list_inline(self):
        return self.inline

    def list_reviews(self):
        return self.reviews

    def events(self):
        return [{"event": "labeled", "actor": user(by), "label": {"name": name}} for name, by in self.labels.items()]

    def permission(self, login):
        return {"permission": "write" if login in self.writers else "read"}

    def say(self, body, by=None):
        self.comments.append(self.new_comment(body, by or self.BOT))
        return self.comments[-1]

    def new_comment(self, body, login):
        if len(body) > 65_536:
            raise Refusal(422, "Body is too long (maximum is 65536 characters)")
        time = self.now()
        return {"id": next(self.ids), "user": user(login), "body": body, "created_at": time, "updated_at": time}

    def edit(self, kind, number, body):
        comment = next(
            (c for c in (self.comments if kind == "issues" else self.inline) if c["id"] == int(number)), None
        )
        if comment is None:
            raise Refusal(404, "Not Found")
        comment |= {"body": self.new_comment(body, "")["body"], "updated_at": self.now()}
        return comment

    def add_review(self, commit_id, event, body, comments):
        if event != "COMMENT" or not body:
            raise Refusal(422, "GitHub Actions is not permitted to approve pull requests.")
        shown = self.diff_lines(commit_id)
        places = {(path, "RIGHT", new) if new else (path, "LEFT", old) for path, old, new in shown}
        if any((comment["path"], comment["side"], comment["line"]) not in places for comment in comments):
            raise Refusal(422, "Line could not be resolved")
        self.inline += [comment | self.new_comment(comment["body"], self.BOT) for comment in comments]
        self.reviews.append({"user": user(self.BOT), "state": "COMMENTED", "commit_id": commit_id, "body": body})
        return self.reviews[-1]

    def combined_status(self, commit):
        return {"statuses": list(self.statuses.get(commit, {}).values())}

    def add_status(self, commit, context, state, description, target_url=None):
        if state not in ("error", "failure", "pending", "success") or len(description) > 140:
            raise Refusal(422, "Validation Failed")
        self.statuses.setdefault(commit, {})[context] = {"context": context, "state": state, "description": description}
        return {}
