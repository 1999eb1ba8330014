"""The run's own branch. A branch that someone has checked out is never moved."""

from pipeline.checks.locks import history
from pipeline.checks.locks.lock import Lock, with_edits
from pipeline.core.errors import PlanlockError
from pipeline.stages.run import Run
from pipeline.workspace.change import Change, merge_base
from pipeline.workspace.commits import checkout_holding, create_commit, move_ref
from pipeline.workspace.git import Repository
from pipeline.workspace.trees import Edits, Tree


def commit_lock(run: Run, lock: Lock, title: str, files: Edits) -> str:
    """Commit a lock beneath the work so far, and give its digest."""
    state = run.state
    parent = Tree.of_commit(run.repository, state.tip or state.base)
    locked, work = parent.edited(files), run.work.edited(files)
    lock = with_edits(lock, parent, locked)
    advance(run, create_commit(locked, state.tip or state.base, lock.message(title)))
    state.work, state.verified_tree, state.first_lock = work.id, None, state.first_lock or lock.digest
    keep_work(run, work)
    return lock.digest


def advance(run: Run, commit: str) -> None:
    run.state.branch, run.state.tip = run.state.branch or f"planlock/{run.record.id}", commit


def publish(run: Run) -> None:
    """Bring the branch to where the saved state says that it is."""
    state, repository = run.state, run.repository
    if not state.branch or not state.tip:
        return
    if (now := repository.find_commit(f"refs/heads/{state.branch}")) != state.tip:
        if now and now != _last_published(run):
            raise PlanlockError(f"{state.branch} was changed while the run was using it; resume to take that up")
        if checkout_holding(repository, state.branch):
            held, state.branch, now = state.branch, f"planlock/{run.record.id}-{state.step}", None
            run.note(f"{held} is checked out, so the work goes on in {state.branch}")
            run.save()
        move_ref(repository, f"refs/heads/{state.branch}", state.tip, expected=now or "")
    elif state.tip != _last_published(run) and not state.work_is_adopted:
        now = _last_published(run)  # a crash came after the move, perhaps before its locks were remembered
    if now != state.tip:
        for found in history.lock_commits(Change.between(repository, now or state.base, state.tip)):
            history.remember(repository, found.lock, found.commit, state.branch)
    if state.tip != _last_published(run):
        run.record.journal.append("branch", name=state.branch, tip=state.tip)


def _last_published(run: Run) -> str | None:
    return (run.record.journal.last("branch") or {}).get("tip")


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
    if now in (None, state.tip, _last_published(run)):
        return
    assert now
    commits = history.lock_commits(Change.between(repository, state.base, now))
    if first := next((found for found in commits if found.claimed_digest == state.first_lock), None):
        state.base = repository.commit(f"{first.commit}^")  # it may have been rebased
    fork = merge_base(repository, None, now) if repository.default_branch else state.base
    if first and repository.is_ancestor(state.base, fork) and not repository.is_ancestor(first.commit, fork):
        state.base = fork  # it took in the default branch
    state.tip = now
    state.take_work(Tree.of_commit(repository, now).id, adopted=True)
    state.step += 1
    run.note(f"taking up the commits on {state.branch}")
