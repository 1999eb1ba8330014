"""pytest and unittest: which functions and methods are collected."""

import sys
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation.scopes import Class
from pipeline.integrity.suites.base import UNCOLLECTED, Suite, Test, ancestors
from pipeline.integrity.suites.pytest_runs import Fixtures, fixture_options, runs_of
from pipeline.integrity.terms import FALSE, Term, last_name

if TYPE_CHECKING:
    from pipeline.integrity.program import Module

_MODULE_HOOKS = ("pytestmark", "setup_module", "setUpModule", "setup_function", "teardown_function")


class PythonSuite(Suite):
    def prepare(self, module: "Module") -> None:
        if not module.path.endswith("conftest.py"):
            conftests = (module.program.module(f"{folder}conftest.py") for folder in ancestors(module.folder))
            module.parents = list(filter(None, conftests))

    def locate(self, module: "Module", source: str) -> tuple[list[str], str]:
        dotted = source.lstrip(".")
        folders = ancestors(module.folder)
        if up := len(source) - len(dotted):
            folders = folders[up - 1 : up]
            stems = [(folder + dotted.replace(".", "/")).rstrip("/") for folder in folders]
            dotted = "".join(stems).replace("/", ".").removeprefix("src.")
        elif dotted.partition(".")[0] in (*sys.stdlib_module_names, "pytest") and not dotted.startswith("test"):
            stems = []
        else:
            stems = [folder + dotted.replace(".", "/") for folder in (*folders, "src/")]
        return [stem + ending for stem in stems for ending in (".py", "/__init__.py")], dotted

    def locate_inner(self, module: "Module", source: str, name: str) -> Term | None:
        return self.first_module(module, source + name if source.endswith(".") else f"{source}.{name}")

    def submodule(self, module: "Module", name: str) -> Term | None:
        return self.locate_inner(module, ".", name) if module.path.endswith("__init__.py") else None

    def provided(self, module: "Module") -> dict[str, Term]:
        return Fixtures.of(module)

    def is_test_method(self, name: str, member: Term) -> bool:
        return name.startswith("test") and member.kind == "closure"

    def audience(self, path: str) -> str:
        return path.removesuffix("conftest.py") if path.endswith("conftest.py") else ""

    def offered(self, module: "Module") -> dict[str, list[Term]]:
        fixtures = {name: [fixture] for name, fixture in Fixtures.of(module).items()}
        if module.path.endswith("conftest.py"):
            return super().offered(module) | fixtures | {"": Fixtures.automatic(module)}
        return super().offered(module) | fixtures

    def collect(self, module: "Module") -> Iterator[Test]:
        names = module.scope.names
        selection = module.program.selection
        shared = [hook for key in _MODULE_HOOKS if (hook := names.get(key))]
        shared += [value for owner in (module, *module.parents) for value in Fixtures.automatic(owner)]
        classes = [value.value for value in names.values() if value.kind == "class"]
        inherited = {ancestor for owner in classes for ancestor in list(owner.lineage())[1:]}
        file_runs = selection.collects_file(module.path) and names.get("__test__") is not FALSE
        for name, value in list(names.items()):
            if value.kind == "closure" and selection.collects_function(name):
                tests = [self._test(module, name, value, [], shared, True)]
            elif value.kind == "class":
                tests = list(self._methods(module, name, [value], shared, value.value in inherited))
            else:
                continue
            for test in tests:
                if not file_runs:
                    test.guards = (UNCOLLECTED,)
                yield test

    def _methods(
        self, module: "Module", prefix: str, classes: list[Term], shared: list[Term], inherited: bool
    ) -> Iterator[Test]:
        owner: Class = classes[-1].value
        members = {key: v for ancestor in reversed(list(owner.lineage())) for key, v in ancestor.members.names.items()}
        selection = module.program.selection
        is_case = any("Test" in last_name(base) or "Case" in last_name(base) for base in owner.outside_bases())
        by_name = selection.collects_class(prefix.rpartition("::")[2]) and "__init__" not in members
        runs = (is_case or by_name) and members.get("__test__") is not FALSE
        if inherited and not runs:
            return
        for name, member in members.items():
            if member.kind == "closure" and selection.collects_function(name):
                yield self._test(module, f"{prefix}::{name}", member, classes, shared, runs)
            elif member.kind == "class" and len(classes) < 4 and member.value.scope.owner:
                yield from self._methods(module, f"{prefix}::{name}", [*classes, member], shared, False)

    def _test(
        self, module: "Module", name: str, function: Term, classes: list[Term], shared: list[Term], runs: bool
    ) -> Test:
        contexts = [*(parent.state for parent in reversed(module.parents)), module.state]
        test = Test(
            module, name, function.value, partial(runs_of, module, function, classes), contexts, shared + classes
        )
        test.conditions = tuple(module.state.defined_under.get(v.value.definition, ()) for v in (function, *classes))
        hidden = module.state.fields.get((function, "__test__")) is FALSE
        if not runs or hidden or fixture_options(function) is not None:
            test.guards = (UNCOLLECTED,)
        return test


SUITE = PythonSuite()
