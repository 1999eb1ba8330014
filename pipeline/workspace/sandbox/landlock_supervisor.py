"""The process that starts a confined job, answers its mediated system calls, and outlives all that it starts."""

import ctypes
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from seccompy.notify import Listener

from pipeline.workspace.sandbox.job import Job
from pipeline.workspace.sandbox.landlock_broker import Broker
from pipeline.workspace.sandbox.landlock_rules import confine

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_CAPABILITY_VERSION_3 = 0x20080522
_CANNOT_START = 127


def supervise(fields: dict[str, Any], parent: int) -> NoReturn:
    job = Job(**fields)
    libc = ctypes.CDLL(None, use_errno=True)
    signal.signal(signal.SIGTERM, lambda *_: _end_all(128 + signal.SIGTERM))
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # a daemon that detaches still becomes our child
    if os.getppid() != parent:
        sys.exit(_CANNOT_START)
    ours, theirs = socket.socketpair()
    if (child := os.fork()) == 0:
        _become(job, theirs, libc)
    theirs.close()
    for descriptor in socket.recv_fds(ours, 1, 1)[1]:
        threading.Thread(target=Broker(job, Listener(descriptor)).serve, daemon=True).start()
    while (ended := os.wait())[0] != child:
        pass
    code = os.waitstatus_to_exitcode(ended[1])
    _end_all(code if code >= 0 else 128 - code)


def _become(job: Job, channel: socket.socket, libc: ctypes.CDLL) -> NoReturn:
    try:
        for reset in (signal.SIGTERM, signal.SIGPIPE):
            signal.signal(reset, signal.SIG_DFL)
        os.setsid()
        os.chdir(job.cwd)
        listener = confine(job)
        if libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()):
            raise OSError(ctypes.get_errno(), "cannot drop capabilities")
        socket.send_fds(channel, [b"."], [listener.fileno()])
        os.execvpe(job.argv[0], job.argv, job.env)
    except Exception as error:
        print(f"cannot start {job.argv[0]}: {error}", file=sys.stderr, flush=True)
    os._exit(_CANNOT_START)


def _end_all(code: int) -> NoReturn:
    """Kill children until none is left: each death hands us the next generation."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for child in _children():
                    os.kill(child, signal.SIGKILL)
    os._exit(code)


def _children() -> list[int]:
    children = []
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(stat.name))
    return children
