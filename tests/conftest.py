import os

import pytest

from tests.support.repos import Repo


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test reads or writes the real home folder, or inherits its settings."""
    for name in list(os.environ):
        if name == "CI" or name.startswith(("XDG_", "GIT_", "PLANLOCK_", "ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def repo(tmp_path, private_home):
    return Repo(tmp_path / "project", private_home)
