"""A cloned repository cannot authorise itself: what only it asks for needs the user's yes, kept outside it."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path

from pipeline.core.errors import RefusedError
from pipeline.core.layout import config_folder, in_ci
from pipeline.core.settings import Settings
from pipeline.core.text import listing
from pipeline.workspace.git import Repository


def sandbox_exceptions(settings: Settings) -> list[str]:
    """Each way in which the settings widen the sandbox, in words."""
    wider = settings.sandbox
    requests = [f"let tests reach port {port} on this machine" for port in wider.ports]
    requests += [f"let tests reach the socket {path!r}" for path in wider.sockets]
    requests += [f"let tests read {path!r}" for path in wider.read]
    requests += [f"let tests write {path!r}" for path in wider.write]
    return requests + [f"give tests the variable {name!r}" for name in settings.tests.pass_env]


def sandbox_requests(settings: Settings) -> list[str]:
    requests = sandbox_exceptions(settings)
    requests += [f"copy ignored files matching {pattern!r} for tests" for pattern in settings.tests.carry]
    return requests + ([f"run the interpreter {settings.tests.python!r}"] if settings.tests.python else [])


def setup_requests(settings: Settings) -> list[str]:
    setup = settings.setup
    requests = [f"install packages over the network with {list(setup.command)!r}"] if setup.command else []
    return requests + [f"give the package installer the variable {name!r}" for name in setup.pass_env]


def missing_consent(repository: Repository, requests: Iterable[str]) -> list[str]:
    if in_ci():  # there the requests come from the default branch, which is trusted
        return []
    lines = _file().read_text().splitlines() if _file().is_file() else []
    given = set(lines)
    return [request for request in dict.fromkeys(requests) if _line(repository, request) not in given]


def record_consent(repository: Repository, requests: Iterable[str]) -> None:
    _file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _file().open("a") as file:
        file.write("".join(f"{_line(repository, request)}\n" for request in requests))


def on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    import click  # late: only a person at a terminal needs it

    try:
        return click.confirm(question, err=True)
    except click.Abort:
        raise KeyboardInterrupt from None


def ask_consent(repository: Repository, requests: list[str]) -> bool:
    """Ask on a terminal; with none, the answer is no."""
    if not on_a_terminal():
        return False
    asked = "".join(f"  - {request}\n" for request in requests)
    if agreed := confirm(f"This repository asks to:\n{asked}\nAllow this, now and from here on?"):
        record_consent(repository, requests)
    return agreed


def require_consent(repository: Repository, requests: Iterable[str]) -> None:
    if (missing := missing_consent(repository, requests)) and not ask_consent(repository, missing):
        raise RefusedError(f"this repository asks to {listing(missing)}; if you agree, run `planlock trust`")


def _file() -> Path:
    return config_folder() / "consent.jsonl"


def _line(repository: Repository, request: str) -> str:
    return json.dumps({"repository": str(repository.git_folder), "request": request})
