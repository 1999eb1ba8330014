"""Tests that need another program or a download. `pytest -m external` runs them."""

import json
import os
import shutil
import socket
import subprocess
import tarfile

import pytest

from tests.support.sandboxes import skip_unless_it_starts

# Captured before each test gets its private home folder: installers need this machine's own settings.
MACHINE = dict(os.environ)


@pytest.fixture
def program():
    """Runs a program of this machine, with its environment."""

    def program(*argv, cwd=None):
        assert shutil.which(str(argv[0])), f"{argv[0]} is not installed"
        done = subprocess.run(list(map(str, argv)), cwd=cwd, env=MACHINE, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return program


@pytest.fixture
def npm_file(program, tmp_path):
    """One JSON file of an npm package."""

    def npm_file(package, path):
        with tarfile.open(
            tmp_path / program("npm", "pack", "--silent", package, cwd=tmp_path).strip(), "r|gz"
        ) as archive:
            return next(
                json.load(archive.extractfile(member)) for member in archive if member.name == f"package/{path}"
            )

    return npm_file


@pytest.fixture(params=["bubblewrap", "landlock"])
def each_sandbox(request, repo):
    skip_unless_it_starts(request.param)
    repo.env["PLANLOCK_SANDBOX"] = request.param


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
