import os
import sys

import pytest

from tests.support import shop
from tests.support.github import FakeGitHub
from tests.support.gitlab import FakeGitLab
from tests.support.pulls import Pull
from tests.support.repos import Repo
from tests.support.vendor import KEY, Vendor, answer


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


@pytest.fixture
def vendor():
    with Vendor() as server:
        yield server
        server.shutdown()
    assert server.rejected == []


@pytest.fixture
def project(repo, vendor):
    """The shop, with the user's own policy pointing at the loopback vendor, and models that behave."""
    repo.commit(shop.FILES)
    repo.set_policy(shop.policy(vendor.url))
    repo.env |= {"TEST_KEY": KEY, "VIRTUAL_ENV": sys.prefix}
    vendor.script |= {"plan": [answer(plan=shop.plan())], "implement": [shop.write(), shop.DONE]}
    return repo


def serving(kind, repo, folder):
    pull = Pull(repo, folder, kind(folder / "remote.git"))
    with pull.forge:
        yield pull
        pull.forge.shutdown()
    assert pull.forge.unknown == []


@pytest.fixture
def pull(repo, tmp_path):
    yield from serving(FakeGitHub, repo, tmp_path)


@pytest.fixture
def merge_request(repo, tmp_path):
    yield from serving(FakeGitLab, repo, tmp_path)
