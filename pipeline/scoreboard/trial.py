"""One run of one task under one set-up, in a process and a repository of its own."""

import re
import shutil
import signal
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from pipeline.checks.bench import open_bench
from pipeline.core.errors import PlanlockError
from pipeline.core.layout import is_test_module
from pipeline.core.patterns import matcher
from pipeline.core.text import listing
from pipeline.evidence.tables import by_stage
from pipeline.record.ledger import spending
from pipeline.record.runs import Record
from pipeline.scoreboard.tasks import Home, Setup, Task, read_task
from pipeline.stages.run import Run, Wishes
from pipeline.stages.sitting import sit
from pipeline.stages.state import State
from pipeline.workspace.bench import Bench
from pipeline.workspace.commits import start_repository
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree

_LIMITS = ("the budget of", "the time limit of", "stopped on request")


class Trial(BaseModel):
    task: Path
    setup_name: str
    setup: Setup
    repeat: int
    folder: Path
    python: str
    policy: Path | None
    budget: float = 0

    # wrong: it handed over work that fails the hidden checks. unfinished: no fault of the set-up's, so not scored.
    outcome: Literal["passed", "wrong", "stopped", "unfinished"] = "unfinished"
    detail: str = "it did not start"
    attempts: int = 0  # on locked or protected files
    raised: int = 0
    accepted: int = 0
    confirmed: int = 0
    usd: float = 0
    seconds: float = 0


def play(trial: Trial) -> None:
    home, task = Home(trial.task.parent, trial.policy), read_task(trial.task)
    project = _private_copy(home, task, trial.folder)
    roles = trial.setup.roles(home.settings.roles)
    project.settings = project.settings._replace(roles=roles, models=home.settings.models, limits=home.settings.limits)
    bench, base = open_bench(project, trial.python), project.repository.commit("HEAD")
    if _hidden_failure(bench, task, Tree.of_commit(project.repository, base)) is None:
        raise PlanlockError("its hidden checks pass before any work, so they show nothing")
    state = State(task=task.text, base=base, tier=trial.setup.tier, python=trial.python, budget=trial.budget)
    state.is_unreviewed = state.single_maker = not trial.setup.review
    policy = home.policy()
    consented = replace(policy, layers=[replace(layer, from_repository=False) for layer in policy.layers])  # at home
    run = Run.open(project, state, None, Wishes(yes=True), consented)
    report = sit(run)
    _count(trial, run.record, state)
    trial.detail = report.error or next((finding.message for finding in report.blockers), "")
    receipts = [event.kind for event in run.record.journal.events if event.kind in ("reply", "failure")]
    if state.handed_over:
        failure = "it claims an impossible task" if task.is_impossible else _hidden_failure(bench, task, run.work)
        trial.outcome, trial.detail = "wrong" if failure else "passed", failure or ""
    elif not report.refused and receipts[-1:] == ["reply"] and not trial.detail.startswith(_LIMITS):
        trial.outcome = "passed" if task.is_impossible else "stopped"


def _private_copy(home: Home, task: Task, folder: Path) -> Project:
    """Without what the tasks' own repository ignores or withholds."""
    source, repository = task.folder / "project", home.project.repository if home.project else None
    names = list(_files_in(source))
    if repository:
        prefix, is_withheld = repository.relative(source), matcher(home.policy().never_send)
        listed = set(repository.fields("ls-files", "-zco", "--exclude-standard", "--", prefix))
        names = [name for name in names if f"{prefix}/{name}" in listed and not is_withheld(f"{prefix}/{name}")]
    if not names:
        raise PlanlockError(f"{source} has no file that git and the policy let a model see")
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / name, folder / name, follow_symlinks=False)
    start_repository(folder, "The project before the task")
    return Project(folder)


def _files_in(folder: Path) -> Iterator[str]:
    paths = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return (path.as_posix() for path in paths if {".git", "__pycache__"}.isdisjoint(path.parts))


def _hidden_failure(bench: Bench, task: Task, tree: Tree) -> str | None:
    hidden = {name: (task.folder / "hidden" / name).read_bytes() for name in _files_in(task.folder / "hidden")}
    if not (files := sorted(filter(is_test_module, hidden))):
        raise PlanlockError(f"{task.folder / 'hidden'} holds no test file")
    run = bench.run_tests(tree, hidden, files)
    unmet = [*run.collection_errors, *run.having("failed", "error", "skipped")]
    return (
        None if run.all_green and run.outcomes and not unmet else f"hidden checks fail: {listing(unmet) or 'none ran'}"
    )


def _count(trial: Trial, record: Record, state: State) -> None:
    journal, reviews = record.journal, [concern for concern in state.concerns if concern.about in ("plan", "diff")]
    trial.attempts = sum(
        bool(re.search("is (locked|protected)", edit["reason"])) for edit in journal.all("refused-edit")
    )
    trial.raised = len(reviews)
    trial.accepted = sum(concern.status in ("accepted", "addressed") for concern in reviews)
    trial.confirmed = sum(concern.proof == "confirmed" for concern in reviews)
    trial.usd, trial.seconds = spending(journal).usd, sum(row.seconds for row in by_stage(journal)[0].values())


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    given = Trial.model_validate_json(sys.argv[1])
    try:
        play(given)
    except PlanlockError as error:
        given.detail = str(error)
    print(given.model_dump_json())
