"""Fixtures for the external tests that run real coding agents."""

import fcntl
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.agents import BINARIES, PACKAGES, loopback_only

_MACHINE = dict(os.environ)  # npm needs this machine's own settings


@pytest.fixture(scope="session")
def installed_agents(tmp_path_factory, worker_id):
    """Installed once for all workers, unless PLANLOCK_TEST_AGENTS names a node_modules that has them."""
    if subprocess.run(["sh", "-c", "unshare -rn true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made here, and the programs are never run outside one")
    if not (modules := _MACHINE.get("PLANLOCK_TEST_AGENTS")):
        shared = tmp_path_factory.getbasetemp()
        (folder := (shared if worker_id == "master" else shared.parent) / "agents").mkdir(exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "package-lock.json").exists():
                options = ["--ignore-scripts", "--no-audit", "--no-fund", f"--prefix={folder}"]
                subprocess.run(["npm", "install", *options, *PACKAGES.values()], env=_MACHINE, check=True)
        modules = folder / "node_modules"
    return {name: min(Path(modules).glob(pattern)) for name, pattern in BINARIES.items()}


@pytest.fixture
def vendor(installed_agents, repo, tmp_path):
    """In place of the usual one: it is all that `claude` and `codex` on the repository's PATH can reach."""
    repo.env["PATH"] = f"{tmp_path / 'bin'}:{repo.env['PATH']}"
    with loopback_only(installed_agents, tmp_path / "bin") as server:
        yield server
