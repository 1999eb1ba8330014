"""Commits and branches: the one home of GitPython. Nothing here touches the working tree."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import git

from pipeline.core.errors import PlanlockError
from pipeline.workspace.git import Repository
from pipeline.workspace.scratch import scratch_folder
from pipeline.workspace.trees import Tree


def start_repository(folder: Path, message: str) -> None:
    """Make a folder a repository with one commit on main. None of the user's hooks runs."""
    with git.Repo.init(folder, initial_branch="main") as repo:
        repo.git.add("--all", "--force")
        repo.git.update_ref("HEAD", _commit(repo, message, repo.git.write_tree()))


def create_commit(tree: Tree, parent: str, message: str) -> str:
    """A commit that no branch holds yet. No hook runs: a lock's checks are red on purpose."""
    with _opened(tree.repository, "commit") as repo:
        return _commit(repo, message, tree.id, "-p", parent)


def _commit(repo: git.Repo, message: str, *content: str) -> str:
    """Through git, since GitPython's own objects know only SHA-1. It supplies a name for a user who has set none."""
    people = {"AUTHOR": git.Actor.author(repo.config_reader()), "COMMITTER": git.Actor.committer(repo.config_reader())}
    names = {
        f"GIT_{role}_{part}": getattr(who, part.lower()) for role, who in people.items() for part in ("NAME", "EMAIL")
    }
    with scratch_folder() as folder:
        (file := folder / "message").write_text(message, "utf-8", errors="replace")
        return str(repo.git.commit_tree(*content, "-F", file, env=names))


def move_ref(repository: Repository, ref: str, commit: str, expected: str | None = None) -> None:
    """With `expected` ("" for a ref that must not exist yet), a ref that someone else moved is left alone."""
    old = [] if expected is None else [expected]
    with _opened(repository, f"move {ref}") as repo:
        # Outside our process group: killed with it, git would leave a lock file that blocks every later move.
        repo.git.execute(["git", "update-ref", "-m", "planlock", ref, commit, *old], start_new_session=True)


@contextmanager
def _opened(repository: Repository, purpose: str) -> Iterator[git.Repo]:
    with git.Repo(repository.root) as repo:
        try:
            yield repo
        except git.GitCommandError as error:
            raise PlanlockError(f"cannot {purpose}: {' '.join(error.stderr.split())}") from None


def checkout_holding(repository: Repository, branch: str) -> Path | None:
    """The folder in which a branch is checked out, if any."""
    for block in "\n".join(repository.lines("worktree", "list", "--porcelain")).split("\n\n"):
        if f"branch refs/heads/{branch}" in (facts := block.split("\n")):
            return Path(facts[0].removeprefix("worktree "))
    return None
