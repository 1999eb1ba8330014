"""Linux, with namespaces: the job sees only what is bound, and has a network of its own."""

import selectors
import shutil
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pipeline.workspace.sandbox.job import Job
from pipeline.workspace.sandbox.paths import program_paths
from pipeline.workspace.scratch import scratch_folder

_LISTENER = Path(__file__).parent.parent / "inside" / "listen_and_exec.py"


@contextmanager
def command(job: Job) -> Iterator[list[str]]:
    line = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL"]
    line += ["--new-session", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    line += ["--share-net"] if job.network else []
    # The variables reach it through the environment: arguments are visible to every user of the machine.
    binds = dict.fromkeys(job.readable + job.sockets, "--ro-bind-try") | dict.fromkeys(job.writable, "--bind")
    if not job.ports:
        yield [*line, *_mounts(binds), "--chdir", job.cwd, "--", *job.argv]
        return
    with scratch_folder() as folder, _forwarding(job.ports, folder / "s"):
        python = Path(sys.executable).resolve()
        helper = [*program_paths(python), _LISTENER, folder]
        binds = dict.fromkeys(map(str, helper), "--ro-bind-try") | binds
        listen = [str(python), "-I", "-S", str(_LISTENER), str(folder / "s"), ",".join(map(str, job.ports))]
        yield [*line, *_mounts(binds), "--chdir", job.cwd, "--", *listen, *job.argv]


def _mounts(binds: dict[str, str]) -> list[str]:
    """Parents first, and nothing that a parent already shows: bwrap cannot mount onto a link."""
    needed = [p for p in sorted(binds) if not any(binds.get(str(up)) == binds[p] for up in Path(p).parents)]
    return [*(word for path in needed for word in (binds[path], path, path)), "--remount-ro", "/"]


@contextmanager
def _forwarding(ports: list[int], address: Path) -> Iterator[None]:
    """The job's first process listens on each port in its own network, and hands the sockets out to us."""
    stop, stopping = socket.socketpair()
    with socket.socket(socket.AF_UNIX) as meeting, stop, stopping:
        meeting.bind(str(address))
        meeting.listen()
        thread = threading.Thread(target=_accept, args=(meeting, stop, ports), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.send(b".")
            thread.join()


def _accept(meeting: socket.socket, stop: socket.socket, ports: list[int]) -> None:
    listeners: dict[socket.socket, int] = {}
    with selectors.DefaultSelector() as selector:
        selector.register(meeting, selectors.EVENT_READ, meeting)
        selector.register(stop, selectors.EVENT_READ, stop)
        while (ready := selector.select()[0][0].data) is not stop:
            connection = ready.accept()[0]
            if ready is not meeting:
                threading.Thread(target=_join, args=(connection, listeners[ready]), daemon=True).start()
                continue
            selector.unregister(meeting)  # only the first message is ours; after it, repository code runs
            with connection:
                for descriptor, port in zip(socket.recv_fds(connection, 1, len(ports))[1], ports, strict=False):
                    listeners[listener := socket.socket(fileno=descriptor)] = port
                    selector.register(listener, selectors.EVENT_READ, listener)
    for listener in listeners:
        listener.close()


def _join(inner: socket.socket, port: int) -> None:
    with inner, suppress(OSError), socket.create_connection(("localhost", port)) as outer:
        back = threading.Thread(target=_pump, args=(outer, inner), daemon=True)
        back.start()
        _pump(inner, outer)
        back.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
