"""git and planlock commands that go round the checks, or destroy what others have."""

import os
import re
import shlex
from collections.abc import Iterator

from pipeline.guard.consequences import Clean, Consequence, Effect, Objection, Restore, ShownDiff
from pipeline.guard.programs import mentioned_in, patching, searching
from pipeline.guard.shell.calls import Arguments, Call, names, parse, subcommand_of_git
from pipeline.guard.shell.words import UNKNOWN, as_wildcards, written
from pipeline.guard.shell.wrappers import SHELLS
from pipeline.workspace.git import Repository

_VALUED = {
    "commit": names("-m -F -C -c -t --message --file --author --date"),
    "push": names("-o --push-option"),
    "clean": names("-e --exclude"),
    "restore": names("-s --source"),
    "log": names("-n -S -G --since --until --author --grep"),
}
_SHOWING = names("show diff log blame annotate cat-file archive")
_NO_ALIASES = (*_SHOWING, *_VALUED, *names("status add pull fetch branch switch checkout stash rev-parse"))
_HOOKS_OFF = re.compile(r"(?i)core\.hookspath|^SKIP=.*planlock|^(HUSKY|LEFTHOOK)=0")
_MEND_IT = "The hooks must run. If one fails, mend what it reports, or tell the person."
_FOR_A_PERSON = re.compile(
    r"(planlock (hooks uninstall|trust|rule)|pre-commit uninstall|(pipx?|uv \w+) uninstall planlock)\b"
)


def of_any_program(call: Call) -> Iterator[Objection]:
    given = parse(call.words[1:])
    if call.program in ("git", "export") and (setting := next(filter(_HOOKS_OFF.search, call.variables), None)):
        yield Objection(f"{written(setting)} switches the hooks off. {_MEND_IT}")
    if given.has("-h", "--help", "--version"):
        return
    if found := _FOR_A_PERSON.match(command := " ".join([call.program, *given.operands])):
        yield Objection(f"`{found[1]}` is a person's decision. Ask them to run it.")
    if command.startswith("planlock lock") and given.has("--revise"):
        yield Objection("This replaces locked checks, so a person must agree that they were wrong.", "--revise", True)
    if call.program in SHELLS and not (given.operands or call.inputs or call.is_piped or call.stdin is not None):
        yield Objection("What is typed into an open shell cannot be checked. Run each command by itself.", call.program)


def of_git(call: Call, repository: Repository | None) -> Iterator[Consequence]:
    own = subcommand_of_git(call.words[1:])
    words, settings = own.operands or [""], own.values("-c", "--config-env")
    if words[0] not in _NO_ALIASES and (meaning := _alias(words[0], settings, repository)):
        words = [*meaning, *words[1:]]
    command, rest = words[0], [word for word in words[1:] if not re.fullmatch("-u(no|normal|all)", word)]
    given = parse(rest, _VALUED.get(command, ()))
    yield from _going_round(command, given, settings)
    start = os.path.join("", *own.values("-C", "--work-tree"))
    paths = [os.path.join(start, as_wildcards(word.removeprefix(":/"))) for word in given.operands]
    if command == "push":
        yield from _pushing(given)
    elif command == "clean" and not given.has("-n", "--dry-run"):
        is_elsewhere = own.has("--git-dir") or any(re.match("GIT_(WORK_TREE|DIR)=", it) for it in call.variables)
        yield from (Clean(UNKNOWN if is_elsewhere else word, given.has("-x", "-X")) for word in paths or [start or "."])
    elif command == "rm" and not given.has("-n"):
        yield from (Effect("remove", word) for word in paths)
    elif command == "mv" and paths:
        yield from (Effect(kind, word) for word in paths[:-1] for kind in ("read", "remove"))
        yield Effect("write", paths[-1])
    elif command == "restore":
        yield from (Restore(word, revision, True) for revision in given.values("-s", "--source") for word in paths)
    elif command == "checkout" and len(paths) > 1 and rest[0] != "--" and not given.has("-b", "-B"):
        yield from (Restore(word, given.operands[0], False) for word in paths[1:])
    elif command in ("apply", "am") and not given.has("--check", "--stat", "-R", "--reverse"):
        yield from patching(call, rest)
    elif command == "grep":
        yield from searching(rest, is_recursive=True)
    elif command in _SHOWING and _prints_content(command, given):
        yield from (Effect("read", os.path.join(start, word)) for word in mentioned_in(given.operands))
        if command in ("show", "diff", "log") and not start and not any(":" in word[1:] for word in given.operands):
            kept = [
                word
                for word in rest
                if re.fullmatch(r"--|-\d+|--cached|--staged|--all", word) or word in given.operands
            ]
            yield ShownDiff([command, *(f"-n{number}" for number in given.values("-n")), *map(written, kept)])


def _going_round(command: str, given: Arguments, settings: list[str]) -> Iterator[Objection]:
    is_unverified = any(option.startswith("--no-v") and "--no-verify".startswith(option) for option, _ in given.options)
    if is_unverified or (command == "commit" and given.has("-n")):
        yield Objection(f"--no-verify skips the hooks. {_MEND_IT}", "--no-verify")
    is_setting = command == "config" and "get" not in given.operands and (given.operands[1:] or given.has("--unset"))
    if any(map(_HOOKS_OFF.search, settings + (given.operands if is_setting else []))):
        yield Objection(f"core.hooksPath switches the hooks off. {_MEND_IT}")


def _pushing(given: Arguments) -> Iterator[Objection]:
    forcing = [name for name, _ in given.options if name in ("-f", "--mirror") or name.startswith("--forc")]
    for word in forcing + [word for word in given.operands if word.startswith("+")]:
        advice = "Push new commits on top, or ask the person."
        yield Objection(f"`{written(word)}` makes this a force push, which can destroy others' work. {advice}", word)
    if given.has("-d", "--delete") or any(word.startswith(":") for word in given.operands):
        yield Objection("This deletes a branch on the remote.", "--delete", True)


def _prints_content(command: str, given: Arguments) -> bool:
    if given.has("-p", "--patch"):
        return True
    return command != "log" and not given.has(
        *names("-s --no-patch --stat --shortstat --numstat --name-only --name-status --quiet")
    )


def _alias(name: str, settings: list[str], repository: Repository | None) -> list[str]:
    texts = [setting.partition("=")[2] for setting in settings if setting.startswith(f"alias.{name}=")]
    if not texts and repository and re.fullmatch(r"[\w-]+", name):
        texts = repository.lines("config", "--get", f"alias.{name}", ok=(0, 1))
    return shlex.split(texts[-1].removeprefix("!git ")) if texts else []
