"""What the programs have in common: where one may be found, what it inherits, and what it must tell us."""

import json
import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pipeline.core.errors import PlanlockError
from pipeline.core.text import one_line
from pipeline.models.conversation import Usage
from pipeline.models.programs.process import Command, tethered
from pipeline.policy.schema import Vendor
from pipeline.workspace.git import Repository
from pipeline.workspace.scratch import scratch_folder

SERVER = "planlock"
LONGEST_TOOL_SECONDS = 86_400  # our tools have their own limits, which a program must not cut short
_INHERITED = ("HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ")
_QUERY_SECONDS = 60


class AbsentError(PlanlockError):
    """The program is not installed, or nobody is logged in."""


@dataclass(frozen=True)
class Job:
    model: str
    effort: str | None
    system: Path
    server: list[str]  # the command that reaches our tools
    folder: Path  # private, and removed afterwards


@dataclass
class Account:
    """What a running program has reported so far."""

    model: str
    usage: list[Usage] = field(default_factory=list)  # one for each reply of the model
    counted: set[str] = field(default_factory=set)  # the calls whose reply is in `usage` in full
    uncounted: set[str] = field(default_factory=set)
    own_tools: set[str] = field(default_factory=set)  # any that did not come from us
    text: str = ""
    error: str = ""
    refused: bool = False


class Program(ABC):
    title: ClassVar[str]
    executable: ClassVar[str]
    package: ClassVar[str]
    call_id_key: ClassVar[str]  # in an MCP call's _meta

    def __init__(self, vendor: Vendor, key: str | None, repository: Repository, environment: Mapping[str, str]) -> None:
        """Raises unless the program can be used. It is asked about itself, and sends nothing."""
        self.vendor, self.key, self.users_environment = vendor, key, environment
        checkouts = [repository.root, *([repository.git_folder.parent] * (repository.git_folder.name == ".git"))]

        def is_outside(path: str) -> bool:
            places = (Path(path), Path(path).resolve())
            return Path(path).is_absolute() and not any(p.is_relative_to(root) for p in places for root in checkouts)

        # The program gets this PATH too, since a script finds its interpreter there.
        folders = list(filter(is_outside, environment.get("PATH", os.defpath).split(os.pathsep)))
        found = filter(None, (shutil.which(self.executable, path=folder) for folder in folders))
        if not (path := next(filter(is_outside, found), None)):
            raise AbsentError(
                f"{self.title} is not on PATH outside this repository; run `npm install -g {self.package}`"
            )
        self.path = path
        self.inherited = {name: environment[name] for name in _INHERITED if name in environment}
        self.inherited["PATH"] = os.pathsep.join(folders)
        if vendor.proxy:
            self.inherited |= {"HTTPS_PROXY": vendor.proxy, "HTTP_PROXY": vendor.proxy}
        self.ca_file = vendor.ca_file and str(Path(vendor.ca_file).expanduser().absolute())
        if self.ca_file and not os.access(self.ca_file, os.R_OK):
            raise PlanlockError(f"cannot read the policy's ca_file {vendor.ca_file}")
        self.version = one_line(self.query("--version"), 60)
        self.examine()

    @abstractmethod
    def examine(self) -> None:
        """Raise if there is no login, or if the program would not keep to the policy."""

    @abstractmethod
    def base(self, folder: Path) -> Command:
        """The program, cut off from its usual configuration."""

    @abstractmethod
    def command(self, job: Job) -> Command:
        """Reads a prompt from stdin, and has no tools but the job's."""

    @abstractmethod
    def logs(self, job: Job) -> list[Path]:
        """Files besides stdout in which it reports."""

    @abstractmethod
    def note(self, event: dict[str, Any], account: Account) -> None:
        """Enter one line of its reports."""

    def query(self, *arguments: str, if_refused: PlanlockError | None = None) -> str:
        with scratch_folder() as folder:
            base, asked = self.base(folder), f"`{self.executable} {' '.join(arguments)}`"
            with tethered(Command([*base.argv, *arguments], base.env), folder) as running:
                try:
                    code = running.process.wait(_QUERY_SECONDS)
                except subprocess.TimeoutExpired:
                    raise PlanlockError(f"{asked} did not finish in {_QUERY_SECONDS} seconds") from None
            if code:
                said = last_words(running.stderr) or f"exit {code}"
                raise if_refused or PlanlockError(f"{asked} failed: {said}; update or mend {self.path}")
            return running.stdout.read_text("utf-8", "replace")

    def query_json(self, read: Callable[[Any], Any], *arguments: str, if_refused: PlanlockError | None = None) -> Any:
        try:
            return read(json.loads(self.query(*arguments, if_refused=if_refused)))
        except (ValueError, LookupError, TypeError):
            asked = f"`{self.executable} {' '.join(arguments)}`"
            raise PlanlockError(f"cannot read what {asked} says in {self.version}; see docs/vendor-clis.md") from None


def last_words(file: Path) -> str:
    return one_line(" ".join(file.read_text("utf-8", "replace").strip().splitlines()[-3:])[-300:], 300)


class Tail:
    """The JSON lines that have been added to some files since the last look."""

    def __init__(self) -> None:
        self._read: dict[Path, int] = {}

    def events(self, file: Path) -> Iterator[dict[str, Any]]:
        with file.open("rb") as stream:
            stream.seek(start := self._read.get(file, 0))
            whole, newline, _ = stream.read().rpartition(b"\n")
        self._read[file] = start + len(whole + newline)
        for line in whole.split(b"\n"):
            with suppress(ValueError):
                if isinstance(event := json.loads(line), dict):
                    yield event
