import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import Any
from urllib.parse import quote

from pipeline.forges.api import Api, DeniedError, RejectedError
from pipeline.forges.forge import Comment, DiffLine, Person, Pull, Review, Status

_DEVELOPER = 30
_BOT_NAME = re.compile(r"(project|group)_\d+_bot|service_account|.*[-_]bot$")


def person_from(user: dict[str, Any]) -> Person:
    return Person(user["username"], user.get("id"), bool(user.get("bot") or _BOT_NAME.match(user["username"])))


class GitLab:
    def __init__(self, api_url: str, project_url: str, project: str, token: str) -> None:
        self._api = Api(api_url, {"PRIVATE-TOKEN": token})
        self._project, self._page = f"/projects/{quote(project, safe='')}", project_url
        self._access = cache(self._ask_access)

    def pull(self, number: int) -> Pull:
        data = self._api.get(self._path(number))
        return Pull(
            number,
            data["sha"],
            data["target_branch"],
            (data.get("diff_refs") or {}).get("base_sha"),
            person_from(data["author"]),
            data.get("description") or "",
            tuple(data.get("labels") or ()),
            bool(data.get("draft")),
            data.get("source_project_id") != data.get("target_project_id"),
            data.get("state") in ("closed", "merged"),
        )

    def comments(self, number: int) -> list[Comment]:
        notes = (note for note in self._notes(number) if not note.get("system") and note.get("type") != "DiffNote")
        return [Comment(str(note["id"]), person_from(note["author"]), note["body"]) for note in notes]

    def inline_comments(self, number: int) -> list[Comment]:
        return [
            Comment(f"{thread['id']}/notes/{note['id']}", person_from(note["author"]), note["body"])
            for thread in self._api.every(f"{self._path(number)}/discussions")
            for note in thread["notes"]
            if thread["notes"][0].get("position") and not note.get("system")
        ]

    def reviews(self, number: int) -> list[Review]:
        """An approval names no commit, so it is for the newest one only if it came after that was pushed."""
        if not (approvals := self._api.get(f"{self._path(number)}/approvals").get("approved_by")):
            return []
        newest = self._version(number)
        pushed = datetime.fromisoformat(newest["created_at"])
        events = (n for n in self._notes(number) if n.get("system") and n["body"] == "approved this merge request")
        since = {note["author"]["id"] for note in events if datetime.fromisoformat(note["created_at"]) > pushed}
        people = (person_from(approval["user"]) for approval in approvals)
        return [Review(person, True, newest["head_commit_sha"] if person.id in since else None) for person in people]

    def labeller(self, number: int, label: str) -> Person | None:
        events = sorted(self._api.every(f"{self._path(number)}/resource_label_events"), key=lambda row: -row["id"])
        added = (row for row in events if row["action"] == "add" and (row["label"] or {}).get("name") == label)
        return next((person_from(row["user"]) for row in added), None)

    def can_write(self, number: int, person: Person) -> bool:
        return self._access(person.id) >= _DEVELOPER

    def is_us(self, person: Person) -> bool:
        return person.login == self._login

    def add_comment(self, number: int, body: str) -> Comment:
        note = self._api.send("POST", f"{self._path(number)}/notes", body=body)
        return Comment(str(note["id"]), person_from(note["author"]), body)

    def edit_comment(self, number: int, comment: Comment, body: str) -> None:
        self._api.send("PUT", f"{self._path(number)}/notes/{comment.id}", body=body)

    def add_inline(self, pull: Pull, heading: str, comments: Sequence[tuple[DiffLine, str]]) -> list[DiffLine]:
        """GitLab takes one thread a request."""
        version, refused = self._version(pull.number, pull.head), []
        commits = {f"{side}_sha": version[f"{side}_commit_sha"] for side in ("base", "start", "head")}
        for line, body in comments:
            numbers = {side: number for side, number in (("old_line", line.old), ("new_line", line.new)) if number}
            position = {"position_type": "text", "old_path": line.old_path, "new_path": line.path, **commits, **numbers}
            try:
                self._api.send("POST", f"{self._path(pull.number)}/discussions", body=body, position=position)
            except RejectedError:
                refused.append(line)
        return refused

    def edit_inline(self, number: int, comment: Comment, body: str, *, is_settled: bool) -> None:
        thread, _, note = comment.id.partition("/notes/")
        self._api.send("PUT", f"{self._path(number)}/discussions/{thread}", resolved=is_settled)
        self._api.send("PUT", f"{self._path(number)}/notes/{note}", body=body)

    def has_status(self, commit: str, status: Status) -> bool:
        return False

    def set_status(self, commit: str, status: Status, url: str) -> bool:
        return False

    def file_url(self, commit: str, path: str) -> str:
        return f"{self._page}/-/blob/{commit}/{quote(path, errors='surrogateescape')}"

    def _path(self, number: int) -> str:
        return f"{self._project}/merge_requests/{number}"

    def _notes(self, number: int) -> list[Any]:
        return sorted(self._api.every(f"{self._path(number)}/notes"), key=lambda note: note["id"])

    def _version(self, number: int, head: str | None = None) -> Any:
        versions = self._api.get(f"{self._path(number)}/versions")
        return next((version for version in versions if version["head_commit_sha"] == head), versions[0])

    def _ask_access(self, user: int | None) -> int:
        try:
            return int(self._api.get(f"{self._project}/members/all/{user}")["access_level"])
        except DeniedError:
            return 0

    @cached_property
    def _login(self) -> str:
        return str(self._api.get("/user")["username"])
