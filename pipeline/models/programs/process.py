"""A process tree that cannot outlive planlock, however that ends."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.core.errors import PlanlockError

_GRACE_SECONDS = 2  # to finish saving a refreshed login
# It leads the process group, and ends it when its input closes, which happens even if planlock is killed.
_WATCHDOG = f"trap '' TERM; read _; kill -s TERM 0; sleep {_GRACE_SECONDS}; kill -s KILL 0"


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str]


@dataclass(frozen=True)
class Running:
    process: subprocess.Popen[bytes]
    stdout: Path
    stderr: Path


@contextmanager
def tethered(command: Command, folder: Path, stdin: str = "") -> Iterator[Running]:
    """Runs in an empty folder under `folder`. Its streams are files, so none stays open or fills up."""
    given, stdout, stderr, empty = (folder / name for name in ("stdin", "stdout", "stderr", "empty"))
    given.write_text(stdin, "utf-8")
    empty.mkdir()
    with subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        env={"PATH": os.defpath},
        process_group=0,
    ) as watchdog:
        with given.open("rb") as source, stdout.open("wb") as out, stderr.open("wb") as errors:
            try:
                process = subprocess.Popen(
                    command.argv,
                    env=command.env,
                    cwd=empty,
                    stdin=source,
                    stdout=out,
                    stderr=errors,
                    process_group=watchdog.pid,
                )
            except OSError as error:
                watchdog.kill()
                raise PlanlockError(f"cannot start {command.argv[0]}: {error.strerror}; install it again") from None
        try:
            yield Running(process, stdout, stderr)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(watchdog.pid, signal.SIGKILL)
            process.wait()
