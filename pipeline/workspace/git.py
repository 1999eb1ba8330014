"""The one place that starts git for reading and for writing objects."""

import os
import subprocess
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from pipeline.core.errors import PlanlockError

# A replace ref would let one commit pose as another, such as an edited lock as the original.
_FIXED_ENVIRONMENT = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}


class GitError(PlanlockError):
    """git failed; the message holds its own words."""


class NotARepositoryError(PlanlockError):
    pass


class Repository:
    def __init__(self, folder: Path) -> None:
        self.root = folder
        self._environment = {**os.environ, **_FIXED_ENVIRONMENT}
        self._reader: subprocess.Popen[bytes] | None = None
        self._reading = threading.Lock()
        facts = ("--is-bare-repository", "--git-common-dir", "--git-path", "index", "--git-path", "objects")
        try:
            bare, common, index, objects, *up = self.lines("rev-parse", *facts, "--show-cdup")
        except GitError as error:
            if "not a git repository" not in str(error):
                raise
            raise NotARepositoryError(f"{folder} is not in a git repository; cd into one, or run `git init`") from None
        self.bare = bare == "true"
        self.git_folder, self.index_file, self._objects = ((folder / p).resolve() for p in (common, index, objects))
        self.root = folder.joinpath(*up).resolve()

    def keep_new_objects_out(self) -> None:
        """Send objects written from now on to a temporary folder, so that looking leaves no trace."""
        if "GIT_ALTERNATE_OBJECT_DIRECTORIES" in self._environment:
            return
        from pipeline.workspace.scratch import new_folder

        quoted = str(self._objects).replace("\\", "\\\\").replace('"', '\\"')
        self._environment["GIT_ALTERNATE_OBJECT_DIRECTORIES"] = f'"{quoted}"'
        self._environment["GIT_OBJECT_DIRECTORY"] = str(new_folder())
        self.read_afresh()

    def read_afresh(self) -> None:
        """After another process has moved refs or deepened the history."""
        self._reader = None

    def run(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)
    ) -> bytes:
        environment = {**self._environment, **(env or {})}
        try:
            done = subprocess.run(["git", *args], cwd=self.root, env=environment, input=stdin, capture_output=True)
        except FileNotFoundError:
            raise PlanlockError("git is not installed, or not on PATH; install git") from None
        if done.returncode not in ok:
            raise GitError(f"git failed: {' '.join(done.stderr.decode(errors='replace').split())}")
        return done.stdout

    def lines(self, *args: str, ok: tuple[int, ...] = (0,)) -> list[str]:
        return os.fsdecode(self.run(*args, ok=ok)).split("\n")[:-1]

    def fields(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The NUL-terminated output of a command that was given -z."""
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).split("\0")[:-1]

    def read_object(self, name: str) -> tuple[str, str, bytes] | None:
        """An object's id, type and content, from one long-lived `git cat-file`."""
        if "\n" in name:
            return None
        with self._reading:
            if self._reader is None:
                self._reader = subprocess.Popen(
                    ["git", "cat-file", "--batch"],
                    cwd=self.root,
                    env=self._environment,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # it must answer while a Ctrl-C is being handled
                )
            requests, replies = self._reader.stdin, self._reader.stdout
            assert requests and replies
            requests.write(os.fsencode(name) + b"\n")
            requests.flush()
            header = replies.readline().split()
            if not header:
                self._reader = None
            if not header or header[-1] in (b"missing", b"ambiguous", b"submodule"):
                return None
            return header[0].decode(), header[1].decode(), replies.read(int(header[2]) + 1)[:-1]

    def find_commit(self, revision: str) -> str | None:
        found = self.read_object(f"{revision}^{{commit}}")
        return found and found[0]

    def commit(self, revision: str) -> str:
        if found := self.find_commit(revision):
            return found
        if revision == "HEAD":
            raise PlanlockError("this branch has no commits yet; commit the project first")
        raise PlanlockError(f"{revision!r} is not a commit here; check the spelling, or fetch it")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return not self.lines("rev-list", "-1", older, f"^{newer}")

    def current_branch(self) -> str | None:
        names = self.lines("symbolic-ref", "-q", "HEAD", ok=(0, 1))
        return names[0].removeprefix("refs/heads/") if names else None

    @cached_property
    def default_branch(self) -> str | None:
        """The full name of the ref that changes are merged into."""
        usual = ("main", "master", "trunk", "develop")
        remote = [f"refs/remotes/origin/{name}" for name in ("HEAD", *usual[:2])]
        if found := next(filter(self.find_commit, remote + [f"refs/heads/{name}" for name in usual]), None):
            return found
        branches = self.lines("for-each-ref", "--format=%(refname)", "refs/heads")
        own = [name for name in branches if not name.startswith("refs/heads/planlock/")]
        return own[0] if len(own) == 1 else None

    @cached_property
    def hooks_folder(self) -> Path:
        return (self.root / self.lines("rev-parse", "--git-path", "hooks")[0]).resolve()

    def is_default(self, branch: str) -> bool:
        named = self.lines("rev-parse", "--symbolic-full-name", self.default_branch) if self.default_branch else [""]
        return named[0] in (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")

    def relative(self, path: Path) -> str:
        """A path that the user typed, as git names it."""
        absolute = path.absolute().parent.resolve() / path.name if path.is_symlink() else path.resolve()
        if not absolute.is_relative_to(self.root):
            raise PlanlockError(f"{path} is outside this repository")
        return absolute.relative_to(self.root).as_posix()

    def read_working_file(self, path: str) -> bytes | None:
        """Never through a link, which could lead to any file of the user's."""
        file = self.root / path
        return file.read_bytes() if not self.bare and file.is_file() and file.resolve() == file else None
