"""macOS: a Seatbelt profile under sandbox-exec. Not yet tried on a Mac."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.workspace.sandbox.job import Job

_SYSTEM = ("/System/Library", "/System/Volumes/Preboot", "/Library/Frameworks", "/Library/Developer", "/private/var/db")
_HOMEBREW = ("/opt/homebrew/Cellar", "/opt/homebrew/opt", "/usr/local/Cellar", "/usr/local/opt")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/fd")
_ALWAYS = """(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read-data (literal "/"))"""


@contextmanager
def command(job: Job) -> Iterator[list[str]]:
    yield ["/usr/bin/sandbox-exec", "-p", profile(job), *job.argv]


def profile(job: Job) -> str:
    readable = [*job.readable, *_SYSTEM, *_HOMEBREW]
    rules = [_ALWAYS, *(f"(allow file-read* {_beneath(path)})" for path in readable)]
    rules += [f"(allow file-read* file-write* {_beneath(path)})" for path in (*job.writable, *_DEVICES)]
    rules += [f"(allow network-bind network-outbound {_beneath(path)})" for path in job.writable + job.sockets]
    rules += [f'(allow network* (local tcp "localhost:{port}") (remote tcp "localhost:{port}"))' for port in job.ports]
    return "\n".join(rules + (["(allow network* system-socket mach-lookup)"] if job.network else []))


def _beneath(path: str) -> str:
    return f"(subpath {json.dumps(str(Path(path).resolve()), ensure_ascii=False)})"
