"""Runs every trial, a few at a time, within one budget."""

import secrets
import subprocess
import sys
import threading
import time
from pathlib import Path

from pipeline.core.errors import RefusedError
from pipeline.core.layout import RUNS_FOLDER
from pipeline.core.parallel import side_by_side
from pipeline.models.roles import assign_roles
from pipeline.policy.consent import require_consent
from pipeline.record.journal import Journal, append_durably
from pipeline.record.ledger import spending
from pipeline.record.runs import JOURNAL
from pipeline.report.text_view import printable
from pipeline.scoreboard.tasks import Home, read_setups, read_tasks
from pipeline.scoreboard.trial import Trial


class Contest:
    def __init__(self, top: Path, setups: Path | None, python: str | None, policy_file: Path | None) -> None:
        self._tasks, self._setups = read_tasks(top), read_setups(top, setups)
        self._home, self._policy_file = Home(top, policy_file), policy_file
        self._python = str(Path(python).absolute()) if python and "/" in python else python or sys.executable
        self._admit()
        self.folder = Path.cwd() / RUNS_FOLDER / f"scoreboard-{time.strftime('%y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        self._counting = threading.Lock()
        self._running: set[subprocess.Popen[bytes]] = set()

    def hold(self, repeats: int, jobs: int, usd: float | None) -> list[Trial]:
        """Repeat by repeat, so that a budget which runs out favours no set-up."""
        self.folder.mkdir(mode=0o700, parents=True)
        (self.folder / ".gitignore").write_text("*\n")
        trials = [
            Trial(
                task=task.folder,
                setup_name=name,
                setup=setup,
                repeat=repeat,
                python=self._python,
                policy=self._policy_file,
                folder=self.folder / f"{task.folder.name}-setup{number}-run{repeat}",
            )
            for repeat in range(1, repeats + 1)
            for task in self._tasks
            for number, (name, setup) in enumerate(self._setups.items(), 1)
        ]
        self._unpromised = self._home.settings.limits.usd if usd is None else usd
        self._free = jobs = min(jobs, len(trials))
        print(f"{len(trials)} runs, {jobs} at once, for at most ${self._unpromised:.2f} in all", file=sys.stderr)
        try:
            return side_by_side(self._play, trials, jobs)
        finally:
            for process in list(self._running):
                process.terminate()

    def _admit(self) -> None:
        """Whatever would refuse a set-up's every run is said once, before anything is paid for."""
        policy, project = self._home.policy(), self._home.project
        for name, setup in self._setups.items():
            roles = assign_roles(policy, setup.roles(self._home.settings.roles), single_maker=not setup.review)
            if not setup.review and policy.requirements.no_single_maker:
                raise RefusedError(f"the policy forbids runs with no outside review, such as the set-up {name}")
            if project:
                require_consent(
                    project.repository, [ask for role in roles.everyone for ask in policy.consent_requests(role.vendor)]
                )

    def _play(self, trial: Trial) -> Trial:
        with self._counting:
            trial.budget = max(self._unpromised, 0) / self._free
            self._unpromised, self._free = self._unpromised - trial.budget, self._free - 1
        argv = [sys.executable, "-P", "-m", "pipeline.scoreboard.trial", trial.model_dump_json()]
        with (log := self.folder / f"{trial.folder.name}.log").open("wb") as progress:
            process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=progress)
        self._running.add(process)
        output = process.communicate()[0]
        self._running.discard(process)
        if process.returncode == 0:
            trial = Trial.model_validate_json(output)
        else:
            trial.usd = sum(spending(Journal(file)).usd for file in trial.folder.glob(f"{RUNS_FOLDER}/*/{JOURNAL}"))
            trial.detail = f"it crashed; see {log}"
        with self._counting:
            self._unpromised, self._free = self._unpromised + trial.budget - trial.usd, self._free + 1
            append_durably(self.folder / "trials.jsonl", trial.model_dump_json().encode() + b"\n")
            print(
                printable(f"{trial.task.name}, {trial.setup_name}, run {trial.repeat}: {trial.outcome}"),
                file=sys.stderr,
            )
        return trial
