"""Stage 7: the implementer edits a private tree until it is done, or reports that a check is wrong."""

from typing import Literal

from pydantic import Field

from pipeline.checks.concerns import Concern
from pipeline.core.digests import digest
from pipeline.core.text import count, one_line
from pipeline.models.ask import Question
from pipeline.models.conversation import Shape
from pipeline.stages.editor import Editor
from pipeline.stages.plan_format import as_text
from pipeline.stages.run import Run
from pipeline.workspace.outcomes import split_id


class Result(Shape):
    outcome: Literal["done", "check_is_wrong"]
    check: str | None = Field(None, description="With check_is_wrong: the id of the check, or of the finding.")
    summary: str = Field(
        description="With done: the body of the commit message, for the whole change. Otherwise: why it is wrong."
    )


def implement(run: Run) -> None:
    state, implementer = run.state, run.roles.implementer
    editor = Editor(run, run.asker.reader(implementer, run.snapshot(run.work)))
    variables = {
        "task": state.task,
        "comments": state.comments,
        "plan": as_text(run.plan),
        "locked": editor.locked_files,
        "actions": editor.actions,
        "installed": state.installed_packages,
        "changed": [path for path in editor.reader.snapshot.change.files if path not in editor.locked_files],
        "summary": state.summary,
        "failures": [finding for finding in state.findings if finding.blocking],
        "accepted": state.having("accepted"),
        "reports": [concern for concern in state.concerns if concern.about == "check"],
    }
    question = Question("implement", variables, Result, tools=editor.tools())
    result = run.asker.ask(implementer, question, editor.reader, run.occasion)
    state.take_work(editor.tree.id)
    if result.outcome == "done":
        state.summary = result.summary
        run.note(f"{count(len(editor.touched), 'file')} edited")
    else:
        state.work_is_due = True
        _report_wrong_check(run, result)


def _report_wrong_check(run: Run, result: Result) -> None:
    state, check = run.state, result.check or "the plan"
    run.note(f"the implementer reports that {check} is wrong")
    for concern in state.having("accepted", "addressed"):
        if concern.about == "diff" and (concern.id == check or (concern.test and concern.test.path in check)):
            concern.status = "disputed" if concern.proof == "confirmed" else "open"
            concern.reason = f"The implementer objects: {result.summary}"
            return
    path = split_id(check)[0]
    report = Concern(
        id=digest([check, result.summary, state.step])[:10],
        about="check",
        raised_by=f"the implementer, {run.roles.implementer}",
        severity="major",
        title=one_line(f"{check} is wrong"),
        problem=result.summary,
        path=path if path in run.work.entries else None,
    )
    state.take_concerns([report])
