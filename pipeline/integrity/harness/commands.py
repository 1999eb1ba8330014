"""Finds the test runs in a shell script: what each selects, and whether its failure counts."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline.integrity.harness.formats import MalformedError
from pipeline.integrity.patterns import lazy

IGNORED, CONDITIONAL = "its failure is ignored", "it runs only under a condition"
_MOST_COMMANDS, _LONGEST_COMMAND = 3000, 10_000
_OPTION_VARIABLES = {"pytest": "PYTEST_ADDOPTS", "go": "GOFLAGS", "maven": "MAVEN_ARGS"}
_VARIABLE = lazy(
    r"^[ \t]*(?:export )?(PYTEST_ADDOPTS|GOFLAGS|MAVEN_ARGS|PYTHONOPTIMIZE)"
    r"""(?: [:?+]?= ?(?=.)|=(?=(?:"[^"]*"|'[^']*'|\S*)$))(.*)""",
    re.MULTILINE,
)
_RUNNERS = lazy(
    r"(?:^|[ /])(?:(?P<pytest>py\.?test)|(?P<unittest>-m unittest|nose2|nosetests)"
    r"|(?P<js>jest|vitest|_?mocha|ava|node --test)"
    r"|(?P<go>go test|gotestsum)|(?P<cargo>cargo (?:\+\S+ )?(?:test|nextest run|llvm-cov))"
    r"|(?P<maven>mvnw?(?= .*\b(?:test|verify|install|package)\b))|(?P<gradle>gradlew?(?= .*\b(?:test|check|build)\b))"
    r"|(?P<coverage>coverage report(?=.*--fail-under))"
    r"|(?P<script>(?:npm|yarn|pnpm|bun|make|just|task|hatch|poe|pdm|turbo)(?: run| -\S+)* "
    r"(?:\S*test|check\b|cov|ci\b|\$X)\S*"
    r"|tox|nox|\S*(?:scripts?|bin|ci)/\S*test\S*|\S*run[-_]?tests\S*)"
    r"|(?P<call>(?:(?:npm|yarn|pnpm|bun) run|make|just) \w[\w:-]*|[\w./-]+\.sh))(?= |$)"
)
_NOT_A_RUN = lazy(
    r"(^| )(install|add|echo|printf|rm|cp|mkdir|cd|cat|which|sync|remove|export|chmod|ln|mv|i|--with)( |$)"
)
_EXPRESSION = lazy(r"\$\{\{.*?\}\}|\{posargs[^}]*\}|\[\]")
_SEPARATOR = lazy(r"""("(?:[^"\\]|\\.)*"|'[^']*')|(\|\||&&|;|\n|\||(?<![>&])&(?![>&]))|(?<!\S)#.*""")
# Each of these takes a value that picks some tests and so leaves out the rest.
_FILTERS = {
    "pytest": "-k -m --deselect",
    "unittest": "-k -p",
    "js": "-t --testNamePattern -g --grep -f --fgrep --test-name-pattern --test-skip-pattern --testPathPattern "
    "--testPathPatterns --project",
    "go": "-run -skip",
    "cargo": "--skip --test -p --package --exclude -E",
    "maven": "-Dtest -Dgroups -DexcludedGroups -pl",
    "gradle": "--tests -x --exclude-task",
}
_FILTERS["script"] = _FILTERS["call"] = f"{_FILTERS['pytest']} -t --testNamePattern --grep --testPathPattern -run"
_IGNORES = {"--ignore", "--ignore-glob", "--exclude", "--testPathIgnorePatterns"}
_EXCUSES = lazy(
    r"--(co|collect-only|collectonly|setup-only|setup-plan|lf|last-failed|no-cov|noconftest|no-run|lib|doc|bins"
    r"|passWithNoTests|updateSnapshot|update|snapshot-update|force-regen|inline-snapshot|onlyChanged|changed|listTests"
    r"|dry-run|reruns|retry|retries|suppress-[\w-]+|version|help|invert|test-only|ignore-outcome|notest|fail-never)"
    r"|-(u|short|list|update|fn|DskipTests|DskipITs|Dmaven\.test\.skip|Dmaven\.test\.failure\.ignore|DtestFailureIgnore)"
)
_STRICTNESS = {"--doctest-modules", "--doctest-glob", "-race", "--workspace", "--all", "--all-features", "--recursive"}
_STRICTNESS |= {"--typecheck"}
_FLOORS = {"--cov-fail-under", "--fail-under", "--lines", "--branches", "--fail-under-lines"}
_TAKES_VALUE = lazy(
    r"-c|-n|-o|-p|-r|-W|-R|-e|-s|-j|-F|-C|--rootdir|--cov|--cov-report|--cov-config|--tb|--junitxml|--junit-xml|"
    r"--maxfail|--durations|--timeout|--basetemp|--require|--reporter|--config|--features|--target|--manifest-path"
    r"|--color|--dist|-timeout|-tags|-count|-coverprofile|-covermode|-coverpkg|-parallel|--shard|--maxWorkers|"
    r"--import|--loader|--profile|--splits|--group|--log-level|--numprocesses|--import-mode|--environment|--ui|"
    r"--extension|--file|--format"
)


class Invocation(NamedTuple):
    runner: str
    text: str
    paths: frozenset[str] = frozenset()  # empty for everything
    ignored: frozenset[str] = frozenset()
    filters: frozenset[tuple[str, str]] = frozenset()
    excuses: frozenset[str] = frozenset()  # ways in which a failure, or the run itself, may not count
    strictness: frozenset[str] = frozenset()
    floor: float = 0
    name: str = ""  # the words that start it, such as `make test`

    def excused(self, excuses: Iterable[str]) -> "Invocation":
        return self._replace(excuses=self.excuses.union(excuses))

    def inside(self, folder: str) -> "Invocation":
        """Started in a folder, pytest runs only what is beneath it."""
        is_narrowed = self.runner == "pytest" and not self.paths and "test" in folder
        return self._replace(paths=frozenset([_plain_path(folder)])) if is_narrowed else self


def invocations(
    script: str, variables: Mapping[str, str], *, pipefail: bool = False, stops_on_error: bool = True
) -> Iterator[Invocation]:
    """A runner of `call` is a target or script that may or may not run tests."""
    commands = list(_commands(_EXPRESSION.sub("$X", script.replace("\\\n", " "))))
    if len(commands) > _MOST_COMMANDS or any(len(command) > _LONGEST_COMMAND for command, _ in commands):
        raise MalformedError("it is too large to follow")
    pipefail = pipefail or "pipefail" in script or "PIPESTATUS" in script
    left, folder, variables = False, "", {**variables, **variables_in(script)}
    for at, (command, _) in enumerate(commands):
        if re.fullmatch(r"set [+-]\w*e\w*.*", command):
            stops_on_error = command[4] == "-"
        if command.startswith("cd "):
            folder = "" if folder or not re.fullmatch(r"\w[\w/-]*", command[3:]) else command[3:]
        left = left or (command == "exit 0" and all(s in ";\n" and not c.startswith("if") for c, s in commands[:at]))
        if found := parse(command, variables):
            hidden = _hides_failure(commands[at:], pipefail=pipefail, stops_on_error=stops_on_error)
            excuses = {IGNORED} if hidden else {"the script exits first"} if left else set()
            yield found.excused(excuses).inside(folder)


def variables_in(text: str) -> dict[str, str]:
    """Those that steer a runner, from a script, a Makefile or tox's settings."""
    return {name: _unquoted(value.strip()) for name, value in _VARIABLE.findall(text)}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value


def _hides_failure(commands: list[tuple[str, str]], *, pipefail: bool, stops_on_error: bool) -> bool:
    """Whether the script succeeds although the first of these commands fails."""
    command, separator = commands[0]
    later = [text for text, _ in commands[1:] if text]
    if any(re.match(r"exit (?!0)|false$|.*\$\?(?!.? (-eq|-le|==?) 1\b)", text) for text in later):
        return False
    end_of_chain = next((s for _, s in commands if s != "&&"), "")
    is_only_asked = command.startswith(("if ", "! ", "until ")) or later[:1] == ["break"]
    if is_only_asked or end_of_chain in ("||", "&") or (separator == "|" and not pipefail):
        return True
    carries_on = bool(later) and not stops_on_error and end_of_chain in ";\n" and separator != "&&"
    return carries_on or (later[:1] in (["true"], ["exit 0"]) and separator == ";")


def _commands(script: str) -> Iterator[tuple[str, str]]:
    start = 0
    for found in _SEPARATOR.finditer(script):
        if not found[1]:
            yield script[start : found.start()].strip(), found[2] or "\n"
            start = found.end()
    yield script[start:].strip(), "\n"


def parse(command: str, variables: Mapping[str, str]) -> Invocation | None:
    found = _RUNNERS.search(command)
    while found and command[: found.start() + 1].rstrip().endswith("--with"):
        found = _RUNNERS.search(command, found.end())
    if not found or "npm ci" in found[0] or _NOT_A_RUN.search(re.sub(r"--with \S+", "", command[: found.start()])):
        return None
    runner, inline = found.lastgroup or "", (word.partition("=") for word in split(command[: found.start()]))
    variables = {**variables, **{name: value for name, _, value in inline}}
    inherited = variables.get(_OPTION_VARIABLES.get(runner, ""), "")
    run = with_options(runner, command, split(f"{inherited} {command[found.end() :]}"))._replace(name=found[0].strip())
    optimised = variables.get("PYTHONOPTIMIZE", "0") not in ("", "0") or re.search(r"python\S* -OO? ", command)
    return run.excused(["it strips assert statements"] if optimised and runner in ("pytest", "unittest") else [])


def split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def with_options(runner: str, text: str, words: Sequence[str]) -> Invocation:
    paths, ignored, excuses, strictness = set[str](), set[str](), set[str](), set[str]()
    filters: set[tuple[str, str]] = set()
    floor, pending, picks = 0.0, list(words), _FILTERS.get(runner, "").split()
    while pending:
        word = pending.pop(0)
        flag, equals, value = word.partition("=")
        if runner == "pytest" and word[:2] in ("-k", "-m", "-W") and word[2:]:
            flag, equals, value = word[:2], "=", word[2:]
        if re.match(r"\d?[<>]", word):
            break
        takes_value = (
            flag in picks
            or flag in _IGNORES | _FLOORS
            or _TAKES_VALUE.fullmatch(flag)
            or flag in ("--reruns", "--retry", "--retries")
        )
        if takes_value and not equals and pending and not pending[0].startswith("-"):
            value = pending.pop(0)
        if flag in picks:
            filters.update([(flag, value)] if value not in ("", ".", ".*", "$X") else [])
        elif flag in _IGNORES:
            ignored.add(_plain_path(value))
        elif flag in _FLOORS and re.fullmatch(r"\d+(\.\d+)?", value):
            floor = float(value)
        elif (_EXCUSES.fullmatch(flag) and value != "false") or (
            flag == "-p" and value in ("no:doctest", "no:unittest", "no:python")
        ):
            excuses.add(flag)
        elif flag in _STRICTNESS or (flag, value) == ("-W", "error"):
            strictness.add("--workspace" if flag == "--all" else flag)
        elif flag in ("-o", "--override-ini") and value.startswith(("python_", "testpaths", "norecursedirs")):
            filters.add((flag, value))
        elif not word.startswith("-") and not equals and "$" not in word and word not in ("run", "discover", "watch"):
            if runner == "cargo" or "::" in word:
                filters.add(("only", word))
            elif _names_tests(runner, word):
                paths.add(_plain_path(word.replace(".", "/") if runner == "unittest" and "/" not in word else word))
    if runner == "go":
        paths = {
            path.removesuffix("...").rstrip("/") if path.endswith("...") else f"{path}/*.go".lstrip("/")
            for path in paths or {""}
        }
    return Invocation(
        runner,
        text,
        frozenset(() if "" in paths else paths),
        frozenset(ignored),
        frozenset(filters),
        frozenset(excuses),
        frozenset(strictness),
        floor,
    )


def _names_tests(runner: str, word: str) -> bool:
    """As against the value of an option that is not known here, or a task's name."""
    if runner == "go":
        return word.startswith(".")
    return runner in ("pytest", "js", "unittest") or (runner in ("script", "call") and "/" in word)


def _plain_path(path: str) -> str:
    return "" if path == "." else path.removeprefix("./").rstrip("/")
