"""The time that `planlock ci post` takes, as a whole process, against the loopback GitHub of the tests.

    python -m benchmarks.ci_overhead CLONE BASE HEAD

It is all of the bot's own work: fetching, the scan, locks, secrets, protected paths and posting. No test or model runs.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.github import FakeGitHub
from tests.support.repos import Repo


def main(clone: str, base: str, head: str) -> None:
    with tempfile.TemporaryDirectory() as name, FakeGitHub(Path(name, "remote.git")) as forge:
        job = Repo(Path(name, "checkout"), Path(name, "home"))
        job.git("remote", "add", "origin", forge.remote)
        job.git("-C", clone, "push", "-q", forge.remote, f"{base}^0:refs/heads/main", f"{head}^0:refs/heads/work")
        job.git("fetch", "-q", "origin")
        seconds = []
        for _ in range(5):
            for kept in (forge.comments, forge.inline, forge.requests):
                kept.clear()
            environment, started = forge.environment(Path(name)), time.monotonic()
            findings = job.report("ci", "post", env=environment).json["findings"]
            seconds.append(time.monotonic() - started)
        print(f"{statistics.median(seconds):.2f} s, {len(findings)} findings, {len(forge.requests)} requests")


if __name__ == "__main__":
    main(*sys.argv[1:])
