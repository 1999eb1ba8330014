from collections.abc import Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any
from urllib.parse import quote

from pipeline.forges.api import Api, DeniedError, RejectedError
from pipeline.forges.forge import Comment, DiffLine, Person, Pull, Review, Status

WRITING = ("write", "admin", "owner")


def person_from(user: dict[str, Any] | None) -> Person:
    """A deleted account is null."""
    login = (user or {}).get("login") or "ghost"
    return Person(login, None, (user or {}).get("type") == "Bot" or login.endswith(("[bot]", "-bot", "-actions")))


def pull_from(data: dict[str, Any], repository: str) -> Pull:
    """A head whose repository is unknown counts as a fork's."""
    source = (data["head"].get("repo") or {}).get("full_name", "")
    return Pull(
        int(data["number"]),
        data["head"]["sha"],
        data["base"]["ref"],
        data["base"].get("sha"),
        person_from(data.get("user")),
        data.get("body") or "",
        tuple(label["name"] for label in data.get("labels") or ()),
        bool(data.get("draft")),
        source.lower() != ((data["base"].get("repo") or {}).get("full_name") or repository).lower(),
        data.get("state") == "closed",
    )


class GitHub:
    JOB_LOGIN = "github-actions[bot]"
    RULINGS: tuple[str, ...] = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")

    def __init__(self, api_url: str, server_url: str, repository: str, token: str) -> None:
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        self._api = Api(api_url, headers | {"Authorization": f"Bearer {token}"})
        self._repository, self._path, self._page = repository, f"/repos/{repository}", f"{server_url}/{repository}"
        self._permission = cache(self._ask_permission)

    def pull(self, number: int) -> Pull:
        return pull_from(self._api.get(f"{self._path}/pulls/{number}"), self._repository)

    def pull_at(self, head: str, source: str) -> Pull | None:
        """The open pull request from this commit of this repository."""
        for data in self._list("pulls", state="open"):
            if (data["head"]["sha"], (data["head"].get("repo") or {}).get("full_name")) == (head, source):
                return pull_from(data, self._repository)
        return None

    def comments(self, number: int) -> list[Comment]:
        return list(map(self._comment, self._list(f"issues/{number}/comments")))

    def inline_comments(self, number: int) -> list[Comment]:
        return list(map(self._comment, self._list(f"pulls/{number}/comments")))

    def reviews(self, number: int) -> list[Review]:
        return [
            Review(
                person_from(row["user"]),
                row["state"] == "APPROVED" and not row.get("dismissed") if row["state"] in self.RULINGS else None,
                row.get("commit_id"),
                row.get("body") or "",
            )
            for row in self._list(f"pulls/{number}/reviews")
            if row["state"] != "PENDING"
        ]

    def labeller(self, number: int, label: str) -> Person | None:
        added = [row for row in self._list(f"issues/{number}/events") if row["event"] == "labeled"]
        return next((person_from(row["actor"]) for row in reversed(added) if row["label"]["name"] == label), None)

    def can_write(self, number: int, person: Person) -> bool:
        return self._permission(person.login) in WRITING

    def is_us(self, person: Person) -> bool:
        if self._login:
            return person.login == self._login
        return person.login == self.JOB_LOGIN or (person.login.endswith("[bot]") and person.login == self._app_login)

    def add_comment(self, number: int, body: str) -> Comment:
        return self._comment(self._api.send("POST", f"{self._path}/issues/{number}/comments", body=body))

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:
        self._api.send("PATCH", f"{self._path}/issues/comments/{comment.id}", body=body)

    def add_inline(self, pull: Pull, heading: str, comments: Sequence[tuple[DiffLine, str]]) -> list[DiffLine]:
        """One bad line loses the review, and the answer does not name it. Added lines are the surest."""
        added = [(line, body) for line, body in comments if line.old is None]
        for batch in filter(None, [comments, added if len(added) < len(comments) else []]):
            with suppress(RejectedError):
                entries = [{"path": line.path, "body": body, **self._position(line)} for line, body in batch]
                path = f"{self._path}/pulls/{pull.number}/reviews"
                self._api.send("POST", path, commit_id=pull.head, event="COMMENT", body=heading, comments=entries)
                return [line for line, body in comments if (line, body) not in batch]
        return [line for line, _ in comments]

    def edit_inline(self, number: int, comment: Comment, body: str, *, is_settled: bool) -> None:
        self._api.send("PATCH", f"{self._path}/pulls/comments/{comment.id}", body=body)

    def has_status(self, commit: str, status: Status) -> bool:
        latest = self._api.get(f"{self._path}/commits/{commit}/status", per_page=100)["statuses"] or []
        found = ((row["context"], row.get("state") or row["status"], row["description"]) for row in latest)
        return (status.context, status.state, status.description) in found

    def set_status(self, commit: str, status: Status, url: str) -> bool:
        self._api.send(
            "POST", f"{self._path}/statuses/{commit}", **vars(status), **({"target_url": url} if url else {})
        )
        return True

    def file_url(self, commit: str, path: str) -> str:
        return f"{self._page}/blob/{commit}/{quote(path, errors='surrogateescape')}"

    def _list(self, what: str, **query: str) -> list[Any]:
        return self._api.every(f"{self._path}/{what}", **query)

    def _position(self, line: DiffLine) -> dict[str, object]:
        return {"line": line.new, "side": "RIGHT"} if line.new else {"line": line.old, "side": "LEFT"}

    def _comment(self, row: dict[str, Any]) -> Comment:
        is_edited = row.get("updated_at") != row.get("created_at")  # anyone with write access can edit any comment
        return Comment(str(row["id"]), person_from(row["user"]), row["body"] or "", is_edited, row.get("html_url", ""))

    def _ask_permission(self, login: str) -> str | None:
        try:
            return str(self._api.get(f"{self._path}/collaborators/{quote(login)}/permission")["permission"])
        except DeniedError:
            return None

    @cached_property
    def _login(self) -> str | None:
        """A job's token, or an app's, may not ask."""
        try:
            return str(self._api.get("/user")["login"])
        except DeniedError:
            return None

    @cached_property
    def _app_login(self) -> str | None:
        url = f"{self._api.url.removesuffix('/v3')}/graphql"
        try:
            return str(self._api.send("POST", url, query="{viewer{login}}")["data"]["viewer"]["login"])
        except DeniedError:
            return None
