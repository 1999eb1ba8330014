"""What the scan benchmarks share: building a repository, and measuring one process."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def scan_command(base: str, head: str | None) -> list[str]:
    program = str(Path(sys.executable).with_name("planlock"))
    return [program, "scan", "--base", base, *(["--head", head] if head else []), "--format", "json"]


def measure(command: list[str], folder: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1) and command[1] == "scan":  # the peer's time counts even when it gives up
        sys.exit(f"{' '.join(command)} ended with {process.returncode} in {folder}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def git(folder: Path, *args: str, stdin: bytes = b"") -> str:
    return subprocess.run(["git", *args], cwd=folder, input=stdin, check=True, capture_output=True).stdout.decode()


def commit(folder: Path, files: dict[str, str]) -> str:
    """Commit these files on top of what is there, without touching the working tree."""
    is_new = not (folder / ".git").exists()
    git(folder, "init", "-q", "-b", "main")
    stream = [b"commit refs/heads/main\ncommitter Dev <dev@example.com> 0 +0000\ndata 0\n"]
    stream += [] if is_new else [b"from refs/heads/main^0\n"]
    stream += [f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}\n".encode() for path, text in files.items()]
    git(folder, "fast-import", "--quiet", stdin=b"".join(stream))
    return git(folder, "rev-parse", "main").strip()
