"""Chooses a back end that works here, and runs jobs in it. No sandbox, no run."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass

from pipeline.core.errors import PlanlockError
from pipeline.core.text import one_line
from pipeline.workspace.sandbox import bubblewrap, landlock, seatbelt
from pipeline.workspace.sandbox.job import Job
from pipeline.workspace.sandbox.paths import system_paths

BACK_ENDS: dict[str, Callable[[Job], AbstractContextManager[list[str]]]] = (
    {"seatbelt": seatbelt.command}
    if sys.platform == "darwin"
    else {"bubblewrap": bubblewrap.command, "landlock": landlock.command}
)
_KEPT_OUTPUT = 100_000  # bytes from each end
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Finished:
    code: int
    output: str
    timed_out: bool
    seconds: float

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out


@dataclass(frozen=True)
class Sandbox:
    name: str

    @contextmanager
    def start(self, job: Job, stdin: int = subprocess.DEVNULL) -> Iterator[subprocess.Popen[bytes]]:
        """The job, and all that it starts, ends with the block, or with the thread that entered it."""
        with (
            BACK_ENDS[self.name](job) as argv,
            subprocess.Popen(
                argv,
                bufsize=0,
                cwd=job.cwd,
                env=job.env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                _end(process)

    def run(self, job: Job, timeout: float) -> Finished:
        started = time.monotonic()
        with self.start(job) as process:
            output, in_time = _read_until(process, started + timeout)
        return Finished(process.returncode, output.decode(errors="replace"), not in_time, time.monotonic() - started)

    def fault(self) -> str | None:
        """Why this back end cannot start here, if it cannot."""
        job = Job(["true"], "/", {"PATH": os.defpath}, [str(path) for path in system_paths()], [])
        try:
            trial = self.run(job, timeout=30)
        except FileNotFoundError:
            return "not installed"
        return None if trial.ok else one_line(trial.output.strip().rpartition("\n")[2]) or f"exit {trial.code}"


def working_sandbox() -> Sandbox:
    chosen = os.environ.get("PLANLOCK_SANDBOX")
    if chosen and chosen not in BACK_ENDS:
        raise PlanlockError(f"PLANLOCK_SANDBOX is {chosen!r}; unset it, or choose {' or '.join(BACK_ENDS)}")
    faults = []
    for sandbox in map(Sandbox, [chosen] if chosen else BACK_ENDS):
        if (fault := sandbox.fault()) is None:
            return sandbox
        faults.append(f"{sandbox.name}: {fault}")
    raise PlanlockError(f"no sandbox starts here ({'; '.join(faults)}); install bubblewrap, or use Linux 6.2 or newer")


def _read_until(process: subprocess.Popen[bytes], deadline: float) -> tuple[bytes, bool]:
    assert process.stdout
    kept = bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (left := deadline - time.monotonic()) > 0:
            if not selector.select(min(left, 1)):
                if process.poll() is None:
                    continue
                return bytes(kept), True  # it ended, and only a stray child holds the pipe
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                break
            kept += chunk
            del kept[_KEPT_OUTPUT:-_KEPT_OUTPUT]
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(deadline - time.monotonic(), 0))
    return bytes(kept), process.returncode is not None


def _end(process: subprocess.Popen[bytes]) -> None:
    """Ask first: the Landlock supervisor needs a moment to end what the job started."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
