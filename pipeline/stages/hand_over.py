"""Stage 11: the verified tree, and nothing else, becomes the branch's last commit. Nothing is pushed or merged."""

import textwrap

from pipeline.checks.locks.lock import plain_prose
from pipeline.core.text import one_line
from pipeline.stages.branch import advance
from pipeline.stages.run import Run
from pipeline.workspace.commits import create_commit
from pipeline.workspace.trees import Tree


def hand_over(run: Run) -> None:
    state = run.state
    assert state.tip and state.verified_tree == state.work
    trailers = [f"Test-Change: {one_line(c.test)}: {plain_prose(one_line(c.reason))}" for c in run.plan.test_changes]
    trailers += [f"Planlock-Single-Maker: {state.shared_maker}"] if state.shared_maker else []
    if trailers or Tree.of_commit(run.repository, state.tip).id != state.work:
        paragraphs = [one_line(run.plan.title, 72), *map(_wrapped, state.summary.strip().split("\n\n"))]
        prose = plain_prose("\n\n".join(filter(None, paragraphs)))
        message = "\n".join([prose, "", *trailers, f"Planlock-Run: {run.record.id}", ""])
        advance(run, create_commit(run.work, state.tip, message))
    state.handed_over = True


def _wrapped(paragraph: str) -> str:
    return "\n".join(textwrap.fill(line, 72, break_long_words=False) for line in paragraph.split("\n"))
