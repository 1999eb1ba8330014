"""Runner options, by how each can give way: a list that picks, a list that excludes, a floor, or a switch."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from pipeline.core.text import listing
from pipeline.integrity.harness import formats
from pipeline.integrity.harness.commands import Invocation, split, with_options
from pipeline.integrity.patterns import lazy

PYTEST_FILES = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")  # first wins
_TOOLS = lazy(r"coverage|nyc|c8rc|jacoco|pytest|jest|vite|mocha|surefire|failsafe|nextest|gradle|pom\.xml|Cargo\.toml")
_KINDS = {
    "picks": "python_files testMatch testRegex roots include includes spec includeTestsMatching",
    "names": "python_classes python_functions testNamePattern grep fgrep groups includeTags default-filter test",
    "excludes": "norecursedirs testPathIgnorePatterns modulePathIgnorePatterns exclude excludes ignore",
    "omits": "omit coveragePathIgnorePatterns excludedGroups excludeTags excludeTestsMatching",
    "floor": "fail_under lines branches functions statements minimum",
    "off": "skip skipTests skipITs maven.test.skip testFailureIgnore maven.test.failure.ignore ignoreFailures "
    "automock passWithNoTests dangerouslyIgnoreUnhandledErrors update retry retries rerunFailingTestsCount",
    "on": "enabled test doctest autotests harness",
    "strict": "xfail_strict strict_xfail check-coverage",
}
_KIND_OF = {key: kind for kind, keys in _KINDS.items() for key in keys.split()}
_DEFAULTS = {"python_classes": {"Test"}, "python_functions": {"test"}}
_POM_PROPERTIES = ("skipTests", "skipITs", "maven.test.skip", "maven.test.failure.ignore", "testFailureIgnore")


class Option(NamedTuple):
    tool: str
    key: str
    value: str
    path: str


def options_in(path: str, text: str) -> Iterator[Option]:
    for keys, value in formats.leaves(formats.parse(path, text)):
        tools = _TOOLS.findall(" ".join((path.rpartition("/")[2], *keys[:-1])))
        if not keys or not tools or not _applies(tools[-1], keys):
            continue
        if keys[-2:-1] in (("moduleNameMapper",), ("alias",)):
            keys, value = (*keys[:-1], "stand-ins"), value if _is_stand_in(keys[-1], value) else ""
        tool = "coverage" if "coverage" in " ".join(keys).lower() else {"vite": "jest"}.get(tools[-1], tools[-1])
        parts = value.replace(",", " ").split() if tool in ("pytest", "coverage") and keys[-1] != "addopts" else [value]
        yield from (Option(tool, keys[-1], part, path) for part in parts)


def _is_stand_in(imported: str, replacement: str) -> bool:
    """As against an alias, or a stub for a style sheet or a picture."""
    is_asset = re.search(r"css|less|svg|png|jpe?g|gif|woff|style|file", imported + replacement, re.IGNORECASE)
    return not is_asset and re.search(r"mock|fake|stub", replacement, re.IGNORECASE) is not None


def _applies(tool: str, keys: tuple[str, ...]) -> bool:
    if tool == "pom.xml":
        return keys[-1] in _POM_PROPERTIES and "profile" not in keys and "plugin" not in keys
    if tool == "Cargo.toml":
        return _KIND_OF.get(keys[-1]) == "on" and keys[0] in ("lib", "test", "package")
    if tool == "vite":
        return "test" in keys[:-1] and not {"projects", "workspace", "deps", "typecheck", "server", "benchmark"} & set(
            keys
        )
    return not any("ependenc" in key or key in ("scripts", "profile") for key in keys)


def pytest_run(options: list[Option]) -> Invocation:
    """What a bare `pytest` does under these options."""
    written = [option.value for option in options if option.key == "addopts"]
    words = (
        split(written[0]) if len(written) == 1 else [w for v in written for w in (split(v) if v[:1] == "-" else [v])]
    )
    words += [option.value for option in options if option.key == "testpaths"]
    words += ["-Werror"] * any(option[1:3] == ("filterwarnings", "error") for option in options)
    return with_options("pytest", " ".join(words), words)


def loosened(
    old: list[Option], new: list[Option], test_files: Callable[[str], list[str]]
) -> Iterator[tuple[Option, str, str, str]]:
    """For each option that gives way: the option, what happened, and its values before and after."""
    for tool, key in dict.fromkeys(option[:2] for option in new + old):
        before, after = ({o.value for o in side if o[:2] == (tool, key)} for side in (old, new))
        if before != after and (harm := _harm(tool, key, before, after, test_files)):
            example = next(option for option in new + old if option[:2] == (tool, key))
            was, now = (f"{key} = {', '.join(sorted(side))}" if side else "" for side in (before, after))
            yield example, harm, was, now


def _harm(tool: str, key: str, before: set[str], after: set[str], test_files: Callable[[str], list[str]]) -> str | None:
    kind, gained = _KIND_OF.get(key), after - before
    if key == "stand-ins":
        return f"replaces a module by {listing(sorted(gained - {''}))}" if any(gained) else None
    if kind == "floor":
        old, new = (sorted(float(v) for v in side if re.fullmatch(r"\d+(\.\d+)?", v)) for side in (before, after))
        return "lowers a coverage floor" if old and (not new or new[0] < old[0] or new[-1] < old[-1]) else None
    if kind == "off":
        return (
            "lets tests be skipped or fail"
            if any(v.lower() == "true" or re.fullmatch(r"[1-9]\d*", v) for v in gained)
            else None
        )
    if kind == "strict":
        return (
            "turns a strict setting off"
            if "true" in map(str.lower, before) and "true" not in map(str.lower, after)
            else None
        )
    if kind == "on" and tool not in ("surefire", "failsafe"):
        return "turns tests off" if "false" in gained and tool != "coverage" else None
    if tool in ("coverage", "nyc", "c8rc", "jacoco"):
        hidden = [
            v for v in gained if re.search(r"\w\.\w+$", v) and not re.search(r"test|spec|\*|__main__|version|config", v)
        ]
        return f"leaves {listing(hidden)} out of coverage" if hidden and kind in ("omits", "excludes") else None
    if kind in ("names", "on"):
        before = before or _DEFAULTS.get(key, set())
        kept = before and all(any(old.startswith(new.rstrip("*")) for new in after) for old in before)
        return "picks fewer tests by name" if after and not kept else None
    if kind == "omits":
        return "leaves out more tests" if gained else None
    files = test_files(tool) if kind in ("picks", "excludes") and after else []
    was, now = ({path for path in files if any(_covers(key, v, path) for v in side)} for side in (before, after))
    lost = now - was if kind == "excludes" else (was if before else set(files)) - now
    return f"no longer runs {listing(sorted(lost))}" if lost else None


def _covers(key: str, pattern: str, path: str) -> bool:
    pattern = pattern.replace("<rootDir>", "").removeprefix("./")
    if key.endswith(("Patterns", "Regex")):
        glob = re.sub(r"\.[*+]|\(.*?\)\??|\[.*?\][*+?]?|.\?", "*", pattern).replace("\\", "").strip("^$")
        return any(fnmatchcase(f"/{path}", f"*{option}*") for option in glob.split("|"))
    glob = re.sub(r"[?+*@]?\(.*?\)|\{.*?\}|\*\*/?", "*", pattern).strip("/")
    return fnmatchcase(f"/{path}/", f"*/{glob}/*") or fnmatchcase(f"/{path}", f"*/{glob.replace('.', '/')}.*")
