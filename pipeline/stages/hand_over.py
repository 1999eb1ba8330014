"""Stage 11: the verified tree, and nothing else, becomes the branch's last commit. Nothing is pushed or merged."""

import textwrap

from pipeline.checks.locks.lock import plain_prose
from pipeline.core.text import one_line
from pipeline.stages.branch import advance
from pipeline.stages.run import Run
from pipeline.workspace.commits import checkout_holding, create_commit
from pipeline.workspace.trees import Tree

RUN_TRAILER, JOURNAL_TRAILER = "Planlock-Run", "Planlock-Journal"


def hand_over(run: Run) -> None:
    state = run.state
    assert state.tip and state.verified_tree == state.work
    trailers = [f"Test-Change: {one_line(c.test)}: {plain_prose(one_line(c.reason))}" for c in run.plan.test_changes]
    trailers += [f"Planlock-Single-Maker: {state.shared_maker}"] if state.shared_maker else []
    is_committed = not trailers and Tree.of_commit(run.repository, state.tip).id == state.work
    # On top of a person's own commits, an empty one is not worth a second branch.
    if not (is_committed and checkout_holding(run.repository, state.branch or "")):
        advance(run, create_commit(run.work, state.tip, _message(run, trailers)))
    state.handed_over = True


def _message(run: Run, trailers: list[str]) -> str:
    trailers = [*trailers, f"{RUN_TRAILER}: {run.record.id}", f"{JOURNAL_TRAILER}: {run.record.journal.digest}"]
    paragraphs = [one_line(run.plan.title, 72), *map(_wrapped, run.state.summary.strip().split("\n\n"))]
    prose = plain_prose("\n\n".join(filter(None, paragraphs)))
    return "\n".join([prose, "", *trailers, ""])


def _wrapped(paragraph: str) -> str:
    return "\n".join(textwrap.fill(line, 72, break_long_words=False) for line in paragraph.split("\n"))
