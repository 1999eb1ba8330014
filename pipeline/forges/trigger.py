"""What started this job, from the variables and the event file that the forge provides."""

import json
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from pipeline.core.errors import PlanlockError
from pipeline.forges.forge import Forge, Person, Pull
from pipeline.forges.gitea import Gitea
from pipeline.forges.github import GitHub, pull_from
from pipeline.forges.gitlab import GitLab

_WITH_THE_REPOSITORYS_RIGHTS = ("pull_request_target", "workflow_run")
_NEW_CODE = ("opened", "reopened", "synchronize", "synchronized", None)
_TOKENS = {
    "github": ("PLANLOCK_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"),
    "gitea": ("PLANLOCK_TOKEN", "GITEA_TOKEN", "GITHUB_TOKEN"),
    "gitlab": ("PLANLOCK_TOKEN", "GITLAB_TOKEN"),
}


@dataclass(frozen=True)
class Trigger:
    kind: Literal["github", "gitlab", "gitea"]
    api_url: str
    server_url: str
    repository: str
    default_branch: str | None
    job_url: str
    number: int | None = None
    head: str | None = None  # the commit that the event is about; a comment names none
    pull: Pull | None = None  # as the event tells it, for a job without a token
    source: str = ""  # the repository that holds the head, where only that leads to the pull request
    previous_head: str | None = None
    is_queued: bool = False  # `pull` is then the merge queue's own commit
    may_execute: bool = True
    is_a_remark: bool = False  # a comment, approval, label or edit, so earlier test results still stand

    @property
    def token_names(self) -> tuple[str, ...]:
        return _TOKENS[self.kind]

    @property
    def token(self) -> str:
        token = next(filter(None, (os.environ.get(name, "").strip() for name in self.token_names)), "")
        if not (token.isascii() and token.isprintable()):
            raise PlanlockError("the forge's token holds a character that no token has; set it again")
        return token

    def forge(self) -> Forge:
        if self.kind == "gitlab":
            page = os.environ.get("CI_MERGE_REQUEST_PROJECT_URL") or os.environ.get("CI_PROJECT_URL", "")
            return GitLab(self.api_url, page, self.repository, self.token)
        return (Gitea if self.kind == "gitea" else GitHub)(self.api_url, self.server_url, self.repository, self.token)


def read_trigger() -> Trigger:
    if not (os.environ.get("GITLAB_CI") or os.environ.get("GITHUB_EVENT_PATH")):
        raise PlanlockError(
            "this is not a job of GitHub Actions, GitLab CI or Gitea Actions; `planlock init --ci` writes one. "
            "On your own machine, use `planlock scan`, `verify` and `mutate`"
        )
    try:
        return _from_gitlab() if os.environ.get("GITLAB_CI") else _from_actions()
    except KeyError as error:
        raise PlanlockError(f"the job's event or environment lacks {error.args[0]}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise PlanlockError(f"the job's event cannot be read: {error}") from None


def _from_actions() -> Trigger:
    name, event = os.environ["GITHUB_EVENT_NAME"], json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    server, repository = (
        os.environ.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/"),
        os.environ["GITHUB_REPOSITORY"],
    )
    api = os.environ["GITHUB_API_URL"].rstrip("/")
    run = os.environ.get("GITHUB_RUN_NUMBER" if (is_gitea := api.endswith("/api/v1")) else "GITHUB_RUN_ID")
    trigger = Trigger(
        "gitea" if is_gitea else "github",
        api,
        server,
        repository,
        (event.get("repository") or {}).get("default_branch"),
        f"{server}/{repository}/actions/runs/{run}" if run else "",
        may_execute=name not in _WITH_THE_REPOSITORYS_RIGHTS,
    )
    if name == "merge_group":
        return _queued(trigger, event["merge_group"])
    if name == "workflow_run":
        first = event["workflow_run"]
        return replace(
            trigger, head=first["head_sha"], source=(first.get("head_repository") or {}).get("full_name", "")
        )
    if (event.get("issue") or {}).get("pull_request"):
        return replace(trigger, number=int(event["issue"]["number"]), may_execute=False, is_a_remark=True)
    if not name.startswith("pull_request"):
        raise PlanlockError(
            f"`planlock ci` checks pull requests, and this {name} event has none; run it on pull_request"
        )
    pull = pull_from({"number": event.get("number"), **event["pull_request"]}, repository)
    is_a_remark = "review" in name or event.get("action") not in _NEW_CODE
    previous = event.get("before")
    return replace(
        trigger, number=pull.number, head=pull.head, pull=pull, previous_head=previous, is_a_remark=is_a_remark
    )


def _queued(trigger: Trigger, group: dict[str, Any]) -> Trigger:
    named = re.search(r"/pr-(\d+)-[0-9a-f]+$", group.get("head_ref", ""))
    pull = Pull(0, group["head_sha"], group["base_ref"].removeprefix("refs/heads/"), group["base_sha"], Person(""))
    return replace(trigger, number=named and int(named[1]), head=pull.head, pull=pull, is_queued=True, is_a_remark=True)


def _from_gitlab() -> Trigger:
    def about(name: str) -> str:
        return os.environ.get(f"CI_MERGE_REQUEST_{name}", "")

    if not about("IID"):
        raise PlanlockError(
            "`planlock ci` checks merge requests, and this pipeline has none; run it on merge_request_event"
        )
    project, api = about("PROJECT_ID") or os.environ["CI_PROJECT_ID"], os.environ["CI_API_V4_URL"].rstrip("/")
    pull = Pull(
        int(about("IID")),
        about("SOURCE_BRANCH_SHA") or os.environ["CI_COMMIT_SHA"],
        os.environ["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"],
        about("DIFF_BASE_SHA") or None,
        Person(os.environ.get("GITLAB_USER_LOGIN", "")),
        about("DESCRIPTION"),
        tuple(filter(None, about("LABELS").split(","))),
        about("DRAFT") == "true",
        about("SOURCE_PROJECT_ID") not in ("", project),
    )
    server, default, job = (
        api.removesuffix("/api/v4"),
        os.environ["CI_DEFAULT_BRANCH"],
        os.environ.get("CI_JOB_URL", ""),
    )
    return Trigger("gitlab", api, server, project, default, job, pull.number, pull.head, pull)
