"""What a program would do to files, as far as its arguments show."""

import os
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from pipeline.guard.shell.calls import Arguments, Call, parse
from pipeline.guard.shell.words import ANY_DEPTH, UNKNOWN, written

_EDITORS = ("vi", "vim", "nvim", "nano", "ed", "ex", "emacs", "sponge", "tee", "dos2unix", "unix2dos", "rename")
_CHANGE_ALL = (*_EDITORS, "truncate", "shred", "unlink", "chmod", "chown", "chattr", "gzip", "xz", "black", "isort")
_COPIERS = ("cp", "mv", "install", "ln", "rsync", "scp")
_REMOVERS = ("rm", "grm", "rimraf", "trash", "trash-put", "srm")
_OUTPUT_OPTIONS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document"), "sort": ("-o", "--output")}
_BLIND = (
    *("ls", "stat", "test", "[", "touch", "mkdir", "rmdir", "echo", "printf", "find", "fd", "du", "tree", "wc", "cd"),
    *("realpath", "readlink", "dirname", "basename", "chmod", "chown", "unlink", "tee", "which", "xargs", *_REMOVERS),
)
_SEARCHERS = ("grep", "egrep", "fgrep", "rg", "ag", "ack")
_SEARCH_VALUES = (
    "-e",
    "-f",
    "-A",
    "-B",
    "-C",
    "-m",
    "-g",
    "-t",
    "--regexp",
    "--include",
    "--exclude",
    "--glob",
    "--type",
)
_INTERPRETERS = ("python", "node", "perl", "ruby", "php", "deno", "bun")
_WRITING_CODE = re.compile(
    r"""(?<!out\.)(?<!err\.)write|unlink|remove|rename|rmtree|rmSync|\bmove\(|['"][wa>]>?b?\+?['"]"""
)
_PATCHED = re.compile(
    r"^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): *|(?:---|\+\+\+) (?:[ab]/)?|rename (?:from|to) )([^\t\r\n]+)",
    re.MULTILINE,
)


class Effect(NamedTuple):
    kind: Literal["read", "write", "remove", "delete"]  # to delete is to remove a whole tree
    word: str


class Search(NamedTuple):
    """Of folders, for lines that it would print."""

    places: list[str]
    patterns: list[str]
    only: list[str]  # patterns for the files' names
    never: list[str]
    sees_ignored: bool


def effects_of(call: Call) -> Iterator[Effect | Search]:
    yield from (Effect("write", word) for word in call.outputs)
    yield from (Effect("read", word) for word in call.inputs)
    program, words = call.program, call.words[1:]
    given = parse(words)
    if program in _REMOVERS or (UNKNOWN in program and {"-rf", "-fr"}.intersection(words)):
        for word in given.operands:
            is_recursive = given.has("-r", "-R", "--recursive") or program not in ("rm", "grm") or ANY_DEPTH in word
            yield Effect("delete" if is_recursive else "remove", word)
    elif program in _COPIERS:
        yield from _copying(call)
    elif program in _SEARCHERS:
        yield from searching(parse(words, _SEARCH_VALUES), is_recursive=not program.endswith("grep"))
    elif program not in _BLIND:
        yield from (Effect("read", word) for word in mentioned_in(words))
    if program in _CHANGE_ALL or _edits_in_place(program, given):
        yield from (
            Effect("delete" if program == "shred" and ANY_DEPTH in word else "write", word) for word in given.operands
        )
    if options := _OUTPUT_OPTIONS.get(program):
        yield from (Effect("write", word) for word in parse(words, options).values(*options))
    if program == "dd":
        yield from (Effect("write", word[3:]) for word in words if word.startswith("of="))
    if program in ("patch", "apply_patch", "applypatch"):
        yield from patching(call, [*call.inputs, *words])
        yield from (Effect("write", word) for word in given.operands[:1] if program == "patch" and "-i" not in words)
    if program in _INTERPRETERS:
        yield from _running_code(
            " ".join([*words, call.stdin or ""]) if call.stdin or given.has("-c", "-e", "-p", "--eval") else ""
        )


def mentioned_in(words: tuple[str, ...]) -> Iterator[str]:
    """Also `--file=x`, `@x` and git's `revision:x`."""
    for word in (
        word
        for word in words
        if len(word) < 4096 and "\n" not in word and not word.startswith(("--exclude", "--ignore"))
    ):
        yield from dict.fromkeys((word, *filter(None, re.split("[=:@]", word)[-1:])))


def patched_by(patch: str) -> list[str]:
    return [path.strip() for path in _PATCHED.findall(patch)]


def patching(call: Call, words: list[str]) -> Iterator[Effect]:
    texts = [call.stdin or "", *words]
    for file in (os.path.join(folder, written(word)) for folder in call.folders for word in words if "\n" not in word):
        if os.path.isfile(file):
            with open(file, errors="replace") as stream:
                texts.append(stream.read(10_000_000))
    return (Effect("write", path) for text in texts for path in patched_by(text))


def searching(given: Arguments, *, is_recursive: bool) -> Iterator[Effect | Search]:
    patterns = given.values("-e", "--regexp")
    places = given.operands[0 if patterns or given.has("-f") else 1 :]
    if any(
        option in ("-l", "-L", "-c", "-q", "--files", "--files-with-matches", "--count", "--quiet")
        for option, _ in given.options
    ):
        return
    yield from (Effect("read", word) for word in places if ANY_DEPTH not in word)
    if is_recursive or given.has("-r", "-R", "--recursive") or any(ANY_DEPTH in word for word in places):
        names = [written(name) for name in given.values("--include", "-g", "--glob")] + [
            f"*.{kind}" for kind in given.values("-t", "--type")
        ]
        yield Search(
            places or ["."],
            [""] if given.has("-v", "-f") else [written(pattern) for pattern in patterns or given.operands[:1]],
            [name for name in names if not name.startswith("!")],
            [written(name) for name in given.values("--exclude", "--exclude-dir")]
            + [name[1:] for name in names if name.startswith("!")],
            not is_recursive or given.has("-u", "--no-ignore"),
        )


def _copying(call: Call) -> Iterator[Effect]:
    given = parse(
        call.words[1:], ("--target-directory", "--exclude", "--include", *("-t", "-m") * (call.program != "rsync"))
    )
    sources, targets = given.operands, given.values("-t", "--target-directory")
    if not targets and sources:
        *sources, target = sources
        targets = [target]
    for target in targets:
        is_folder = any(os.path.isdir(os.path.join(folder, written(target))) for folder in call.folders)
        into = [f"{target}/{os.path.basename(word.rstrip('/'))}" for word in sources] if is_folder else [target]
        yield from (Effect("write", word) for word in into)
        if call.program == "rsync" and any(option.startswith("--del") for option, _ in given.options):
            yield Effect("delete", UNKNOWN if ":" in target else target)
    yield from (Effect("read", word) for word in sources)
    if call.program == "mv" or given.has("--remove-source-files"):
        yield from (Effect("remove", word) for word in sources)


def _edits_in_place(program: str, given: Arguments) -> bool:
    if program in ("sed", "gsed", "perl", "ruby", "awk", "gawk", "yq", "autopep8", "clang-format"):
        return given.has("-i", "--in-place", "--inplace")
    return program == "sd" or any(option in ("--write", "--fix") for option, _ in given.options)


def _running_code(code: str) -> Iterator[Effect]:
    """A guess, from the names of files that it quotes. The hook at stop sees what it really did."""
    for name in re.findall(r"""['"]([\w./-]+)(?=['"])""", code):
        yield Effect("read", name)
        if _WRITING_CODE.search(code) and re.search(r"\w[./]\w", name):
            yield Effect("write", name)
    for name in re.findall(r"""(?:rmtree|rmSync|rm_rf)\((?:[\w.]+\()?['"]([^'"]+)['"]""", code):
        yield Effect("delete", os.path.expanduser(name))
