"""The run's own branch. A branch that someone has checked out is never moved."""

from pipeline.checks.locks import history
from pipeline.checks.locks.lock import Lock
from pipeline.core.errors import PlanlockError
from pipeline.stages.run import Run
from pipeline.workspace.change import Change, merge_base
from pipeline.workspace.commits import checkout_holding, create_commit, move_ref
from pipeline.workspace.git import Repository
from pipeline.workspace.trees import Edits, Tree


def commit_lock(run: Run, lock: Lock, title: str, files: Edits) -> None:
    """Commit a lock beneath the work so far."""
    parent = run.state.tip or run.state.base
    work = run.work.edited(files)
    advance(run, create_commit(Tree.of_commit(run.repository, parent).edited(files), parent, lock.message(title)))
    run.state.work, run.state.verified_tree = work.id, None
    keep_work(run, work)


def advance(run: Run, commit: str) -> None:
    state, first_name = run.state, f"planlock/{run.record.id}"
    if state.branch and checkout_holding(run.repository, state.branch):
        run.note(f"{state.branch} is checked out, so the work goes on in {first_name}-{state.step}")
        state.branch = f"{first_name}-{state.step}"
    state.branch, state.tip = state.branch or first_name, commit


def publish(run: Run) -> None:
    """Bring the branch to where the saved state says that it is."""
    state, repository = run.state, run.repository
    if state.branch and state.tip and (now := repository.find_commit(f"refs/heads/{state.branch}")) != state.tip:
        if now and not repository.is_ancestor(now, state.tip):
            raise PlanlockError(f"{state.branch} was changed while the run was using it; resume to take that up")
        move_ref(repository, f"refs/heads/{state.branch}", state.tip, expected=now or "")
        for found in history.lock_commits(Change.between(repository, now or state.base, state.tip)):
            history.remember(repository, found.lock, found.commit, state.branch)


def keep_work(run: Run, tree: Tree) -> str:
    """Hold work in progress in a commit under refs/planlock/, where `git clean` and `git gc` leave it."""
    commit = create_commit(tree, run.state.tip or run.state.base, f"Work in progress of run {run.record.id}")
    move_ref(run.repository, f"refs/planlock/work/{run.record.id}", commit)
    return commit


def adopt_commits(run: Run) -> None:
    """Take up what a person or their own agent has committed on the branch."""
    state, repository = run.state, run.repository
    if not state.branch or not state.tip:
        return
    folder = checkout_holding(repository, state.branch)
    if folder and Repository(folder).run("status", "--porcelain", "--untracked-files=no"):
        raise PlanlockError(f"{folder} has uncommitted work on {state.branch}; commit it, so that it can be verified")
    now = repository.find_commit(f"refs/heads/{state.branch}")
    if now is None or repository.is_ancestor(now, state.tip):
        return
    fork = merge_base(repository, None, now) if repository.default_branch else state.base
    if repository.is_ancestor(state.base, fork) and not repository.is_ancestor(state.tip, fork):
        state.base = fork  # the branch was rebased, or took in the default branch
    state.tip = now
    state.take_work(Tree.of_commit(repository, now).id, adopted=True)
    state.step += 1
    run.note(f"taking up the commits on {state.branch}")
