"""Programs that start other programs."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pipeline.guard.shell.calls import Call, parse
from pipeline.guard.shell.words import ANY_DEPTH, HOLDING, UNKNOWN, as_wildcards, has_wildcard, written

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish")
_ASSIGNMENT = re.compile(r"\w+=")


class _Wrapper(NamedTuple):
    valued: str = ""  # its options that take a value
    operands: int = 0  # its own, before the command
    folder: str = ""  # its options that change the folder


_WRAPPERS = {
    **dict.fromkeys(
        ("command", "builtin", "nohup", "setsid", "busybox", "caffeinate", "chronic", "coproc"), _Wrapper()
    ),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "hatch run", "pixi run", "bundle exec"), _Wrapper()),
    **dict.fromkeys(("npx", "bunx", "npm exec", "pnpm exec", "yarn exec", "pipx run"), _Wrapper("-p --package --spec")),
    **dict.fromkeys(
        ("uv run", "uvx"), _Wrapper("-p --python --with --from --group --extra --package --project", 0, "--directory")
    ),
    "sudo": _Wrapper("-u -g -h -p -C -R -T -U -r -t --user --group", 0, "-D --chdir"),
    "doas": _Wrapper("-u -C"),
    "env": _Wrapper("-u --unset -S --split-string", 0, "-C --chdir"),
    "exec": _Wrapper("-a"),
    "time": _Wrapper("-f -o --format --output"),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n"),
    "stdbuf": _Wrapper("-i -o -e"),
    "timeout": _Wrapper("-s -k --signal --kill-after", 1),
    "flock": _Wrapper("-w -E", 1),
    "taskset": _Wrapper("", 1),
    "strace": _Wrapper("-o -e -s"),
}


class Inner(NamedTuple):
    """Either a program and its arguments, or a script and its arguments from $0 on."""

    words: Sequence[str] = ()
    script: str | None = None
    folder: str | None = None
    variables: Sequence[str] = ()


def started_by(call: Call, piped: Sequence[str]) -> Iterator[Inner]:
    """`piped` are the words that the previous command of a pipeline prints."""
    program, rest = call.program, call.words[1:]
    if rest and f"{program} {rest[0]}" in _WRAPPERS:
        program, rest = f"{program} {rest[0]}", rest[1:]
    if wrapper := _WRAPPERS.get(program):
        given = parse(rest, f"{wrapper.valued} {wrapper.folder}".split(), options_first=True)
        words = [word for text in given.values("-S", "--split-string") for word in shlex.split(text)]
        words += given.operands[wrapper.operands :]
        start = next((at for at, word in enumerate(words) if word != "-" and not _ASSIGNMENT.match(word)), len(words))
        if not (program == "command" and given.has("-v", "-V")):
            yield Inner(words[start:], None, next(iter(given.values(*wrapper.folder.split())), None), words[:start])
    elif program in SHELLS:
        given = parse(
            [word.replace("+", "-", 1) if word == "+o" else word for word in rest], ("-o", "-O"), options_first=True
        )
        if given.has("-c") and given.operands:
            yield Inner(given.operands[1:], given.operands[0])
        elif call.stdin and (given.has("-s") or given.operands in ([], ["-"])):
            yield Inner((), call.stdin)
    elif program in ("su", "runuser", "script"):
        yield from (Inner((), text) for text in parse(rest, ("-c", "--command")).values("-c", "--command"))
    elif program in ("eval", "watch", "trap"):
        words = parse(rest, ("-n",), options_first=True).operands
        yield Inner((), " ".join(words[:1] if program == "trap" else words))
    elif program == "python" and rest[:1] == ("-m",):
        yield Inner(rest[1:])
    elif program in ("xargs", "parallel"):
        given = parse(rest, ("-I", "-n", "-P", "-L", "-d", "-a", "-s", "-E", "-j"), options_first=True)
        place = next(iter(given.values("-I")), "{}")
        has_place = any(place in word for word in given.operands)
        yield from _for_each(given.operands + [place] * (not has_place), place, piped)
    elif program in ("find", "gfind"):
        yield from _find_actions(rest)
    elif program in ("fd", "fdfind") and (
        at := next((n for n, word in enumerate(rest) if word in ("-x", "-X", "--exec", "--exec-batch")), None)
    ):
        own = parse(rest[:at], ("-e", "-t", "-d", "-E")).operands
        found = (
            [f"{start}/{ANY_DEPTH}/{as_wildcards(f'*{own[0]}*')}" for start in own[1:] or ["."]] if own else [UNKNOWN]
        )
        yield from _for_each([*rest[at + 1 :], *["{}"] * ("{}" not in rest)], "{}", found)


def listed_by(call: Call) -> list[str]:
    """The paths that a listing would print, or more."""
    match [call.program, *call.words[1:]]:
        case ["find", *rest]:
            return _found_by(rest)
        case ["ls", *rest] if (operands := parse(rest).operands) and all(map(has_wildcard, operands)):
            return operands
        case ["grep" | "rg", *rest] if (given := parse(rest)).has("-l") and given.operands:
            files = as_wildcards(written(next(iter(given.values("--include")), "*")))
            pattern = written(given.operands[0]).encode(errors="replace").hex()
            return [f"{place}/{ANY_DEPTH}/{files}{HOLDING}{pattern}" for place in given.operands[1:] or ["."]]
        case ["git", "ls-files", *rest] if not (given := parse(rest)).has("-o", "--others", "-d", "-m"):
            return [f"./{ANY_DEPTH}/{as_wildcards(word)}" for word in given.operands or ["*"]]
    return []


def _found_by(arguments: Sequence[str]) -> list[str]:
    """All that `find` could list. Of its tests only names are understood, so this may be more than it would."""
    words = list(arguments)
    if {"-L", "-follow", "-files0-from"}.intersection(words):  # links lead anywhere
        return [f"{UNKNOWN}/{ANY_DEPTH}"]
    while words and words[0] in ("-H", "-P", "-E", "-x", "--"):
        del words[0]
    first_test = next((at for at, word in enumerate(words) if word.startswith(("-", "(", "!"))), len(words))
    tests, names = ["", *words[first_test:], "", ""], []
    for at, test in enumerate(tests):
        if (
            test in ("-name", "-iname", "-path", "-ipath")
            and tests[at - 1] not in ("!", "-not")
            and tests[at + 2] != "-prune"
        ):
            names.append(written(tests[at + 1]).removeprefix("./").removeprefix("*/"))
    names = names or ["(empty)" if "-empty" in tests else "*"]
    return [f"{start}/{ANY_DEPTH}/{as_wildcards(name)}" for start in words[:first_test] or ["."] for name in names]


def _find_actions(arguments: Sequence[str]) -> Iterator[Inner]:
    own, actions, rest = [], [], iter(arguments)
    for word in rest:
        if word in ("-exec", "-execdir", "-ok", "-okdir"):
            command = list(iter(lambda: next((";" if part == "+" else part for part in rest), ";"), ";"))
            actions.append(
                (command, UNKNOWN if word.endswith("dir") and any(".." in part for part in command) else None)
            )
        elif word == "-delete":
            actions.append((["rm", "{}"], None))
        else:
            own.append(word)
    for command, folder in actions:
        yield from (inner._replace(folder=folder) for inner in _for_each(command, "{}", _found_by(own)))


def _for_each(command: Sequence[str], place: str, items: Sequence[str]) -> Iterator[Inner]:
    return (Inner([word.replace(place, item) for word in command]) for item in items)
