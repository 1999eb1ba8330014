"""A whole run's own time, beyond the project's tests and the wait for the vendor.

    python -m benchmarks.run_overhead FILES [SECONDS_PER_REPLY] [RUNS]

Wall time is the whole process, less every moment at which a test runner is alive or a reply is awaited. CPU time is
that of planlock's process and of every child but the test runners, so nothing hides behind a wait there.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import shop
from tests.support.repos import Repo
from tests.support.vendor import KEY, Vendor, answer
from tests.support.wire import Asked, Say

Span = tuple[float, float]

# The real entry point, with a stopwatch on the sandbox and on each child that is reaped.
_TIMED = """
import json, os, sys, time
log, reaped, runners, spans = sys.argv.pop(1), {}, set(), []

def waitpid(pid, options):
    pid, status, used = os.wait4(pid, options)
    reaped[pid] = used.ru_utime + used.ru_stime
    return pid, status

def leave(code, leave=os._exit):
    children = sum(seconds for pid, seconds in reaped.items() if pid and pid not in runners)
    with open(log, "w") as file:
        json.dump({"own": time.process_time(), "children": children, "spans": spans}, file)
    leave(code)

os.waitpid, os._exit = waitpid, leave
from contextlib import contextmanager
from pipeline.cli.main import main
from pipeline.workspace.sandbox.runner import Sandbox

@contextmanager
def start(self, job, *args, start=Sandbox.start, **options):
    with start(self, job, *args, **options) as process:
        began = time.time()
        try:
            yield process
        finally:
            if job.argv != ["true"]:  # the trial of the sandbox is ours
                runners.add(process.pid)
                spans.append((began, time.time()))

Sandbox.start = start
main()
"""


class SlowVendor(Vendor):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds
        self.spans: list[Span] = []

    def reply_to(self, asked: Asked) -> Say:
        began = time.time()
        time.sleep(self.seconds)
        self.spans.append((began, time.time()))
        return super().reply_to(asked)


def filler(files: int) -> dict[str, str]:
    """Modules of about 3 kB, twenty to a folder."""
    chance = random.Random(0)
    return {
        f"parts/area{n // 400}/unit{n // 20}/module{n}.py": "".join(
            f"def step_{n}_{line}(value):\n    return value * {chance.getrandbits(48)}\n\n\n" for line in range(50)
        )
        for n in range(files)
    }


def covered(spans: list[Span]) -> float:
    total = reached = 0.0
    for began, ended in sorted(spans):
        total, reached = total + max(ended - max(began, reached), 0), max(reached, ended)
    return total


def measure(repo: Repo, vendor: SlowVendor, folder: Path) -> dict[str, float]:
    """With an empty cache, so that the baseline and the mutants really run."""
    vendor.script |= {"plan": [answer(plan=shop.plan())], "implement": [shop.write(), shop.DONE]}
    vendor.spans.clear()
    env = {**repo.env, "XDG_CACHE_HOME": tempfile.mkdtemp(dir=folder), "TMPDIR": tempfile.mkdtemp(dir=folder)}
    command = [sys.executable, "-P", "-c", _TIMED, str(folder / "log"), "run", shop.TASK, "--format", "json"]
    began = time.time()
    done = subprocess.run(command, cwd=repo.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    whole = time.time() - began
    assert json.loads(done.stdout)["verdict"] == "passed", done.stdout + done.stderr
    log = json.loads((folder / "log").read_text())
    return {
        "whole": whole,
        "overhead": whole - covered([*map(tuple, log["spans"]), *vendor.spans]),
        "own CPU": log["own"],
        "children's CPU": log["children"],
        "test runners": len(log["spans"]),
    }


def main(files: str, seconds: str = "0", runs: str = "3") -> None:
    with tempfile.TemporaryDirectory() as name, SlowVendor(float(seconds)) as vendor:
        repo = Repo(Path(name, "project"), Path(name, "home"))
        repo.git("config", "gc.auto", "0")
        repo.commit(shop.FILES | filler(int(files) - len(shop.FILES)))
        repo.git("gc", "-q")  # packed, as a clone is
        repo.set_policy(shop.policy(vendor.url, "anthropic", "openai"))
        repo.env |= {"TEST_KEY": KEY, "VIRTUAL_ENV": sys.prefix}
        rows = [measure(repo, vendor, Path(name)) for _ in range(int(runs))]
        medians = (f"{key} {statistics.median(row[key] for row in rows):.2f}" for key in rows[0])
        print(f"{files} files: {', '.join(medians)}; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
