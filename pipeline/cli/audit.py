from pathlib import Path

from pipeline.cli import options
from pipeline.core.report import Report
from pipeline.record.runs import find_record
from pipeline.workspace.git import Repository


@options.run
@options.output_format
def audit(run: str) -> Report:
    """Check, offline, that nothing in RUN's record was edited, lost or moved."""
    from pipeline.evidence.audit import audit as audit_record

    repository = Repository(Path.cwd())
    return audit_record(repository, find_record(repository, run, or_lost=True))
