"""Tells what a call out of the tests is: a check of an unknown kind, a patch, or a plain step."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation.claims import relate
from pipeline.integrity.patterns import lazy
from pipeline.integrity.syntax import Statement
from pipeline.integrity.terms import (
    NONE,
    Term,
    called_name,
    last_name,
    name,
    names_in,
    receiver,
    ref,
    sequence,
)

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator

TESTER = ref("t")  # Go's *testing.T, and the context that JavaScript runners pass
_LIST_EDITS = {"add", "append", "push", "extend", "pop", "remove", "clear", "splice", "shift"}
_PATCHES = {"patch", "setattr", "setitem", "mock", "doMock", "spyOn", "stub", "replace", "stubGlobal", "mockStatic"}
_PATCHERS = {"mock", "mocker", "monkeypatch", "patch", "jest", "vi", "sinon", "Mockito", "setattr"}
_STUBBING = lazy(r"mock(Return|Resolved|Rejected|Implementation)|then(Return|Answer|Throw)|doReturn|willReturn")
_CHECK_NAME = lazy(
    r"_?(assert|check|verify|expect|ensure|require|must|should|validate)(?![a-z])|^Assert|^Expect"
    r"|raise_for_status"
)
_RUNNER_CONTROL = lazy(
    r"plan|end|pass|comment|diagnostic|slow|test(dir)?|tear[dD]own|\w*[tT]imeout\w*|(before|after|on|mock|bail)\w*"
)
_OUTPUT_MACRO = lazy(r"(e?print|write)(ln)?!|(trace|debug|info|warn|error|log|vec|format)!")


def act(run: "Evaluator", value: Term, checks_before: int) -> None:
    """A value that a statement computes and drops: an unknown check if it is named like one, else a step."""
    if value.constant:
        return
    run.last_value = value
    run.moment += not is_check(value)
    action = value.parts[0] if value.is_op("await") else value
    obligations = run.outcome.obligations
    if value.is_op("unwrap", "error") and len(obligations) > checks_before:
        obligations[-1] = obligations[-1]._replace(incidental=False)
    if is_check(action):
        called = called_name(action)
        owner = receiver(action.parts[0])
        operands = [part for part in action.parts[1:] if part is not TESTER]
        operands = [owner, *operands] if owner is not None and owner.kind != "ref" else operands or [NONE]
        run.demand(relate(f"passes {called}", operands[0], sequence(operands[1:])))
    elif not is_patch(action):
        run.step("act", value)


def is_check(action: Term) -> bool:
    """Whether a call is named like a check, belongs to an assertion library, or is handed the test with two values."""
    if action.kind != "call":
        return False
    called, owner = called_name(action), receiver(action.parts[0])
    if owner is TESTER:
        return len(action.parts) > 1 and called[:1].islower() and not _RUNNER_CONTROL.fullmatch(called)
    asserts = owner is not None and last_name(owner) in ("assert", "require")
    if (asserts or action.parts[3:]) if action.parts[1:2] == (TESTER,) else asserts and called[:1].islower():
        return True
    is_own_macro = called.endswith("!") and len(action.parts) > 2 and not _OUTPUT_MACRO.fullmatch(called)
    return is_own_macro or _CHECK_NAME.match(called) is not None


def is_left_for_later(run: "Evaluator", callee: Term, *, error_first: bool = False) -> bool:
    """A callback that the test does not wait for."""
    if last_name(callee) in ("Thread", "Timer"):  # a failure there does not reach the test
        return True
    is_timer = last_name(callee) in ("setTimeout", "setInterval", "setImmediate", "nextTick")
    if not (is_timer or (run.unawaited and (error_first or last_name(callee) in ("then", "catch")))):
        return False
    sources = [frame.closure.definition.source for frame in run.frames[1:] if frame.closure]
    if not run.unawaited and any(b"Promise" in source for source in sources):  # a timer's handle cannot be awaited
        return False
    return not any(
        re.search(rb"\b(done|resolve|end|plan|cb|callback|next|\w+Timers\w*)\b", source) for source in sources
    )


def swallows_rejection(callee: Term, arguments: Sequence[Term]) -> bool:
    """`.catch` with a handler that can neither fail the test nor hand the error on."""
    if callee.kind != "attr" or callee.value != "catch" or [given.kind for given in arguments] != ["function"]:
        return False
    return all(map(_is_inert, arguments[0].value.body))


def _is_inert(statement: Statement) -> bool:
    if statement.kind not in ("do", "return"):
        return False
    value = statement.terms[0]
    if value.kind == "call":
        return receiver(value.parts[0]) is name("console")
    return value.constant


def alters_list(callee: Term) -> bool:
    return callee.kind == "attr" and callee.value in _LIST_EDITS and callee.parts[0].kind in ("name", "attr")


def is_patch(action: Term) -> bool:
    if action.kind != "call":
        return False
    callee = action.parts[0]
    called = last_name(callee)
    if called.lower() in ("setenv", "stubenv", "set_var", "setproperty") and callee.kind == "ref":
        return True
    if called in _PATCHES or called in ("object", "multiple", "method", "dict"):
        return callee.kind == "ref" and not _PATCHERS.isdisjoint(names_in(callee))
    return _STUBBING.match(called) is not None
