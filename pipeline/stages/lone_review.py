"""`planlock review`: stage 9 on any change, with a record of its own."""

from pathlib import Path

from pipeline.checks.bench import open_bench
from pipeline.checks.review import review_diff
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.report import Report
from pipeline.core.text import count
from pipeline.models.ask import Asker
from pipeline.models.gate import Gate, admit_roles
from pipeline.models.prompts import Prompts
from pipeline.models.roles import reviewers
from pipeline.policy.stack import load_policy
from pipeline.record.runs import Record
from pipeline.stages.progress import Progress
from pipeline.stages.sitting import recorded_ending
from pipeline.stages.state import State
from pipeline.stages.verdict import report_of
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.withholding import Withholding


def review_alone(
    project: Project, change: Change, policy_file: Path | None, python: str | None, budget: float | None
) -> Report:
    policy = load_policy(project, policy_file, change.head)
    roles = reviewers(policy, project.settings.roles)
    models = admit_roles(project, policy, roles)
    if not change.files:
        raise PlanlockError("there is no change to review; check --base and --head")
    withholding = Withholding(policy.never_send, change.base)
    try:
        bench, no_bench = open_bench(project, python, withholding), ""
    except PlanlockError as error:  # reading needs no sandbox
        bench, no_bench = None, str(error)
    record = Record.create(project.repository)
    task = f"Review of {count(len(change.files), 'changed file')}"
    state = State(command="review", task=task, base=change.base_commit or "", stage="review-diff")
    state.save(record.journal)
    asker = Asker(Gate(project, policy, models, record.journal, change.head_commit, budget), Prompts(project))
    with Progress(record), recorded_ending(record.journal):
        record.journal.append("stage", name="review-diff", number=9)
        # Commit messages are history, which models never see.
        context = {"task": "", "plan": "", "comments": [], "earlier": []}
        reviewed = review_diff(asker, roles, change, withholding, bench, context, "review")
        untried = [c.test.path for c in reviewed.concerns if c.test and not bench]
        state.not_checked["review-diff"] = reviewed.not_checked + [NotChecked(path, no_bench) for path in untried]
        state.concerns, state.stage = reviewed.concerns, "done"
        state.save(record.journal)
    report = report_of(record, own=True)
    report.in_full = True
    return report
