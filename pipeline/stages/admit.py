"""Stage 1. `Run.open` has checked the policy, the roles and the sandbox; this learns how the suite stands."""

import shlex

from pipeline.core.errors import PlanlockError
from pipeline.core.text import count
from pipeline.stages.run import Run
from pipeline.workspace.baseline import key_line, likely_cause


def admit(run: Run) -> None:
    if run.repository.run("status", "--porcelain"):
        run.note(f"starting from commit {run.state.base[:10]}; your uncommitted changes are left out, and left alone")
    baseline, command = run.baseline, run.project.settings.tests.verify
    if command and not (ended := run.bench.run_declared(run.base, command)).ok:
        raise PlanlockError(
            f"tests.verify (`{shlex.join(command)}`) fails before any change: {key_line(ended.output)}. "
            + likely_cause([ended.output])
        )
    aside = f", {len(baseline.set_aside)} set aside" if baseline.set_aside else ""
    run.note(f"{count(len(baseline.passed), 'test')} pass at the base{aside}, under {run.bench.sandbox.name}")
    run.state.admitted = True
