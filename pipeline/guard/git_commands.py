"""git and planlock commands that go round the checks, or destroy what others have."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.guard.effects import Effect, Search, mentioned_in, patching, searching
from pipeline.guard.shell.calls import Call, parse
from pipeline.guard.shell.git import subcommand_of
from pipeline.guard.shell.words import UNKNOWN, as_wildcards, written
from pipeline.workspace.git import Repository

_VALUED = (
    "-m",
    "-F",
    "-C",
    "--message",
    "--file",
    "--author",
    "--date",
    "-o",
    "--push-option",
    "-e",
    "--exclude",
    "-s",
    "--source",
)
_VALUED_IN_COMMIT = ("-m", "-F", "-C", "-c", "-t", "--message", "--file", "--author", "--date")
_SHOWING = ("show", "diff", "log", "blame", "annotate", "cat-file", "archive", "hash-object", "mv")
_COMMON = (
    *_SHOWING,
    "status",
    "add",
    "commit",
    "push",
    "pull",
    "fetch",
    "branch",
    "switch",
    "checkout",
    "stash",
    "rev-parse",
)
_HOOKS_OFF = re.compile(r"(?i)core\.hookspath|^SKIP=.*planlock|^(HUSKY|LEFTHOOK)=0|^PLANLOCK_POLICY=")
_MEND_IT = "The hooks must run. If one fails, mend what it reports, or tell the person."
_FOR_A_PERSON = (
    ("planlock", "hooks", "uninstall"),
    ("planlock", "trust"),
    ("planlock", "rule"),
    ("pre-commit", "uninstall"),
)


class Objection(NamedTuple):
    reason: str
    word: str = ""  # an allow rule that names this word lifts the objection
    only_asks: bool = False


class Restore(NamedTuple):
    word: str
    revision: str


class Clean(NamedTuple):
    word: str
    takes_ignored: bool


Consequence = Effect | Search | Objection | Restore | Clean


def of_any_program(call: Call) -> Iterator[Objection]:
    if setting := next(filter(_HOOKS_OFF.search, call.variables), None):
        yield Objection(f"{written(setting)} switches checks off. {_MEND_IT}")
    words = (call.program, *parse(call.words[1:]).operands)
    if any(words[: len(command)] == command for command in _FOR_A_PERSON):
        yield Objection(f"`{' '.join(words[:2])}` is a person's decision. Ask them to run it.")
    if words[:2] == ("planlock", "lock") and parse(call.words[1:]).has("--revise"):
        yield Objection("This replaces locked checks, so a person must agree that they were wrong.", "--revise", True)


def of_git(call: Call, repository: Repository | None) -> Iterator[Consequence]:
    own, words = subcommand_of(call.words[1:])
    settings = [*own.values("-c", "--config-env")]
    if any(map(_HOOKS_OFF.search, settings)):
        yield Objection(f"core.hooksPath switches the hooks off. {_MEND_IT}")
    if words and words[0] not in _COMMON and (meaning := _alias(words[0], settings, repository)):
        words = [*meaning, *words[1:]]
    command, rest = (words[0], words[1:]) if words else ("", [])
    given = parse(rest, _VALUED_IN_COMMIT if command == "commit" else _VALUED)
    start = "".join(f"{folder}/" for folder in own.values("-C", "--work-tree"))
    start = start[max(start.rfind("//") + 1, 0) :]
    paths = [word if word.startswith("/") else start + as_wildcards(word.removeprefix(":/")) for word in given.operands]
    if any(option.startswith("--no-v") and "--no-verify".startswith(option) for option, _ in given.options) or (
        command == "commit" and given.has("-n")
    ):
        yield Objection(f"--no-verify skips the hooks. {_MEND_IT}", "--no-verify")
    if command == "push":
        forcing = [name for name, _ in given.options if name in ("-f", "--mirror") or name.startswith("--forc")]
        for word in forcing + [word for word in given.operands if word.startswith("+")]:
            yield Objection(
                f"`{written(word)}` makes this a force push, which can destroy others' work. "
                "Push new commits on top, or ask the person.",
                word,
            )
        if given.has("-d", "--delete") or any(word.startswith(":") for word in given.operands):
            yield Objection("This deletes a branch on the remote.", "--delete", True)
    elif (
        command == "config"
        and any(map(_HOOKS_OFF.search, rest))
        and (len(given.operands) > 1 or given.has("--unset"))
        and "get" not in rest
    ):
        yield Objection(f"core.hooksPath switches the hooks off. {_MEND_IT}")
    elif command == "clean" and not given.has("-n", "--dry-run"):
        is_elsewhere = any(
            variable.startswith(("GIT_WORK_TREE=", "GIT_DIR=")) for variable in call.variables
        ) or own.has("--git-dir")
        yield from (Clean(UNKNOWN if is_elsewhere else word, given.has("-x", "-X")) for word in paths or [f"{start}."])
    elif command in ("rm", "mv") and not given.has("-n"):
        yield from (Effect("remove", word) for word in (paths[:-1] if command == "mv" else paths))
        yield from (Effect("write", word) for word in paths[-1:] if command == "mv")
    elif command == "restore":
        yield from (Restore(word, revision) for revision in given.values("-s", "--source") for word in paths)
    elif command == "checkout" and len(paths) > 1 and rest[0] != "--" and not given.has("-b", "-B"):
        yield from (Restore(word, given.operands[0]) for word in paths[1:])
    elif command in ("apply", "am") and not given.has("--check", "--stat", "-R", "--reverse"):
        yield from patching(call, [*call.inputs, *rest])
    elif command == "grep":
        yield from searching(parse(rest, ("-e", "-A", "-B", "-C")), is_recursive=True)
    if command in _SHOWING and not given.has("--stat", "--name-only", "--name-status"):
        yield from (Effect("read", start + word) for word in mentioned_in(tuple(given.operands)))


def _alias(name: str, settings: list[str], repository: Repository | None) -> list[str]:
    texts = [setting.partition("=")[2] for setting in settings if setting.startswith(f"alias.{name}=")]
    if not texts and repository and re.fullmatch(r"[\w-]+", name):
        texts = repository.lines("config", "--get", f"alias.{name}", ok=(0, 1))
    return shlex.split(texts[-1].removeprefix("!git ")) if texts else []
