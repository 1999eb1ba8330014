"""`planlock lock`: proves checks that were written elsewhere, and commits just those files."""

from dataclasses import replace
from pathlib import Path

from pipeline.checks.locks import history
from pipeline.checks.locks.cover import named_by
from pipeline.checks.locks.harness import settings_digests
from pipeline.checks.locks.lock import Lock, with_edits
from pipeline.checks.locks.reasons import explained_by_lock
from pipeline.checks.locks.red import Proof, prove_red
from pipeline.checks.scan import scan
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.layout import is_test_module, is_test_side
from pipeline.core.report import Report
from pipeline.core.text import count, listing
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change, merge_base
from pipeline.workspace.commits import create_commit, move_ref
from pipeline.workspace.git import Repository
from pipeline.workspace.outcomes import selects
from pipeline.workspace.trees import Entry, Tree


def lock_files(
    bench: Bench, given: list[Path], subjects: list[Path], base: str | None, reason: str | None, *, refactor: bool
) -> Report:
    repository = bench.repository
    head, branch = repository.commit("HEAD"), _branch_to_commit_on(repository)
    files = _checked_out_files(checkout := Tree.of_checkout(repository), given)
    if outside := [path for path in files if is_test_module(path) and not selects(bench.folder or path, path)]:
        raise PlanlockError(f"{listing(outside)} is outside {bench.folder}, where the tests run; widen tests.folder")
    so_far = Change.between(repository, merge_base(repository, base, head), head)
    replaced = [f for f in history.in_force(history.lock_commits(so_far)) if f.lock.covered.keys() & files.keys()]
    lost = history.vanished(so_far, branch)
    if (replaced or lost) and not reason:
        locked = [path for found in replaced for path in found.lock.covered if path in files]
        state = f"{listing(locked)} is locked already" if locked else "an earlier lock on this branch has vanished"
        raise PlanlockError(f"{state}; to replace that lock, add --revise REASON")
    # A revision keeps the other files of the lock that it replaces, and is proved where that one was: before the work.
    carried = {path: so_far.head.entries.get(path) for found in replaced for path in found.lock.files}
    files = {path: entry for path, entry in carried.items() if entry} | files
    start = Tree.of_commit(repository, _first_version(replaced, so_far) or head)
    changeable = [repository.relative(path) for path in subjects] + [p for f in replaced for p in f.lock.subjects]
    proof = prove_red(bench, start.edited(_surroundings(replaced, so_far) | files), sorted(files), subjects=changeable)
    _require_committed_support(Change(so_far.head, checkout), sorted(files), proof)
    tree = so_far.head.edited(files)
    lock = replace(
        with_edits(proof.lock, so_far.head, tree),
        commands=[command for found in replaced for command in found.lock.commands],
        supersedes=[found.claimed_digest for found in replaced] + [entry.digest for entry in lost],
        reasons=[reason] if reason else [],
    )
    report = Report(findings=proof.problems or _kind_problems(lock, sorted(files), refactor or bool(reason)))
    report.findings += _weakenings(bench, Change(so_far.head, tree), lock) if not report.findings else []
    report.not_checked = [NotChecked(test, "skipped, so not locked") for test in proof.run.having("skipped")]
    if report.blockers:
        return report
    commit = create_commit(tree, head, lock.message(listing(sorted(files))))
    move_ref(repository, f"refs/heads/{branch}", commit, expected=head)
    history.remember(repository, lock, commit, branch)
    repository.run("reset", "-q", commit, "--", *files)
    return _describe(report, lock, commit, proof.run.stubbed, repository.default_branch == f"refs/heads/{branch}", head)


def _branch_to_commit_on(repository: Repository) -> str:
    if (branch := repository.current_branch()) is None:
        raise PlanlockError("no branch is checked out; run `git switch -c NAME` first")
    if repository.find_commit("MERGE_HEAD"):
        raise PlanlockError("a merge is in progress; finish it first")
    return branch


def _require_committed_support(uncommitted: Change, files: list[str], proof: Proof) -> None:
    """A check that is red only because its own helper or golden file is missing proves nothing."""
    pending = {path for path, file in uncommitted.files.items() if file.after and is_test_side(path)}.difference(files)
    stubbed = {part for name in proof.run.stubbed for part in name.split(".")}
    used = {*named_by(uncommitted.head, files), *proof.run.opened, *proof.lock.support}
    if needed := sorted(path for path in pending if path in used or Path(path).stem in stubbed):
        raise PlanlockError(f"the checks use {listing(needed)}, which is not committed as it is now; name that too")


def _checked_out_files(checkout: Tree, given: list[Path]) -> dict[str, Entry]:
    entries, repository = checkout.entries, checkout.repository
    files: dict[str, Entry] = {}
    for path in given:
        name = repository.relative(path)
        found = {file: entry for file, entry in entries.items() if selects(name, file) and entry.is_file}
        if not found:
            why = "is ignored by git, empty or a link" if path.exists() else "does not exist"
            raise PlanlockError(f"{path} {why}; name the files that hold the checks")
        files |= found
    return files


def _first_version(replaced: list[history.LockCommit], so_far: Change) -> str | None:
    """The commit beneath the earliest lock on these files."""
    paths = {path for found in replaced for path in found.lock.files}
    return next((f"{found.commit}^" for found in history.lock_commits(so_far) if paths & found.lock.files.keys()), None)


def _surroundings(replaced: list[history.LockCommit], so_far: Change) -> dict[str, Entry]:
    """A revision locks the helpers and settings as they are committed now."""
    if not replaced:
        return {}
    settings = settings_digests(so_far.head, [path for found in replaced for path in found.lock.check_files])
    covered = {path for found in replaced for path in found.lock.covered}
    return {p: e for p, e in so_far.head.entries.items() if is_test_side(p) or p in settings or p in covered}


def _kind_problems(lock: Lock, files: list[str], may_all_pass: bool) -> list[Finding]:
    if not lock.checks:
        return [Finding("check-failed", f"no test ran in {listing(files)}", files[0], fix="name a file of tests")]
    if "new" in lock.checks.values() or may_all_pass:
        return []
    fix = "write a check that fails until the work is done; for a refactor, add --refactor"
    return [Finding("check-failed", "every check passes already, so none shows new behaviour", files[0], fix=fix)]


def _weakenings(bench: Bench, change: Change, lock: Lock) -> list[Finding]:
    """Locking a file must not be a quiet way to weaken the tests that it held."""
    fix = "restore it, or say why with --revise REASON"
    findings = scan(change, bench.settings.scan, []).findings
    return [explained_by_lock(finding, [lock])._replace(fix=fix) for finding in findings]


def _describe(report: Report, lock: Lock, commit: str, stubbed: list[str], on_default: bool, parent: str) -> Report:
    kinds = list(lock.checks.values())
    red, green = count(kinds.count("new"), "new check"), count(kinds.count("kept"), "kept check")
    report.notes.append(f"locked {red} (red now) and {green} (green now) in commit {commit[:10]}")
    report.notes += [f"also locked, since the checks load them: {listing(lock.support, 8)}"] if lock.support else []
    report.notes += [f"stubbed, since they do not exist yet: {listing(stubbed, 8)}"] if stubbed else []
    report.data["lock"] = {"commit": commit, "digest": lock.digest, "checks": lock.checks, "files": [*lock.covered]}
    report.next = [f"planlock verify --base {parent[:10]}" if on_default else "planlock verify"]
    return report
