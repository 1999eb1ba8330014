"""Go's testing package and testify's suites."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from pipeline.core.layout import is_test_side
from pipeline.integrity.evaluation.actions import TESTER
from pipeline.integrity.evaluation.claims import relate
from pipeline.integrity.evaluation.evaluator import Evaluator
from pipeline.integrity.evaluation.statements import SELF
from pipeline.integrity.lookup import names_in
from pipeline.integrity.obligations import Guard, Site
from pipeline.integrity.patterns import lazy
from pipeline.integrity.suites.base import UNCOLLECTED, Run, Suite, Test
from pipeline.integrity.terms import Term, literal, op, term

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

_TEST_NAME = lazy(r"(Test|Fuzz|Example)(?![a-z])")
_TOP_LEVEL = lazy(r"^(?:func|var|const|type) (\w+)|^(?:var|const|type) \(\n((?:.*\n)*?)\)", re.MULTILINE)
_CONSTRAINT = lazy(rb"^//go:build (.*)|^// \+build (.*)", re.MULTILINE)
_PLATFORM = lazy(r"_(windows|linux|darwin|freebsd|plan9|js|wasm|android|ios|amd64|arm64|arm|386)_test\.go$")
_OUTPUT = lazy(r"//\s*(?:Unordered output|Output):(.*)\}\s*$", re.DOTALL)
_STARTS_SUITE = lazy(rb"T\) \{\s*(t\.Parallel\(\)\s*)?suite\.Run\(.*\)\s*\}$")
_IGNORED_PATH = lazy(r"(^|/)([_.]|testdata/)")


class GoSuite(Suite):
    def prepare(self, module: "Module") -> None:
        head = module.source.partition(b"\npackage ")[0]
        platform = _PLATFORM.search(module.path)
        if found := _CONSTRAINT.search(head):
            written, line = (found[1] or found[2]).decode(errors="replace"), head[: found.start()].count(b"\n") + 1
            _limit(module, written, Site(module.path, line, found[0].decode(errors="replace")))
        if platform:
            _limit(module, platform[1], Site(module.path, 1, module.path))

    def locate(self, module: "Module", source: str) -> tuple[list[str], str]:
        """Only a package of test helpers in this repository is followed."""
        parts = re.sub(r"/v\d+$", "", source).split("/")
        folders = ("/".join(parts[at:]) for at in range(1, len(parts)))
        homes = [folder for folder in folders if is_test_side(f"{folder}/any.go") and "." in parts[0]]
        files = [f"{home}/{file}" for home in homes for file in names_in(module.program.tree, home)]
        return [file for file in files if file.endswith(".go") and not file.endswith("_test.go")], parts[-1]

    def neighbour(self, module: "Module", name: str) -> Term | None:
        program = module.program
        if module.folder not in program.folder_indexes:
            index = program.folder_indexes[module.folder] = {}
            for file in names_in(program.tree, module.folder):
                if file.endswith(".go") and is_test_side(path := f"{module.folder}/{file}".lstrip("/")):
                    for single, group in _TOP_LEVEL.findall(program.tree.text(path)):
                        index |= dict.fromkeys(
                            [single] if single else re.findall(r"^\t(\w+)", group, re.MULTILINE), path
                        )
        home = program.folder_indexes[module.folder].get(name, module.path)
        other = program.module(home) if home != module.path else None
        return other.scope.names.get(name) if other else None

    def is_test_method(self, name: str, member: Term) -> bool:
        return member.kind == "closure" and name.startswith(("Test", "Benchmark", "Example", "Fuzz"))

    def audience(self, path: str) -> str:
        return path[: path.rfind("/") + 1] if path.endswith("_test.go") else ""

    def collect(self, module: "Module") -> Iterator[Test]:
        runs = module.path.endswith("_test.go") and not _IGNORED_PATH.search(module.path)
        for name, value in list(module.scope.names.items()):
            owner = value if value.kind == "class" else None
            started = (
                not owner
                or not any(map(_TEST_NAME.match, value.value.members.names))
                or _is_started(name.strip(), module)
            )
            for key, member in value.value.members.names.items() if owner else [(name, value)]:
                if (
                    member.kind == "closure"
                    and _TEST_NAME.match(key)
                    and key != "TestMain"
                    and not _only_starts_suite(member)
                ):
                    title = f"{name.strip()}::{key}" if owner else key
                    test = Test(
                        module, title, member.value, partial(_runs, member, owner), uses=[owner] if owner else []
                    )
                    test.guards = () if runs and started else (UNCOLLECTED,)
                    yield test


def _only_starts_suite(function: Term) -> bool:
    return _STARTS_SUITE.search(function.value.definition.source) is not None


def _is_started(suite: str, module: "Module") -> bool:
    """Whether anything makes one of this testify suite. Its methods alone run nothing."""
    makes, tree = re.compile(rf"new\({re.escape(suite)}\)|\b{re.escape(suite)}\{{".encode()), module.program.tree
    others = (f"{module.folder}/{name}".lstrip("/") for name in names_in(tree, module.folder))
    return bool(makes.search(module.source)) or any(
        makes.search(tree.read(p) or b"") for p in others if p.endswith("_test.go")
    )


def _limit(module: "Module", constraint: str, site: Site) -> None:
    """The file is left out when any part of its build constraint fails."""
    for part in re.split(r"&&|,", constraint):
        guard = Guard("skip", op("unless built with", literal(" ".join(part.replace("||", " ").split()))))
        module.state.skips += (guard,)
        module.state.outcome.causes[guard] = site


def _runs(function: Term, owner: Term | None, state: Evaluator) -> list[Run]:
    return [partial(_run, function, owner)]


def _run(function: Term, owner: Term | None, state: Evaluator) -> None:
    if owner:
        state.instances[SELF] = owner.value
        for hook in ("SetupSuite", "SetupTest"):
            if owner.value.find(hook):
                state.call(state.member(SELF, hook), ())
    state.call(term("closure", function.value._replace(instance=SELF if owner else None)), [TESTER])
    definition = function.value.definition
    if definition.name.startswith("Example") and (output := _OUTPUT.search(definition.source.decode(errors="replace"))):
        printed = op("output", *(step.action for step in state.setup if step.kind == "act"))
        state.demand(relate("==", printed, literal(" ".join(output[1].replace("//", " ").split()))))


SUITE = GoSuite()
