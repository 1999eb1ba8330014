from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.record.runs import find_record
from pipeline.record.seals import seal
from pipeline.workspace.git import Repository


@options.run
@Parameter("finding", required=True)
@Parameter("reason")
@Parameter("--accept", help="The finding is right, and must be acted on.")
@Parameter("--reject", help="The finding is wrong, or does not matter. It needs a REASON.")
@options.output_format
def rule(run: str, finding: str, reason: str | None, accept: bool, reject: bool) -> Report:
    """Decide FINDING of RUN. Your ruling overrides the models'."""
    if accept == reject or (reject and not (reason or "").strip()):
        raise PlanlockError("give either --accept [REASON] or --reject REASON")

    from pipeline.stages.flow import next_stage
    from pipeline.stages.rule import decide
    from pipeline.stages.state import State

    record = find_record(repository := Repository(Path.cwd()), run)
    record.claim()
    state = State.load(record.journal)
    if state.command != "run":
        raise PlanlockError(f"{record.id} came from `planlock {state.command}`; only a run's findings are ruled on")
    state.restart_stage(record.journal)
    concern = decide(state, finding, reason or "it is right", accept=accept)
    state.stage = stage.name if (stage := next_stage(state)) else "done"
    record.journal.append("ruling", finding=concern.id, accepted=accept, reason=reason)
    state.save(record.journal)
    seal(repository, record.folder)
    note = f"{'accepted' if accept else 'rejected'} {concern.id}: {concern.title}"
    return Report(notes=[note], next=[f"planlock resume {record.id}"], judges=False)
