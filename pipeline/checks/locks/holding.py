"""Whether a lock still holds: its commit, its files and the harness around them. No explanation covers these."""

import posixpath
from dataclasses import dataclass
from functools import cached_property

from pipeline.checks.locks import harness
from pipeline.checks.locks.cover import loaded_by
from pipeline.checks.locks.history import LockCommit
from pipeline.checks.locks.lock import edit_digest
from pipeline.core.findings import Finding
from pipeline.core.layout import is_test_side
from pipeline.core.text import listing
from pipeline.workspace.change import Change, merge_base
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Entry, Tree

REVISE = "if the checks were wrong, run `planlock lock FILE... --revise REASON`"


@dataclass
class Holding:
    found: LockCommit
    change: Change
    others: list[LockCommit]  # every lock in force

    @cached_property
    def locked_tree(self) -> Tree:
        return Tree.of_commit(self.change.repository, self.found.commit)

    @cached_property
    def since_lock(self) -> Change:
        return Change(self.locked_tree, self.change.head)

    def findings(self, project: Project) -> list[Finding]:
        findings = self._commit_findings()
        findings += [self._changed(path, what) for path, what in self._departures.items() if what]
        own = self.found.lock.harness.get(harness.OWN_SETTINGS)
        if own and not project.is_configured and own != harness.own_settings_digest(project.settings):
            findings.append(self._changed("planlock.toml", "changes how the locked checks are run or judged"))
        return findings

    @property
    def as_locked(self) -> dict[str, Entry | None]:
        """The overlay that puts back all that surrounds the checks."""
        return {path: self.locked_tree.entries.get(path) for path in self._departures}

    def findings_from(self, run: SuiteRun) -> list[Finding]:
        """What only a run of the checks shows: files that they load now, or that were rewritten as they ran."""
        lock = self.found.lock
        loaded = loaded_by(run, self.change.head, lock.check_files).difference(lock.subjects)
        late = loaded.intersection(self.since_lock.files) - {*self._departures, *lock.harness, *lock.files}
        findings = [
            self._changed(path, "is loaded by the locked checks, and changed after the lock")
            for path in sorted(late)
            if self._is_own_edit(path) and self._matters(path, run)
        ]
        rewritten = (loaded | lock.covered.keys()).intersection(run.written).intersection(self.change.head.entries)
        return findings + [self._changed(path, "was rewritten while the checks ran") for path in sorted(rewritten)]

    def _matters(self, path: str, run: SuiteRun) -> bool:
        if self.since_lock.files[path].before:
            return True
        # A new file outside the tests is the work itself, and an empty one does nothing.
        return bool(self.change.head.read(path)) and (is_test_side(path) or path in run.plugins + run.imported)

    @cached_property
    def _departures(self) -> dict[str, str | None]:
        """Each file that is not as locked, with what is wrong. None means harmless, but kept out of the checks' run."""
        lock, head = self.found.lock, self.change.head
        departures: dict[str, str | None] = {}
        for path, blob in lock.covered.items():
            if head.blob(path) != blob and (
                not self._took_in_base(path) if path in lock.files else self._is_own_edit(path)
            ):
                role = "is locked" if path in lock.files else "is loaded by the locked checks"
                departures[path] = f"{role}, and was {'edited' if head.blob(path) else 'deleted'}"
        now, merged = (harness.settings_digests(tree, lock.check_files) for tree in (head, self.change.base))
        for path in (now.keys() | lock.harness.keys()) - {harness.OWN_SETTINGS}:
            if now.get(path) != lock.harness.get(path) and not self._came_from_base(path, now, merged):
                departures[path] = "changes the test settings of the locked checks"
        above = harness.folders_above(lock.check_files)
        for path in (p for p, (old, new) in self.since_lock.files.items() if new and not old and self._is_own_edit(p)):
            if harness.shadows_the_runner(path, head):
                departures[path] = "would be loaded in place of the test runner, or before it"
            elif posixpath.basename(path) == "conftest.py" and posixpath.dirname(path) in above:
                acts = harness.acts_on_every_test(head.read(path) or b"")
                departures[path] = "is a new conftest that can change the locked checks' results" if acts else None
        return departures

    def _took_in_base(self, path: str) -> bool:
        """Whether a locked file differs only by the default branch's edits: this branch's own are still the same."""
        ours = edit_digest(self._fork, self.locked_tree, path)
        is_same = self.change.head.blob(path) == self.locked_tree.blob(path)
        moved = self.change.base.blob(path) != self._fork.blob(path)
        return is_same or (moved and ours == edit_digest(self.change.base, self.change.head, path))

    def _was_rebased(self, path: str, parent: Tree) -> bool:
        original, _, edit = self.found.lock.edits.get(path, "").partition(":")
        return parent.blob(path) != original and edit == edit_digest(parent, self.locked_tree, path)

    def _came_from_base(self, path: str, now: dict[str, str], merged: dict[str, str]) -> bool:
        return now.get(path) == merged.get(path) and self._base_moved(path)

    def _is_own_edit(self, path: str) -> bool:
        """A rebase or merge brings the default branch's edits, and a later lock with a reason brings its own."""
        blob, later = self.change.head.blob(path), self.others[self.others.index(self.found) + 1 :]
        relocked = any(blob and other.lock.files.get(path) == blob for other in later if other.lock.reasons)
        return not relocked and not (blob == self.change.base.blob(path) and self._base_moved(path))

    def _base_moved(self, path: str) -> bool:
        """False if this branch changed the file before the lock: going back to the base's version is then an edit."""
        return self.locked_tree.blob(path) == self._fork.blob(path)

    @cached_property
    def _fork(self) -> Tree:
        repository = self.change.repository
        return Tree.of_commit(repository, merge_base(repository, self.change.base_commit, self.found.commit))

    def _commit_findings(self) -> list[Finding]:
        lock, commit = self.found.lock, self.found.commit
        own = Change.between(self.change.repository, f"{commit}^", commit)
        foreign = [
            path for path, file in own.files.items() if path not in lock.files and (file.after or not lock.reasons)
        ]
        altered = (path for path, blob in lock.files.items() if self.locked_tree.blob(path) != blob)
        foreign += [path for path in altered if not self._was_rebased(path, own.base)]
        if lock.digest != self.found.claimed_digest:
            fault = "its message no longer matches its digest"
        elif foreign:
            fault = f"it now changes {listing(foreign)}"
        else:
            return []
        fix = f"restore the commit from `git reflog`; {REVISE}"
        path = next(iter(foreign or lock.files), None)
        return [Finding("lock-changed", f"the commit of {self.found.name} was amended: {fault}", path, fix=fix)]

    def _changed(self, path: str, what: str) -> Finding:
        existed = path in self.locked_tree.entries
        undo = f"restore it with `git checkout {self.found.commit[:10]} -- {path}`" if existed else "remove it"
        return Finding("lock-changed", f"{path} {what}", path, fix=f"{undo}; {REVISE}")
