"""Linux with nothing installed: a supervisor process confines the job with Landlock and seccomp."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from pipeline.workspace.sandbox.job import Job
from pipeline.workspace.scratch import scratch_folder

# -I and -S, so that the job's PYTHONPATH and folder cannot put repository code in the unconfined supervisor.
_START = """import json, sys
order = json.load(open(sys.argv[1]))
sys.path[:] = order["path"]
from pipeline.workspace.sandbox.landlock_supervisor import supervise
supervise(order["job"], order["parent"])"""


@contextmanager
def command(job: Job) -> Iterator[list[str]]:
    own_path = [str(Path(__file__).parents[3]), *filter(os.path.isabs, sys.path)]
    with scratch_folder() as folder:
        (order := folder / "job.json").write_text(
            json.dumps({"job": asdict(job), "path": own_path, "parent": os.getpid()})
        )
        yield ["env", "-i", sys.executable, "-I", "-S", "-c", _START, str(order)]
