"""Checks that no test is seen to reach. A framework, a macro or a runner that scan does not know may still run them."""

from collections.abc import Iterator
from functools import partial

from pipeline.integrity.evaluation.actions import TESTER
from pipeline.integrity.evaluation.evaluator import Evaluator
from pipeline.integrity.evaluation.scopes import Closure, Scope
from pipeline.integrity.evaluation.statements import SELF
from pipeline.integrity.obligations import Claim, Obligation, Outcome, Site
from pipeline.integrity.patterns import lazy
from pipeline.integrity.program import Module
from pipeline.integrity.suites.base import UNCOLLECTED, Test
from pipeline.integrity.terms import Term, literal, op, ref, term

_TESTER_NAMES = ("t", "b", "tb", "test")
_CHECKING = lazy(r"(?i)test|spec|suite|case|assert|check|verify|expect|ensure|validate|should|must")


def on_loading(module: Module) -> Outcome:
    """What a file checks as it loads, callbacks included."""
    loading = module.state.outcome
    outcome = Outcome(module.path, "the file", loading.site)
    outcome.obligations = _checks_of(loading)
    outcome.calls, outcome.causes = loading.calls, loading.causes
    return outcome


def loading_effects(path: str, module: Module | None) -> Outcome:
    """A set-up file's skips and patches, as if one test stood for all that run after it."""
    outcome = Outcome(path, "every test after this file", Site(path, 1, ""))
    skips, setup = (module.state.skips, module.state.setup) if module else ((), ())
    patches = tuple(step for step in setup if step.kind == "patch")
    outcome.obligations = [Obligation(Claim("loads", ref("the code")), skips, patches, outcome.site)]
    outcome.causes = module.state.outcome.causes if module else {}
    return outcome


def edited_functions(before: Module, after: Module) -> Iterator[tuple[Test, Test]]:
    """Each function that both sides have and that reads differently, as if it were a test."""
    new = dict(_functions(after))
    for name, function in _functions(before):
        edited = name in new and new[name].definition.source != function.definition.source
        if edited and not name.lower().startswith("bench") and function.start not in before.state.outcome.entered:
            yield _as_test(before, name, function), _as_test(after, name, new[name])


def only_checks(test: Test) -> Outcome:
    outcome = test.evaluate()
    outcome.obligations = _checks_of(outcome)
    return outcome


def _checks_of(outcome: Outcome) -> list[Obligation]:
    """What runs before them is unknown. So is whether they run, so they cannot stand in for a test's checks."""
    written = (check for check in outcome.obligations if check.claim.relation not in ("finishes", "unreached"))
    return [check._replace(setup=(), guards=(UNCOLLECTED, *check.guards)) for check in written]


def _functions(module: Module) -> Iterator[tuple[str, Closure]]:
    return _defined_in(module.scope, module.scope.names | module.exports, "")


def _defined_in(scope: Scope, names: dict[str, Term], prefix: str) -> Iterator[tuple[str, Closure]]:
    for name, value in names.items():
        if value.kind == "closure" and value.value.scope is scope:
            yield prefix + name, value.value
        elif value.kind == "class" and value.value.scope is scope:
            members = value.value.members
            yield from _defined_in(members, members.names, f"{prefix}{name.strip()}::")


def _as_test(module: Module, name: str, function: Closure) -> Test:
    return Test(module, name, function, lambda state: [partial(_run, function)])


def _run(function: Closure, state: Evaluator) -> None:
    names = [parameter.target.value for parameter in function.definition.header.parameters]
    if (owner := function.scope.owner) and (state.language.name != "rust" or names[:1] == ["self"]):
        state.instances[SELF] = owner
        # Such as a request handler, whose errors are its answers and not failed checks.
        state.in_callback = not _CHECKING.search(f"{owner.definition.name} {function.definition.name}")
        function, names = function._replace(instance=SELF), names[state.language.explicit_self :]
    arguments = [TESTER if name in _TESTER_NAMES else op("given", SELF, literal(at)) for at, name in enumerate(names)]
    state.call(term("closure", function), arguments)
