"""Makes connect, listen and chmod calls on a confined job's behalf, when their target is the job's own.

Landlock cannot tell loopback from the internet, nor, on most kernels, one Unix socket from another. The broker
makes each call itself, from its own copy of the arguments, so the job cannot swap them after the check.
"""

import ctypes
import errno
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

from seccompy import syscall_name
from seccompy.notify import Listener, Notification, pidfd_getfd

from pipeline.workspace.sandbox.job import Job

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_LOOPBACK = ("127.0.0.1", "::1")
_libc = ctypes.CDLL(None, use_errno=True)


class Broker:
    def __init__(self, job: Job, listener: Listener) -> None:
        self._job = job
        self._listener = listener
        self._reachable: set[object] = {(host, port) for host in _LOOPBACK for port in job.ports}

    def serve(self) -> None:
        while True:
            with suppress(OSError):  # the caller died before we read its request
                threading.Thread(target=self._answer, args=(self._listener.recv(),), daemon=True).start()

    def _answer(self, call: Notification) -> None:
        error = 0
        try:
            {"connect": self._connect, "listen": self._listen}.get(syscall_name(call.nr), self._chmod)(call)
        except Exception as refusal:
            error = getattr(refusal, "errno", None) or errno.EPERM
        with suppress(OSError):
            self._listener.respond(call.id, error=error)

    def _connect(self, call: Notification) -> None:
        address = _memory(call, call.args[1], min(_int(call.args[2]), 128))
        family = int.from_bytes(address[:2], sys.byteorder)
        with _borrowed(call) as descriptor:
            if family == socket.AF_UNIX and address[2]:
                with _opened(call, _AT_FDCWD, address[2:].split(b"\0")[0]) as target:
                    _require_within(target, self._job.writable + self._job.sockets)
                    _connect(descriptor, address[:2] + os.fsencode(target) + b"\0")
                return
            if family == socket.AF_UNIX:
                allowed = address[2:] in self._reachable
            else:
                packed = address[4:8] if family == socket.AF_INET else address[8:24]
                allowed = self._job.network or (_host(packed), int.from_bytes(address[2:4])) in self._reachable
            if not allowed:
                raise OSError(errno.ECONNREFUSED, "outside the sandbox")
            _connect(descriptor, address)

    def _listen(self, call: Notification) -> None:
        """A server that the job starts is open to the job, and to nothing beyond this machine."""
        with _borrowed(call) as descriptor, socket.socket(fileno=os.dup(descriptor)) as server:
            if server.family != socket.AF_UNIX:
                server.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            server.listen(_int(call.args[1]))
            name = server.getsockname()
            if server.family == socket.AF_UNIX:
                self._reachable.add(name)
                return
            hosts = {name[0], *{"0.0.0.0": _LOOPBACK[:1], "::": _LOOPBACK[1:]}.get(name[0], ())}
            if name[0] == "::" and not server.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY):
                hosts.update(_LOOPBACK)
            self._reachable.update((host, name[1]) for host in hosts)

    def _chmod(self, call: Notification) -> None:
        name = syscall_name(call.nr)
        first, second, third, fourth = call.args[:4]
        shapes = {"chmod": (_AT_FDCWD, first, second), "fchmod": (first, 0, second)}
        folder, pointer, mode = shapes.get(name, (first, second, third))
        path = _memory(call, pointer, 4096).split(b"\0")[0] if pointer else b""
        flags = os.O_NOFOLLOW if name == "fchmodat2" and fourth & _AT_SYMLINK_NOFOLLOW else 0
        with _opened(call, _int(folder), path, flags) as target:
            _require_within(target, self._job.writable)
            target.chmod(mode & 0o1777)


def _int(argument: int) -> int:
    return ctypes.c_int(argument).value


def _host(packed: bytes) -> str:
    address = ip_address(packed)
    return str(getattr(address, "ipv4_mapped", None) or address)


def _memory(call: Notification, address: int, size: int) -> bytes:
    with Path(f"/proc/{call.pid}/mem").open("rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


@contextmanager
def _closing(descriptor: int) -> Iterator[int]:
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _borrowed(call: Notification) -> Iterator[int]:
    """Our own handle on the socket that the call names."""
    process = int(Path(f"/proc/{call.pid}/status").read_bytes().split(b"\nTgid:")[1].split()[0])
    with _closing(os.pidfd_open(process)) as handle, _closing(pidfd_getfd(handle, _int(call.args[0]))) as descriptor:
        yield descriptor


@contextmanager
def _opened(call: Notification, folder: int, path: bytes, flags: int = 0) -> Iterator[Path]:
    """A name for the file that the caller means, which stays that file whatever is renamed meanwhile."""
    start = Path(f"/proc/{call.pid}", "cwd" if folder == _AT_FDCWD else f"fd/{folder}")
    name = os.fsdecode(path).replace("/proc/self/", f"/proc/{call.pid}/")
    with _closing(os.open(start / name, os.O_PATH | flags)) as descriptor:
        yield Path(f"/proc/self/fd/{descriptor}")


def _require_within(target: Path, places: list[str]) -> None:
    if not any(target.readlink().is_relative_to(Path(place).resolve()) for place in places):
        raise OSError(errno.EACCES, "outside the sandbox")


def _connect(descriptor: int, address: bytes) -> None:
    if _libc.connect(descriptor, address, len(address)):
        raise OSError(ctypes.get_errno(), "connect")
