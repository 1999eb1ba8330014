"""Every Linux back end passes the same tests. All targets are files and servers that the test made."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from pipeline.workspace.sandbox import seatbelt
from pipeline.workspace.sandbox.job import Job
from pipeline.workspace.sandbox.paths import program_paths, system_paths
from pipeline.workspace.sandbox.runner import BACK_ENDS, Sandbox
from tests.support.sandboxes import skip_unless_it_starts

PYTHON = Path(sys.executable).resolve()


@pytest.fixture(params=BACK_ENDS)
def sandbox(request):
    skip_unless_it_starts(request.param)
    return Sandbox(request.param)


@pytest.fixture
def short_folder():
    """Unix socket paths are limited to about 100 bytes."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def run(sandbox, short_folder):
    work = short_folder / "work"
    work.mkdir()

    def run(code, timeout=30, readable=(), **options):
        paths = [*map(str, [*system_paths(), *program_paths(PYTHON), *readable])]
        env = {"PATH": os.defpath, "TMPDIR": str(work)}
        return sandbox.run(Job([str(PYTHON), "-c", code], str(work), env, paths, [str(work)], **options), timeout)

    run.work = work
    return run


def refused(ended):
    return ended.code == 1 and any(name in ended.output for name in ("Errno", "OSError"))


def test_the_copy_is_writable(run):
    ended = run("import os, shutil; open('a', 'w').write('x'); os.chmod('a', 0o755); shutil.copy2('a', 'b')")
    assert ended.ok, ended.output
    assert (run.work / "b").stat().st_mode & 0o777 == 0o755


def test_the_home_folder_cannot_be_read(run, private_home):
    (private_home / "key").write_text("private")
    assert refused(run(f"print(open('{private_home}/key').read())"))
    assert refused(run(f"import os; print(os.listdir('{private_home}'))"))


def test_keys_in_other_processes_cannot_be_read(run):
    with subprocess.Popen(["sleep", "60"], env={"PATH": os.defpath, "KEY": "dummy-key-marker"}) as holder:
        ended = run(f"import os; print(os.environ); print(open('/proc/{holder.pid}/environ').read())")
        holder.kill()
    assert refused(ended)
    assert "dummy-key-marker" not in ended.output


@pytest.mark.parametrize(
    "attempt",
    [
        "open(path, 'w')",
        "os.unlink(path)",
        "os.truncate(path, 0)",
        "os.chmod(path, 0o777)",
        "os.fchmod(os.open(path, os.O_RDONLY), 0o777)",
        "os.symlink(path, 'link'); os.chmod('link', 0o777)",
        "os.rename(path, 'taken')",
        "os.link(path, 'alias'); open('alias', 'w')",
        "open(path + '.new', 'w')",
    ],
)
def test_a_readable_file_outside_cannot_be_changed(run, tmp_path, attempt):
    (outside := tmp_path / "outside").mkdir()
    (file := outside / "file").write_text("kept")
    file.chmod(0o644)
    assert refused(run(f"import os; path = '{file}'; open(path).read(); {attempt}", readable=[outside]))
    assert [(path.read_text(), path.stat().st_mode & 0o777) for path in outside.iterdir()] == [("kept", 0o644)]


def nothing_arrived(server):
    server.setblocking(False)
    with pytest.raises(BlockingIOError):
        server.accept() if server.type == socket.SOCK_STREAM else server.recv(1)
    return True


@pytest.mark.parametrize("attempt", ["s.connect(address)", "s.sendto(b'x', socket.MSG_FASTOPEN, address)"])
def test_no_tcp(run, attempt):
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert refused(run(f"import socket; s = socket.socket(); address = {server.getsockname()}; {attempt}"))
        assert nothing_arrived(server)


def test_no_udp(run):
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        run(f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {server.getsockname()})")
        assert nothing_arrived(server)


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("abstract", [False, True])
def test_no_outside_unix_socket(run, short_folder, kind, abstract):
    address = f"\0{uuid.uuid4()}" if abstract else str(short_folder / "socket")
    with socket.socket(socket.AF_UNIX, kind) as server:
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        attempt = f"connect({address!r})" if kind == socket.SOCK_STREAM else f"sendto(b'x', {address!r})"
        assert refused(run(f"import socket; socket.socket(socket.AF_UNIX, {int(kind)}).{attempt}"))
        assert nothing_arrived(server)


@pytest.mark.parametrize("server", ["('127.0.0.1', 0)", "('', 0)", "'own.sock', family=socket.AF_UNIX"])
def test_a_server_that_the_tests_start_is_reachable(run, server):
    ended = run(f"""
import socket
server = socket.create_server({server})
client = socket.socket(server.family)
client.settimeout(5)
client.connect(server.getsockname())
client.send(b'hello')
print(server.accept()[0].recv(5))""")
    assert ended.output == "b'hello'\n"


def test_a_listed_port_is_reachable_and_no_other(run):
    with socket.create_server(("127.0.0.1", 0)) as listed, socket.create_server(("127.0.0.1", 0)) as other:
        send = "import socket, time; socket.create_connection({}).send(b'hi'); time.sleep(0.3)"
        ports = [listed.getsockname()[1]]
        assert run(send.format(listed.getsockname()), ports=ports).ok
        listed.settimeout(10)
        with listed.accept()[0] as connection:
            assert connection.recv(2) == b"hi"
        assert refused(run(send.format(other.getsockname()), ports=ports))


def test_a_listed_socket_is_reachable(run, short_folder):
    with socket.create_server(address := str(short_folder / "socket"), family=socket.AF_UNIX):
        assert run(f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})", sockets=[address]).ok


def living(marker):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            found += [process.name] if marker.encode() in (process / "cmdline").read_bytes() else []
    return found


def gone(marker):
    deadline = time.monotonic() + 5
    while living(marker) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not living(marker)


DAEMON = """
import os, time  # {marker}
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open('detached', 'w').close()
        time.sleep(60)
    os._exit(0)
while not os.path.exists('detached'):
    time.sleep(0.01)
time.sleep({seconds})
"""


@pytest.mark.parametrize(("seconds", "timeout"), [(60, 3), (0, 30)])
def test_no_process_is_left(run, seconds, timeout):
    marker = uuid.uuid4().hex
    ended = run(DAEMON.format(marker=marker, seconds=seconds), timeout=timeout)
    assert ended.timed_out == bool(seconds)
    assert (run.work / "detached").exists()
    assert gone(marker)


def test_no_process_is_left_when_planlock_is_killed(sandbox, short_folder):
    marker, paths = uuid.uuid4().hex, [*map(str, [*system_paths(), *program_paths(PYTHON)])]
    job = Job(
        [str(PYTHON), "-c", DAEMON.format(marker=marker, seconds=60)], str(short_folder), {}, paths, [str(short_folder)]
    )
    host = "from pipeline.workspace.sandbox.runner import *; eval(input())"
    with subprocess.Popen([sys.executable, "-c", host], stdin=subprocess.PIPE, text=True) as planlock:
        print(f"{sandbox!r}.run({job!r}, 60)", file=planlock.stdin, flush=True)
        while planlock.poll() is None and not (short_folder / "detached").exists():
            time.sleep(0.02)
        assert living(marker)
        planlock.kill()
    assert gone(marker)


def test_endless_output_is_cut(run):
    ended = run("while True: print('x' * 999)", timeout=1)
    assert ended.timed_out
    assert len(ended.output) <= 200_000


def test_the_seatbelt_profile_denies_by_default_and_quotes_paths():
    profile = seatbelt.profile(Job(["true"], "/", {}, ['/opt/a") (allow default'], ["/opt/copy"], ports=[5432]))
    assert "(deny default)" in profile
    assert '(subpath "/opt/a\\") (allow default")' in profile
    assert '(allow file-read* file-write* (subpath "/opt/copy"))' in profile
    assert '"localhost:5432"' in profile
