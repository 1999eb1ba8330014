"""The locks that the guards hold."""

from pipeline.checks.locks import history
from pipeline.workspace.change import Change, merge_base
from pipeline.workspace.git import Repository
from pipeline.workspace.trees import Tree


def work_so_far(repository: Repository, tip: str, head: Tree | None = None) -> Change:
    """From the merge base, or from before a lock that was made on the default branch and is still open there."""
    base = merge_base(repository, None, tip) if repository.default_branch else tip
    base = history.before_open_locks(repository, base)
    return Change(Tree.of_commit(repository, base), head or Tree.of_commit(repository, tip), base, tip)
