"""Proves on the base that new checks fail and kept ones pass, and says what a lock on them would cover."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.checks.locks.cover import loaded_by, named_by
from pipeline.checks.locks.harness import OWN_SETTINGS, own_settings_digest, settings_digests
from pipeline.checks.locks.history import LockCommit
from pipeline.checks.locks.holding import REVISE
from pipeline.checks.locks.lock import Kind, Lock
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.layout import is_test_side
from pipeline.core.report import Report
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import Outcome, SuiteRun, function_of, selects, split_id
from pipeline.workspace.trees import Edits, Tree

_TYPO = re.compile(r"^HERE:\d+: in .*\n(?:    .*\n)+E +NameError", re.MULTILINE)


@dataclass(frozen=True)
class Proof:
    lock: Lock
    problems: list[Finding]
    run: SuiteRun


def prove_red(
    bench: Bench,
    tree: Tree,
    files: Sequence[str],
    claims: Mapping[str, Kind] | None = None,
    new_names: Sequence[str] = ("*",),
    scaffolding: Edits | None = None,
    subjects: Sequence[str] = (),
) -> Proof:
    """`tree` is the base with the checks' files. Without `claims`, each check is whatever it turns out to be."""
    targets = sorted({*(claims or ()), *(path for path in files if _may_hold_checks(path, bench))})
    run = bench.run_tests(tree, scaffolding, targets, stubs=tuple(new_names), watch_files=True)
    problems = [
        _problem(place, "cannot be collected, so no check in it is seen to fail", error)
        for place, error in run.collection_errors.items()
    ]
    if not run.finished and not problems:
        problems.append(_problem(targets[0], "did not run to the end", run.why_missing(targets[0])))
    for claim in claims or ():
        if not problems and not any(selects(claim, test) for test in run.outcomes):
            problems.append(_problem(claim, "matches no test", "These ran:\n" + "\n".join(run.outcomes)))
    problems += _unimportable(tree, run.stubbed)
    checks: dict[str, Kind] = {}
    for test, outcome in run.outcomes.items():
        naming = [claim for claim in claims or () if selects(claim, test)]
        claimed = claims[max(naming, key=len)] if claims and naming else None
        if claims is None and outcome.status == "skipped":
            continue  # a file may hold an old test for another platform
        if fault := _fault(split_id(test)[0], outcome, claimed, unlisted=claims is not None and not naming):
            problems.append(_problem(test, fault, outcome.detail, outcome.line))
        # A row that is named after a stub will have another id once the real value exists.
        name = function_of(test) if "planlock-stub" in test else test
        checks[name] = "kept" if outcome.status == "passed" and checks.get(name) != "new" else "new"
    return Proof(_lock(bench, tree, files, checks, run, subjects), problems, run)


def prove_red_again(bench: Bench, change: Change, found: LockCommit) -> Report:
    """Whatever its commit claims, each `new` check must fail on the change's base."""
    lock, locked, report = found.lock, Tree.of_commit(change.repository, found.commit), Report()
    surroundings = {path: locked.entries.get(path) for path in (*lock.covered, *lock.harness) if path != OWN_SETTINGS}
    unproved = [check for check, kind in lock.checks.items() if kind == "new"]
    # A check that cannot even start on the base may rest on this branch's earlier commits.
    for tree in (change.base.edited(surroundings), locked):
        run = bench.run_tests(tree, ids=sorted({split_id(check)[0] for check in unproved}), stubs=("*",))
        outcomes = {check: run.outcome_of(check) for check in unproved}
        ran = {
            check: outcome for check, outcome in outcomes.items() if outcome and outcome.status in ("passed", "failed")
        }
        for check, outcome in ran.items():
            if fault := _fault(split_id(check)[0], outcome, "new", unlisted=False):
                report.findings.append(_problem(check, fault, outcome.detail, outcome.line)._replace(fix=REVISE))
        unproved = [check for check in unproved if check not in ran]
    if bench.uses_pytest:
        report.findings += [
            _problem(check, "is not seen to fail on the base", run.why_missing(check)) for check in unproved
        ]
    else:  # only Python's new names can be stubbed
        report.not_checked += [
            NotChecked(check, "it cannot run on the base, so was not seen red") for check in unproved
        ]
    return report


def _unimportable(tree: Tree, stubbed: list[str]) -> list[Finding]:
    """A package that exists is not a new name: a stub in its place would make every check red."""
    endings = tuple(f"/{name}/__init__.py" for name in stubbed if "." not in name)
    found = [path for path in tree.entries if path.endswith(endings) and not is_test_side(path)] if endings else []
    advice = "install the project in its environment, or set tests.folder or PYTHONPATH in tests.env"
    roots = [path for path in found if f"{path.rsplit('/', 2)[0]}/__init__.py" not in tree.entries]
    return [Finding("check-failed", f"the checks cannot import {path}", path, fix=advice) for path in roots]


def _may_hold_checks(path: str, bench: Bench) -> bool:
    return not bench.uses_pytest or (path.endswith(".py") and not path.endswith(("conftest.py", "__init__.py")))


def _fault(file: str, outcome: Outcome, claimed: Kind | None, *, unlisted: bool) -> str | None:
    if unlisted:
        return "belongs to no criterion"
    if outcome.status == "error":
        return "fails in setup, so it shows nothing about the behaviour"
    if outcome.status == "skipped":
        return "is skipped"
    if _TYPO.search(outcome.detail.replace(file, "HERE")):
        return "fails on a name that it never defined"
    if (claimed, outcome.status) == ("new", "passed"):
        return "is meant to show new behaviour, but passes on the base"
    return (
        "is meant to keep behaviour, but fails on the base" if (claimed, outcome.status) == ("kept", "failed") else None
    )


def _problem(test: str, fault: str, evidence: str, line: int | None = None) -> Finding:
    path, name = split_id(test)
    return Finding("check-failed", f"{name or path} {fault}", path, line, name, evidence=evidence)


def _lock(
    bench: Bench, tree: Tree, files: Sequence[str], checks: dict[str, Kind], run: SuiteRun, subjects: Sequence[str]
) -> Lock:
    check_files = Lock(checks).check_files
    own = {*files, *check_files}
    harness = settings_digests(tree, check_files)
    loaded = (loaded_by(run, tree, check_files) | named_by(tree, own)) - own - harness.keys()
    return Lock(
        checks,
        files=_blobs(tree, own),
        support=_blobs(tree, loaded.difference(subjects)),
        harness={**harness, OWN_SETTINGS: own_settings_digest(bench.settings)},
        subjects=sorted(set(subjects) - own),
    )


def _blobs(tree: Tree, paths: set[str]) -> dict[str, str]:
    return {path: blob for path in sorted(paths) if (blob := tree.blob(path))}
