"""Time `planlock mutate` beside its peers, cold, on the last commit of existing clones.

    python benchmarks/mutation_speed.py CLONE... [--peers mutmut,moonbuggy,irradiate,fermut] [--repeat 3]

Each clone needs a .venv with the project, its test dependencies and the peers. Files that a run leaves in a clone are
removed, and so is its bytecode. Linux only. Processor time is that of the whole process tree; for a run
that reaches the limit, it is a lower bound.
"""

import argparse
import ctypes
import json
import os
import platform
import shutil
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from pipeline.core.layout import is_test_side
from pipeline.mutation.syntax import Source
from pipeline.workspace.change import Change
from pipeline.workspace.git import Repository

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
# mutmut's own command is a click program, which cannot test click. This is what it calls.
MUTMUT = """import sys
from mutmut.__main__ import _run
for name in [name for name in sys.modules if name.split(".")[0] == "click"]:
    del sys.modules[name]
_run(sys.argv[1:], None)"""


def changed_functions(clone: Path) -> dict[str, list[str]]:
    change = Change.select(Repository(clone), "HEAD~", "HEAD")
    paths = [p for p, file in change.files.items() if file.after and p.endswith(".py") and not is_test_side(p)]
    return {
        p: [name for name, _ in Source(p, change.head.read(p) or b"").functions_on(change.added_lines(p))]
        for p in paths
    }


def commands(tool: str, clone: Path) -> list[list[str]]:
    programs, functions = clone / ".venv/bin", changed_functions(clone)
    source = next(iter(functions)).split("/")[0]
    if tool == "planlock":
        return [[str(Path(sys.executable).with_name("planlock")), "mutate", "--base", "HEAD~", "--format", "json"]]
    if tool == "mutmut":
        with (clone / "pyproject.toml").open("a") as settings:
            others = [path.name for path in clone.iterdir() if path.name != source and path.name[0] != "."]
            table = {"source_paths": [source], "only_mutate": list(functions), "also_copy": others}
            settings.write(
                "\n[tool.mutmut]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
            )
        globs = []
        for path, names in functions.items():
            module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            globs += [
                f"{module}.x{'ǁ' + name.replace('::', 'ǁ') if '::' in name else '_' + name}__mutmut_*" for name in names
            ]
        return [[str(programs / "python"), "-c", MUTMUT, *globs]]
    lines = {
        "pytest": [["-q"]],
        "moonbuggy": [["--since", "HEAD~1", "--flaky-probe", "0"]],
        "irradiate": [["run", source, "--diff", "HEAD~1"]],
        "fermut": [["coverage"], ["run", "--since", "HEAD~1"]],
    }
    return [[str(programs / tool), *arguments] for arguments in lines[tool]]


@cache
def task_clock() -> int:
    """The kernel's count for this process and all that it starts. getrusage misses any that a sandbox's end kills."""
    software, clock, inherit, unprivileged = 1, 1, 1 << 1, 1 << 5
    event = struct.pack("IIQ24xQ80x", software, 128, clock, inherit | unprivileged)
    arguments = map(ctypes.c_long, (0, -1, -1, 0))
    if (counter := ctypes.CDLL(None).syscall(PERF_EVENT_OPEN[platform.machine()], event, *arguments)) < 0:
        sys.exit("cannot count processor time; set kernel.perf_event_paranoid to 2 or less")
    return counter


def processor_seconds() -> float:
    return struct.unpack("Q", os.read(task_clock(), 8))[0] / 1e9 - time.process_time()


def leftovers(clone: Path) -> set[str]:
    return set(Repository(clone).fields("ls-files", "-z", "--others", "--directory"))


def measure(tool: str, clone: Path, limit: float) -> tuple[float, float, str]:
    """Wall seconds, processor seconds, and what it said last."""
    for bytecode in [path for path in clone.rglob("__pycache__") if ".venv" not in path.parts]:
        shutil.rmtree(bytecode)
    known, settings = leftovers(clone), (clone / "pyproject.toml").read_bytes()
    lines = commands(tool, clone)
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as log:
        env = {
            "PATH": f"{clone}/.venv/bin:/usr/bin:/bin",
            "HOME": home,
            "LANG": "C.UTF-8",
            "VIRTUAL_ENV": f"{clone}/.venv",
        }
        before, started = processor_seconds(), time.monotonic()
        for line in lines:
            errors = subprocess.DEVNULL if tool == "planlock" else log
            with subprocess.Popen(
                line, cwd=clone, env=env, stdout=log, stderr=errors, start_new_session=True
            ) as process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(started + limit - time.monotonic(), 0))
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        wall = time.monotonic() - started
        processor = processor_seconds() - before
        log.seek(0)
        said = log.read().decode(errors="replace")
    (clone / "pyproject.toml").write_bytes(settings)
    for path in (clone / name for name in leftovers(clone) - known):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return wall, processor, "over the limit" if wall >= limit else summary(tool, said)


def summary(tool: str, said: str) -> str:
    if tool == "planlock":
        report = json.loads(said)
        outcomes = [mutant["outcome"] for mutant in report["mutants"]]
        escaped = outcomes.count("survived") + outcomes.count("not-covered")
        return report["error"] or f"{len(outcomes)} mutants, {escaped} escaped"
    lines = [line.strip() for line in said.replace("\r", "\n").splitlines() if line.strip()]
    telling = [line for line in lines if ("🎉" in line and "/" in line) or "killed" in line.lower()]
    return (telling or lines or [""])[-1][:130]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clones", nargs="+", type=lambda path: Path(path).resolve())
    parser.add_argument("--peers", default="mutmut")
    parser.add_argument("--repeat", type=int, default=1, help="the median is shown")
    parser.add_argument("--limit", type=float, default=120, help="seconds for one run")
    options = parser.parse_args()
    for clone in options.clones:
        for tool in ["planlock", *filter(None, options.peers.split(","))]:
            walls, processor, remarks = zip(
                *(measure(tool, clone, options.limit) for _ in range(options.repeat)), strict=True
            )
            figures = f"{statistics.median(walls):6.1f} s wall {statistics.median(processor):6.1f} s CPU"
            print(f"{clone.name:14} {tool:10} {figures}  {remarks[0]}", flush=True)


if __name__ == "__main__":
    main()
