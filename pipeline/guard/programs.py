"""What the usual programs do to the files that they are given."""

import os
import re
from collections.abc import Iterator, Sequence

from pipeline.guard.consequences import Effect, Search
from pipeline.guard.inline_code import effects_of_code
from pipeline.guard.shell.calls import Arguments, Call, names, parse
from pipeline.guard.shell.words import ANY_DEPTH, UNKNOWN, written

_REMOVERS = names("rm grm rimraf trash trash-put srm")
_COPIERS = names("cp mv install ln rsync scp")
_SEARCHERS = names("grep egrep fgrep rg ag ack")
_INTERPRETERS = names("python node perl ruby php deno bun")
_WRITERS = names(
    "vi vim nvim nano ed ex emacs sponge tee touch dos2unix unix2dos rename sd truncate shred unlink gzip xz"
)
_FORMATTERS = names("black isort")
_BLIND = names(
    "ls stat file test [ touch mkdir rmdir echo printf find fd du tree wc cd realpath readlink dirname basename"
)
_BLIND += names("chmod chown unlink tee which xargs planlock")
_FOLDER_READERS = names("tar zip 7z diff")
_SCRIPTED = names("jq yq sed awk")  # their first operand is a program
_OUTPUT_OPTIONS = {"curl": "-o --output", "wget": "-O --output-document", "sort": "-o --output"}
_NOT_SHOWN = names("--env-file --cacert --cert --key --exclude --ignore")  # files that are used, and not printed
_SEARCH_VALUES = names("-e -f -A -B -C -m -g -t --regexp --include --exclude --glob --type")
_PATCHED = re.compile(
    r"^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): *|(?:---|\+\+\+) (?:[ab]/)?|rename (?:from|to) )([^\t\r\n]+)",
    re.MULTILINE,
)


def effects_of(call: Call) -> Iterator[Effect | Search]:
    program, words = call.program, call.words[1:]
    given = parse(words)
    if program in _REMOVERS or (UNKNOWN in program and {"-rf", "-fr"}.intersection(words)):
        is_recursive = given.has("-r", "-R", "--recursive") or program not in ("rm", "grm")
        yield from (
            Effect("delete" if is_recursive or ANY_DEPTH in word else "remove", word) for word in given.operands
        )
    elif program in _COPIERS:
        yield from _copying(call)
    elif program in _SEARCHERS:
        yield from searching(words, is_recursive=not program.endswith("grep"))
    elif program not in _BLIND:
        yield from _reading(call)
    yield from _writing(call, given)
    if program in ("patch", "apply_patch", "applypatch"):
        yield from patching(call, words)
    if program in _INTERPRETERS:
        for code in filter(None, [*parse(words, ("-c", "-e", "--eval")).values("-c", "-e", "--eval"), call.stdin]):
            yield from effects_of_code(code, is_python=program == "python")


def mentioned_in(words: Sequence[str]) -> Iterator[str]:
    """Also the x of `if=x`, `@x` and git's `revision:x`."""
    for word in (word for word in words if len(word) < 4096 and "\n" not in word):
        yield from dict.fromkeys((word, re.split("[=:@]", word)[-1] or word))


def patched_by(patch: str) -> list[str]:
    return [path.strip() for path in _PATCHED.findall(patch)]


def patching(call: Call, words: Sequence[str]) -> Iterator[Effect]:
    texts = [call.stdin or "", *words]
    files = (os.path.join(folder, written(word)) for folder in call.folders for word in (*call.inputs, *words))
    for file in filter(os.path.isfile, files):
        with open(file, errors="replace") as stream:
            texts.append(stream.read(10_000_000))
    return (Effect("write", path) for text in texts for path in patched_by(text))


def searching(words: Sequence[str], *, is_recursive: bool) -> Iterator[Effect | Search]:
    given = parse(words, _SEARCH_VALUES)
    if dict(given.options).keys() & names("-l -L -c -q --files --files-with-matches --count --quiet"):
        return
    patterns = given.values("-e", "--regexp")
    places = given.operands[0 if patterns or given.has("-f") else 1 :]
    yield from (Effect("read", word) for word in places if ANY_DEPTH not in word)
    if is_recursive or given.has("-r", "-R", "--recursive") or any(ANY_DEPTH in word for word in places):
        files = [*given.values("--include", "-g", "--glob"), *(f"*.{kind}" for kind in given.values("-t", "--type"))]
        files += [f"!{name}" for name in given.values("--exclude", "--exclude-dir")]
        patterns = [""] if given.has("-v", "-f") else patterns or given.operands[:1]
        yield search_of(
            places or ["."], patterns, files, sees_ignored=not is_recursive or given.has("-u", "--no-ignore")
        )


def search_of(places: list[str], patterns: list[str], files: list[str], *, sees_ignored: bool) -> Search:
    """`files` are patterns for names; one that starts with "!" leaves files out."""
    only = [written(name) for name in files if not name.startswith("!")]
    never = [written(name[1:]) for name in files if name.startswith("!")]
    return Search(places, list(map(written, patterns)), only, never, sees_ignored)


def _reading(call: Call) -> Iterator[Effect]:
    unshown = (*_NOT_SHOWN, *{"zip": ["-x"], "ssh": ["-i"]}.get(call.program, ()))
    given = parse(call.words[1:], unshown)
    values = [value for option, value in given.options if value and option not in unshown]
    for word in mentioned_in(given.operands[call.program in _SCRIPTED :] + values):
        # As in `kubectl get secrets`, a bare word is seldom the folder of that name.
        if "/" in word or call.program in _FOLDER_READERS or not _is_folder(call, word):
            yield Effect("read", word)


def _writing(call: Call, given: Arguments) -> Iterator[Effect]:
    program, words = call.program, call.words[1:]
    formats = program in _FORMATTERS or (program, *words[:1]) == ("ruff", "format")
    if program in ("sed", "gsed", "awk", "gawk", "yq", "perl", "ruby"):
        is_writing = parse(words, ("-M", "-I", "-e")).has("-i", "--in-place", "--inplace")
    elif formats or dict(given.options).keys() & {"--write", "--fix"}:
        is_writing = not given.has("--check", "--check-only", "--diff")
    else:
        is_writing = program in _WRITERS or (program == "patch" and "-i" not in words)
    if is_writing:
        yield from (Effect("write", word) for word in given.operands)
    if program in ("chmod", "chown", "chattr") and not any(
        re.fullmatch(r"[ugoa]*\+x|7[05][05]", word) for word in words
    ):
        yield from (Effect("remove", word) for word in given.operands if word != ".")
    if options := names(_OUTPUT_OPTIONS.get(program, "")):
        yield from (Effect("write", word) for word in parse(words, options).values(*options))
    yield from (Effect("write", word[3:]) for word in words if program == "dd" and word.startswith("of="))


def _copying(call: Call) -> Iterator[Effect]:
    valued = names("--target-directory --exclude --include" + " -t -m" * (call.program != "rsync"))
    given = parse(call.words[1:], valued)
    named = given.values("-t", "--target-directory")
    sources, targets = (given.operands, named) if named else (given.operands[:-1], given.operands[-1:])
    for target in targets:
        inside = [f"{target}/{os.path.basename(word.rstrip('/'))}" for word in sources]
        for word in inside if _is_folder(call, target) else [target]:
            yield from (Effect("write", word), *[Effect("remove", word)] * (not word.endswith(".")))
        if call.program == "rsync" and any(option.startswith("--del") for option, _ in given.options):
            yield Effect("delete", UNKNOWN if ":" in target else target)
    yield from (Effect("read", word) for word in sources)
    if call.program == "mv" or given.has("--remove-source-files"):
        yield from (Effect("remove", word) for word in sources)


def _is_folder(call: Call, word: str) -> bool:
    return any(os.path.isdir(os.path.join(folder, written(word))) for folder in call.folders)
