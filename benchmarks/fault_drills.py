"""Breaks whole runs against the loopback vendor, resumes each to its end, and inspects what is left. Linux only.

    python -m benchmarks.fault_drills [kills] [disk] [vendor] [crowd] [policy] [--seed N] [--kills N] [--stages ...]

The seed fixes the choices, but not the scheduler, so a fault lands near the same place each time.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count, pairwise
from pathlib import Path
from typing import Any

from benchmarks.policy_fuzz import fuzz
from pipeline.stages.flow import NAMES
from tests.support import shop
from tests.support.mishaps import MISHAPS, UnreliableVendor
from tests.support.repos import Repo
from tests.support.vendor import KEY, answer

_CALLS = 6  # plan, its review, the ruling, two turns of work, and the review of the diff
_WRONG = shop.AFTER.replace(">= 100", "> 100")
_APIS = [("anthropic", "openai"), ("openai", "openai-chat"), ("openai-chat", "anthropic")]
Process = subprocess.Popen[str]


class Scene:
    """A project, its vendor, and the folders that a run may litter."""

    def __init__(self, folder: Path, vendor: UnreliableVendor, apis: tuple[str, str], code: str, limits: str) -> None:
        self.folder, self.vendor, self.code = folder, vendor, code
        self.faults: list[str] = []
        self.repo = Repo(folder / "repository/project", folder / "home")
        self.repo.commit({**shop.FILES, "planlock.toml": f"[limits]\nrounds = 1\n{limits}"})
        self.repo.set_policy(shop.policy(vendor.url, *apis))
        self.repo.env |= {"TEST_KEY": KEY, "VIRTUAL_ENV": sys.prefix}
        self.repo.env |= {"TMPDIR": str(folder / "tmp"), "XDG_CACHE_HOME": str(folder / "cache")}
        vendor.script |= {
            "plan": [answer(plan=shop.plan())],
            "review_plan": [answer(findings=[shop.remark()])],
            "rule": [shop.ruling("reject")],
            "implement": [lambda asked: shop.write(code) if len(asked.said) == 1 else shop.DONE],
        }

    def events(self, run: str = "*") -> list[dict[str, Any]]:
        journals = sorted(self.repo.root.glob(f"runs/{run}/journal.jsonl"))
        return [json.loads(line) for line in journals[-1].read_text().split("\n")[:-1]] if journals else []

    def stage(self, since: int = 0) -> str | None:
        return next((e["data"]["name"] for e in reversed(self.events()[since:]) if e["kind"] == "stage"), None)

    def start(self, *, afresh: bool = False) -> Process:
        has_begun = not afresh and any(event["kind"] == "state" for event in self.events())
        command = ("resume", "last") if has_begun else ("run", shop.TASK)
        return self.repo.start(*command, "--format", "json", start_new_session=True)

    def reach(self, stage: str) -> tuple[Process, int]:
        """Start a sitting, and wait until it begins this stage or a later one. With the events that came before it."""
        before, process = len(self.events()), self.start()
        while process.poll() is None and self.stage(before) not in NAMES[NAMES.index(stage) :]:
            time.sleep(0.003)
        return process, before

    def wait(self, process: Process, seconds: float = 180) -> dict[str, Any]:
        """A sitting's report, or nothing if it was killed."""
        try:
            stdout, stderr = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            process.kill()
            stdout, stderr = process.communicate()
            self.faults.append(f"hung in {self.stage()}")
        if "Traceback" in stderr:
            self.faults.append(f"crashed in {self.stage()}: {stderr.strip().splitlines()[-1][:200]}")
        report = json.loads(stdout) if process.returncode >= 0 and stdout else {}
        if report.get("verdict") == "passed":
            source = self.repo.git("show", f"{report['run']['branch']}:{shop.SOURCE}") + "\n"
            outcomes = {mutant["outcome"] for mutant in report["mutants"]}
            if source != shop.AFTER or outcomes != {"killed"} or report["not_checked"]:
                self.faults.append(f"passed wrongly: mutants {outcomes}, not checked {report['not_checked']}")
        return report

    def audit_midway(self) -> None:
        """A record that was cut off is incomplete, and never altered."""
        if self.events() and (audit := self.repo.report("audit", "last")).code == 1:
            self.faults.append(f"in {self.stage()}, the audit says: {audit.json['findings'][0]['message']}")

    def inspect(self, report: dict[str, Any], calls: int | None = _CALLS) -> None:
        """Of a run that has ended."""
        is_right = self.code == shop.AFTER
        if report.get("verdict") != ("passed" if is_right else "blocked"):
            self.faults.append(f"ended {report.get('verdict')}: {report.get('error')}")
        run = (report.get("run") or {}).get("id", "last")
        if (audit := self.repo.report("audit", run)).code:
            self.faults.append(f"the audit fails: {audit.json['findings'] or audit.json['error']}")
        paid: Counter[str] = Counter()
        for event in self.events(run):
            if event["kind"] == "send" and paid[event["data"]["call"]]:
                self.faults.append(f"sent again after its reply: {event['data']['call']}")
            paid.update([event["data"]["call"]] if event["kind"] == "reply" else [])
        if is_right and calls and paid.total() != calls:
            self.faults.append(f"paid for {paid.total()} calls: {[*paid]}")

    def look_for_litter(self) -> None:
        deadline = time.monotonic() + 5
        while (strays := _processes_in(self.folder)) and time.monotonic() < deadline:
            time.sleep(0.1)
        left = [*self.folder.glob("tmp/*"), *self.folder.glob("cache/planlock/*/tmp*")]
        left += self.repo.root.glob(".git/**/*.lock")
        self.faults += [f"left behind: {thing}" for thing in (*strays, *left)]
        if changed := self.repo.git("status", "--porcelain"):
            self.faults.append(f"the checkout changed: {changed}")
        self.repo.git("fsck", "--no-dangling")


def _processes_in(folder: Path) -> list[str]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(f"process {process.name} {(process / 'comm').read_text().strip()}")
    return found


class Drills:
    def __init__(self, seed: int, kills: int, stages: list[str]) -> None:
        self.chance, self.wanted_kills, self.stages = random.Random(seed), kills, stages
        self.faults = 0

    @contextmanager
    def scene(
        self, title: str, number: int = 0, code: str = shop.AFTER, limits: str = "", small: str | None = None
    ) -> Iterator[Scene]:
        with tempfile.TemporaryDirectory() as name, UnreliableVendor() as vendor:
            for place in ("repository", "tmp", "cache"):
                Path(name, place).mkdir()
            if small:
                subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "drill", Path(name, small)], check=True)
            try:
                yield (scene := Scene(Path(name), vendor, _APIS[number % len(_APIS)], code, limits))
                scene.look_for_litter()
            finally:
                vendor.shutdown()
                if small:
                    subprocess.run(["umount", "--lazy", Path(name, small)], check=True)
        self.tell(title, scene.faults)

    def tell(self, title: str, faults: list[str]) -> None:
        self.faults += len(faults)
        print(f"{title}: {len(faults)} faults", *faults, sep="\n  ", flush=True)

    def stage_seconds(self) -> dict[str, float]:
        with self.scene("undisturbed") as scene:
            scene.inspect(scene.wait(scene.start()))
            marks = [event for event in scene.events() if event["kind"] in ("stage", "end")]
        timed = [(event["data"].get("name"), datetime.fromisoformat(event["time"]).timestamp()) for event in marks]
        return {name: ended - began for (name, began), (_, ended) in pairwise(timed)}

    def kills(self) -> None:
        """Every other kill takes the whole process group. One run in five has code that must never pass."""
        seconds, hits = self.stage_seconds(), Counter[str]()
        for number in count():
            if hits.total() >= self.wanted_kills:
                break
            code = _WRONG if number % 5 == 1 else shop.AFTER
            with self.scene(f"kills, run {number + 1}", number, code) as scene:
                for stage in self.stages:
                    if hits.total() >= self.wanted_kills or (scene.stage() in NAMES[NAMES.index(stage) + 1 :]):
                        continue
                    process, before = scene.reach(stage)
                    time.sleep(self.chance.random() * seconds[stage])
                    if process.poll() is None:
                        (os.killpg if hits.total() % 2 else os.kill)(process.pid, signal.SIGKILL)
                    if scene.wait(process):
                        break
                    hits[scene.stage(before) or "start-up"] += 1
                scene.audit_midway()
                scene.inspect(scene.wait(scene.start()))
        print(f"{hits.total()} kills: {dict(hits)}")

    def disk(self) -> None:
        """The disk fills as each stage begins, but for a few pages, and is freed once the sitting has ended."""
        for number, place in enumerate(("repository", "tmp", "cache")):
            with self.scene(f"a full disk for the {place}", number, small=place) as scene:
                ballast, stops = scene.folder / place / "ballast", 0
                for stage in NAMES:
                    process, _ = scene.reach(stage)
                    _fill(ballast, self.chance.choice([0, 0, 1, 3, 8, 12]) * 4096)
                    report = scene.wait(process)
                    ballast.unlink()
                    if report.get("verdict") == "passed":
                        break
                    stops += 1
                    if "space" not in (error := report.get("error") or "").lower():
                        scene.faults.append(f"in {scene.stage()}, {report.get('verdict')} hides the cause: {error}")
                    scene.audit_midway()
                scene.inspect(scene.wait(scene.start()))
                print(f"{stops} sittings were stopped")

    def vendor(self) -> None:
        """Each API meets every mishap, in the planner's seat."""
        for number, (api, _) in enumerate(_APIS):
            limits = "silence_seconds = 1\nattempts = 3\nminutes = 0.3\n"
            with self.scene(f"{len(MISHAPS)} mishaps on {api}", number, limits=limits) as scene:
                scene.vendor.mishaps = self.chance.sample(list(MISHAPS), len(MISHAPS))
                for _ in range(len(MISHAPS) + 5):
                    known, report = len(scene.faults), scene.wait(scene.start(), 45)
                    scene.faults[known:] = [f"{fault} ({scene.vendor.last_mishap})" for fault in scene.faults[known:]]
                    if report.get("verdict") == "passed":
                        break
                costs = [event["data"]["usd"] or 0 for event in scene.events() if "usd" in event["data"]]
                scene.faults += ["a call had a negative cost"] * (min(costs) < 0)
                scene.inspect(report, calls=None)

    def crowd(self) -> None:
        with self.scene("8 runs at once") as scene:
            for report in [scene.wait(process, 400) for process in [scene.start(afresh=True) for _ in range(8)]]:
                scene.inspect(report)
            if len(scene.repo.git("branch", "--list", "planlock/*").split()) != 8:
                scene.faults.append("there are not 8 branches")

    def policy(self) -> None:
        self.tell("the policy loader", fuzz(self.chance))


def _fill(file: Path, but: int) -> None:
    with file.open("wb", buffering=0) as stream:
        with suppress(OSError):
            while True:
                stream.write(bytes(1 << 20))
        stream.truncate(max(stream.tell() - but, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drills", nargs="*", default=["kills", "disk", "vendor", "crowd", "policy"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--stages", nargs="+", choices=NAMES, default=NAMES, help="where the kills are aimed")
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    options, faults = parser.parse_args(), 0
    for name in options.drills:
        if name == "disk" and not options.unshared:  # its mounts are in a namespace of their own
            again = ["-m", "benchmarks.fault_drills", "disk", "--unshared", f"--seed={options.seed}"]
            faults += subprocess.run(["unshare", "-rm", sys.executable, *again]).returncode
        else:
            drill: Callable[[], None] = getattr(drills := Drills(options.seed, options.kills, options.stages), name)
            drill()
            faults += drills.faults
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
