"""Gitea copies GitHub's API, except for reviews, paging and permissions."""

from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from pipeline.forges.api import ForgeError
from pipeline.forges.forge import Comment, DiffLine, Person
from pipeline.forges.github import WRITING, GitHub, person_from


class Gitea(GitHub):
    JOB_LOGIN = "gitea-actions"
    RULINGS = ("APPROVED", "REQUEST_CHANGES")

    def inline_comments(self, number: int) -> list[Comment]:
        reviews = (row["id"] for row in self._list(f"pulls/{number}/reviews") if row["comments_count"])
        found = (self._api.get(f"{self._path}/pulls/{number}/reviews/{review}/comments") for review in reviews)
        return [self._comment(row) for rows in found for row in rows]

    def labeller(self, number: int, label: str) -> Person | None:
        added = [row for row in self._list(f"issues/{number}/timeline") if row["type"] == "label" and row["body"]]
        return next((person_from(r["user"]) for r in reversed(added) if (r["label"] or {}).get("name") == label), None)

    def can_write(self, number: int, person: Person) -> bool:
        """Only an admin's token may ask. Failing that, Gitea marks a writer's review as official."""
        if permission := self._permission(person.login):
            return permission in WRITING
        if person.login in self._certain_writers:
            return True
        reviews = self._list(f"pulls/{number}/reviews")
        return any(row["official"] and row["user"] and row["user"]["login"] == person.login for row in reviews)

    def edit_inline(self, number: int, comment: Comment, body: str, *, is_settled: bool) -> None:
        self.edit_comment(number, comment, body)

    def file_url(self, commit: str, path: str) -> str:
        return f"{self._page}/src/commit/{commit}/{quote(path, errors='surrogateescape')}"

    @cached_property
    def _certain_writers(self) -> set[str]:
        """Those who can be assigned are the writers, and also the members of any team that only reads."""
        try:
            teams = self._api.get(f"{self._path}/teams")
        except ForgeError as error:
            if error.status != HTTPStatus.METHOD_NOT_ALLOWED:  # which it answers for one person's repository
                return set()
            teams = []
        if any(team["units_map"].get("repo.code") not in WRITING for team in teams):
            return set()
        return {user["login"] for user in self._api.get(f"{self._path}/assignees")}

    def _list(self, what: str, **query: str) -> list[Any]:
        return self._api.every(f"{self._path}/{what}", limit=50, **query)

    def _position(self, line: DiffLine) -> dict[str, object]:
        return {"new_position": line.new} if line.new else {"old_position": line.old}
