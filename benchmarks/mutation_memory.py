"""Peak memory of `planlock mutate` beside that of plain pytest, on the last commit of existing clones.

    python benchmarks/mutation_memory.py CLONE...

Each clone needs a .venv with the project and its test dependencies. Linux only. Memory is the sum of the proportional
set sizes of a process and all below it, so a page that forks share counts once. It is sampled, so a brief peak can be
missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path


def children(process: int) -> list[int]:
    with suppress(OSError):
        return [int(n) for file in Path(f"/proc/{process}/task").glob("*/children") for n in file.read_text().split()]
    return []


def megabytes(process: int) -> float:
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{process}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]) / 1024
    return 0


def with_descendants(process: int) -> float:
    return megabytes(process) + sum(map(with_descendants, children(process)))


def peaks(command: list[str], clone: Path) -> tuple[float, float, float]:
    """Of the command's own process, of its largest child with all below that, and of everything."""
    samples = []
    with tempfile.TemporaryDirectory() as home:
        env = {"PATH": os.defpath, "HOME": home, "LANG": "C.UTF-8", "PYTHONDONTWRITEBYTECODE": "1"}
        with subprocess.Popen(command, cwd=clone, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                own, below = megabytes(run.pid), [with_descendants(child) for child in children(run.pid)]
                samples.append((own, max(below, default=0), own + sum(below)))
                time.sleep(0.01)
    own, child, everything = map(max, zip(*samples, strict=True))
    return own, child, everything


def main() -> None:
    planlock = [str(Path(sys.executable).with_name("planlock")), "mutate", "--base", "HEAD~"]
    for clone in (Path(path).resolve() for path in sys.argv[1:]):
        *_, suite = peaks([f"{clone}/.venv/bin/python", "-m", "pytest", "-q"], clone)
        own, worker, _ = peaks(planlock, clone)
        print(
            f"{clone.name:14} pytest {suite:4.0f} MB, largest worker {worker:4.0f} MB ({worker - suite:+.0f}), "
            f"planlock itself {own:3.0f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
