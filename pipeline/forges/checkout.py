"""Makes any CI checkout, shallow or of a trial merge, hold a pull request's real commits and the default branch."""

import re
from base64 import b64encode
from typing import NoReturn

from pipeline.core.errors import PlanlockError
from pipeline.forges.forge import Pull
from pipeline.forges.trigger import Trigger
from pipeline.workspace.change import Change, merge_base
from pipeline.workspace.git import GitError, Repository


class Checkout:
    def __init__(self, repository: Repository, trigger: Trigger) -> None:
        self._repository, self._trigger = repository, trigger
        self._fault = "it is not there"

    def change_of(self, pull: Pull) -> Change:
        """It also tells the repository its default branch, from which the settings then come."""
        repository, default = self._repository, self._trigger.default_branch
        branches = dict.fromkeys(filter(None, (default, pull.base_branch)))
        commits = [_checked(pull.head), *([_checked(pull.base_commit or "")] if pull.number == 0 else [])]
        self._fetch([f"+refs/heads/{name}:refs/remotes/origin/{name}" for name in branches], commits)
        if default:
            repository.default_branch = self._branch(default) or self._missing(f"the default branch, {default}")
        # A queued commit is built on those ahead of it.
        base = pull.base_commit if pull.number == 0 else self._branch(pull.base_branch) or pull.base_commit
        for name in (pull.head, base or pull.base_branch):
            if not repository.find_commit(name):
                self._missing(name)
        return Change.between(repository, merge_base(repository, base, pull.head), pull.head)

    def has(self, commit: str) -> bool:
        """Fetched if need be."""
        if not self._repository.find_commit(_checked(commit)):
            self._fetch([], [commit])
        return self._repository.find_commit(commit) is not None

    def _branch(self, name: str) -> str | None:
        """Never a local branch where there is a remote: a fork's own may have this name."""
        ref = f"refs/remotes/origin/{name}" if self._repository.lines("remote") else f"refs/heads/{name}"
        return ref if self._repository.find_commit(ref) else None

    def _fetch(self, refspecs: list[str], commits: list[str]) -> None:
        """A failure matters only if something is then missing."""
        repository, trigger = self._repository, self._trigger
        wanted = refspecs + [commit for commit in commits if not repository.find_commit(commit)]
        depth = ["--unshallow"] if (repository.git_folder / "shallow").exists() else []
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance", *depth, "origin")
        # Without the token first: the checkout may have left its own, and two are refused.
        for env in [{}, _with_token(trigger)] if trigger.token else [{}]:
            try:
                repository.run(*fetch, *wanted, *(commits if depth else ()), env=env)
                break
            except GitError as error:
                self._fault = str(error)
        repository.read_afresh()
        if depth and (repository.git_folder / "shallow").exists() and "origin" in repository.lines("remote"):
            self._missing("the history")  # a lock or an explanation could lie beyond its end

    def _missing(self, what: str) -> NoReturn:
        raise PlanlockError(f"cannot fetch {what} ({self._fault}); check out with full history (fetch-depth: 0)")


def _with_token(trigger: Trigger) -> dict[str, str]:
    credentials = b64encode(f"x-access-token:{trigger.token}".encode()).decode()
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"http.{trigger.server_url}/.extraHeader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {credentials}",
    }


def _checked(commit: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
        raise PlanlockError(f"the forge names {commit!r} as a commit, which it is not")
    return commit
