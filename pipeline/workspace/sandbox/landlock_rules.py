"""What a job may do. Landlock covers files; seccomp covers what Landlock cannot see or only newer kernels can."""

import errno
import platform
import socket
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope, abi_version
from seccompy import ArgCmp, CmpOp, Filter, FilterFlag, syscall_nr
from seccompy.notify import Listener

from pipeline.workspace.sandbox.job import Job

_OLDEST_ABI = 3  # before it, any readable file could be truncated
_READ = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
_FOR_A_FILE = AccessFS.READ_FILE | AccessFS.EXECUTE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")
_MEDIATED = ("connect", "listen", "chmod", "fchmod", "fchmodat", "fchmodat2")
_FORBIDDEN = (
    *("io_uring_setup", "keyctl", "add_key", "request_key"),
    *("shmget", "shmat", "shmctl", "msgget", "msgsnd", "msgrcv", "msgctl", "semget", "semop", "semtimedop", "semctl"),
)
_ATTRIBUTES = (  # an access list is an extended attribute, so these would do what chmod may not
    *("setxattr", "lsetxattr", "fsetxattr", "setxattrat"),
    *("removexattr", "lremovexattr", "fremovexattr", "removexattrat"),
)
_SEND_FLAGS = {"sendto": 3, "sendmsg": 2, "sendmmsg": 3}
_X32, _X32_SENDMSG, _X32_SENDMMSG = 0x40000000, 518, 538


def confine(job: Job) -> Listener:
    """Restrict this process for good. Mediated calls wait for an answer on the listener."""
    if abi_version() < _OLDEST_ABI:
        raise OSError("Landlock needs Linux 6.2 or newer")
    _restrict_files(job)
    listener = _system_call_filter(job).load()
    assert listener
    return listener


def _restrict_files(job: Job) -> None:
    with Ruleset(handled_net=AccessNet.NONE, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        everything = rules.handled_fs & ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK)
        grants = dict.fromkeys([*job.readable, "/proc", "/sys/devices/system/cpu"], _READ)
        for path, access in (grants | dict.fromkeys([*job.writable, *_DEVICES], everything)).items():
            with suppress(FileNotFoundError):
                rules.allow_path(path, access if Path(path).is_dir() else access & _FOR_A_FILE)
        rules.restrict()


def _system_call_filter(job: Job) -> Filter:
    calls = Filter(flags=FilterFlag.NEW_LISTENER)
    # Only sockets that must call connect to reach anyone: a datagram names its target as it is sent.
    for name in ("socket", "socketpair"):
        for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
            calls.allow(name, args=[_is(0, socket.AF_UNIX), _is(1, kind, 0xF)])
    for family in (socket.AF_INET, socket.AF_INET6):
        for protocol in (0, socket.IPPROTO_TCP):
            calls.allow("socket", args=[_is(0, family), _is(1, socket.SOCK_STREAM, 0xF), _is(2, protocol)])
        if job.network:
            calls.allow("socket", args=[_is(0, family), _is(1, socket.SOCK_DGRAM, 0xF)])
    for name, index in _SEND_FLAGS.items():
        calls.errno(name, errno.EPERM, args=[_is(index, socket.MSG_FASTOPEN, socket.MSG_FASTOPEN)])
    refused = dict.fromkeys(("socket", "socketpair", *_FORBIDDEN), errno.EPERM) | dict.fromkeys(
        _ATTRIBUTES, errno.ENOTSUP
    )
    for name, error in refused.items():
        calls.errno(name, error)
    for name in _MEDIATED:
        with suppress(ValueError):  # Arm has no plain chmod
            calls.notify(name)
    if platform.machine() == "x86_64":  # the x32 calling convention gives each call a second number
        for number in (*map(syscall_nr, (*refused, *_MEDIATED, "sendto")), _X32_SENDMSG, _X32_SENDMMSG):
            calls.errno(number | _X32, errno.ENOSYS)
    return calls


def _is(index: int, value: int, mask: int = 0xFFFFFFFF) -> ArgCmp:
    return ArgCmp(index, CmpOp.MASKED_EQ, value, mask=mask)
