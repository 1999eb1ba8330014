"""The checks before a commit and before a push."""

import re
import shlex
from collections.abc import Iterable

from pipeline.checks.bench import open_bench
from pipeline.checks.explanations import from_text
from pipeline.checks.locks.lock import Lock, read_lock
from pipeline.checks.protected import protected_changes
from pipeline.checks.scan import scan
from pipeline.checks.secrets import secrets_added, secrets_on_the_way
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.guard.changes import check_change
from pipeline.guard.open_locks import work_so_far
from pipeline.integrity.rules import FIXES
from pipeline.policy.secrets import Redactor
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.trees import FILE, Entry, Tree


def before_commit(project: Project, written: str) -> Report:
    repository = project.repository
    message = re.sub(r"(?ms)^. -{24} >8 -{24}$.*", "", written)  # `git commit -v` puts the diff below this
    staged, head = Tree.of_checkout(repository, staged=True), repository.find_commit("HEAD")
    if head is None:
        return secrets_added(
            Change(Tree.empty(repository), staged), Redactor(project.settings).finder, from_text(message)
        )
    work = work_so_far(repository, head, staged)
    if merged := repository.find_commit("MERGE_HEAD"):  # what the other side brings is not this commit's doing
        theirs = work_so_far(repository, merged)
        if repository.is_ancestor(str(work.base_commit), str(theirs.base_commit)):
            work = Change(theirs.base, staged, theirs.base_commit, head)
    step = Change(Tree.of_commit(repository, head), staged)
    report = check_change(project, work, repository.current_branch(), from_text(message), step)
    if merged and report.blockers:
        other = check_change(
            project, work, None, from_text(message), Change(Tree.of_commit(repository, merged), staged)
        )
        report.findings = [
            f for f in report.findings if (f.rule, f.path, f.test) in {(o.rule, o.path, o.test) for o in other.findings}
        ]
    elif any(finding.rule in FIXES for finding in report.blockers):
        repaired = _flagged(project, Change(work.base, step.base)) - _flagged(project, work)
        report.findings = [f for f in report.findings if f.rule not in FIXES or (f.path, f.test) not in repaired]
    if kinds := {secret.kind for secret in Redactor(project.settings).finder.find(message)}:
        report.findings.append(Finding("secret-added", f"the message holds what looks like a secret ({min(kinds)})"))
    for finding in protected_changes(step, project.settings):
        report.findings.append(finding._replace(blocking=False, fix="it will need an approval in CI"))
    _run_verify_command(project, report, staged, message)
    return report


def before_push(project: Project, updates: Iterable[tuple[str, str, str]]) -> Report:
    """Each update is the local ref, its commit, and the commit that the remote has."""
    repository, report = project.repository, Report()
    for ref, commit, known in updates:
        if not (tip := repository.find_commit(commit)):  # a deletion, or a tag of something else
            continue
        work = work_so_far(repository, tip)
        if work.base_commit == tip and repository.find_commit(known) and repository.is_ancestor(known, tip):
            work = Change.between(repository, known, tip)
        branch = repository.current_branch() if ref == "HEAD" else ref.removeprefix("refs/heads/")
        one = check_change(project, work, branch)
        one.absorb(
            secrets_on_the_way(work, [tip, "--not", "--remotes"], Redactor(project.settings).finder, one.findings)
        )
        _run_verify_command(
            project, one, work.head, repository.run("log", "-1", "--format=%B", tip).decode(errors="replace")
        )
        report.absorb(one)
    return report


def _flagged(project: Project, change: Change) -> set[tuple[str | None, str | None]]:
    return {(finding.path, finding.test) for finding in scan(change, project.settings.scan, []).findings}


def _run_verify_command(project: Project, report: Report, tree: Tree, message: str) -> None:
    """Last, since it is the slow one."""
    if report.blockers or not (command := project.settings.tests.verify):
        return
    bench, name = open_bench(project, None, for_tests=False), shlex.join(command)
    if (ended := bench.run_declared(tree, command)).ok:
        report.notes.append(f"`{name}` passed")
    elif (found := read_lock(message)) and bench.run_declared(_before(found[0], tree), command).ok:
        report.not_checked.append(
            NotChecked(name, "it fails with this lock's checks, which are meant to be red, and passes without them")
        )
    else:
        evidence = Redactor(project.settings)(ended.output[-4000:])
        report.findings.append(
            Finding(
                "check-failed", f"the command `{name}` {'timed out' if ended.timed_out else 'fails'}", evidence=evidence
            )
        )


def _before(lock: Lock, tree: Tree) -> Tree:
    old_blobs = {path: lock.edits.get(path, "").partition(":")[0] for path in lock.files if tree.blob(path)}
    return tree.edited({path: Entry(FILE, blob) if blob else None for path, blob in old_blobs.items()})
