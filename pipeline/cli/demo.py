import shlex
import sys
import tempfile
from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.report import Report

_LABEL = "The models' replies are a recording, so nothing is sent or paid for. Everything else really runs."


@Parameter("--dir", "DIR", "Where to put the project.", kind=Path, into="folder")
@options.output_format
def demo(folder: Path | None) -> Report:
    """Watch a whole run on a small bundled project, from recorded model replies. It needs no key."""
    from pipeline.demo.replay import replay

    print(_LABEL, file=sys.stderr)
    folder = (folder or Path(tempfile.mkdtemp(prefix="planlock-demo-"), "billsplit")).absolute()
    report = replay(folder)
    report.notes.append(_LABEL)
    if report.verdict == "passed" and report.run:
        report.next = [f"git -C {shlex.quote(str(folder))} log -p main..{report.run.branch}"]
    return report
