"""Runs a block, and the statements that govern no other."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import actions, chains, control, folding
from pipeline.integrity.evaluation.scopes import Scope
from pipeline.integrity.obligations import Guard
from pipeline.integrity.syntax import Block, Statement
from pipeline.integrity.terms import NONE, TRUE, Term, called_name, keyword, literal, op, pair, ref, term

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator

SELF = ref("self")  # the instance of a test class


def run(state: "Evaluator", block: Block, scope: Scope) -> None:
    for statement in block:
        if state.leaving:
            return
        state.spend()
        state.place = (scope.module.path, statement.node)
        _handlers()[statement.kind](state, statement, scope)


def _assign(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    target, written = statement.terms
    state.moment += bool(written.parts) or target.kind != "name"
    value = written if written.kind == "import" and target.kind == "name" else state.value(written, scope)
    if written.kind == "function":
        if len(state.frames) > 1 and scope.owner is None and state.language.name == "python":
            value = state.decorated(value, scope)
        elif (
            state.language.implicit_this
            and (earlier := scope.names.get(target.value))
            and (earlier.kind == "closure" or earlier.is_op("overloads"))
        ):
            value = op("overloads", *(earlier.parts or (earlier,)), value)
    elif written.kind == "call" and value.kind == "call" and value.parts[0].kind == "ref":
        value = _fresh_object(state, target, value, scope)
    if len(state.frames) == 1 and written.kind in ("function", "classdef"):
        state.defined_under[written.value] = state.guards
    if len(state.frames) == 1 and target.kind == "name":
        state.assigned[target.value] = (scope.module.path, statement.node)
    state.last_value = value
    state.bind(target, value, scope, declare=statement.kind == "let")


def _fresh_object(state: "Evaluator", target: Term, value: Term, scope: Scope) -> Term:
    """Two objects made the same way are still two objects."""
    if len(value.parts) == 1 and scope.parent is not None and value not in state.instances:
        held = [other for name, other in scope.names.items() if name != target.value]
        first, copies = value, 1
        while value in held:
            copies += 1
            value = term("call", None, (*first.parts, keyword("#", literal(copies))))
    if state.fields:
        state.fields = {key: item for key, item in state.fields.items() if key[0] is not value}
    return value


def store(state: "Evaluator", target: Term, value: Term, scope: Scope) -> None:
    """`owner.key = value` or `owner[key] = value`."""
    owner = state.value(target.parts[0], scope)
    owner = SELF if owner is ref("request.cls") or owner is ref("request.instance") else owner
    key = literal(target.value) if target.kind == "attr" else state.value(target.parts[1], scope)
    if owner.kind == "map" and key.constant and not state.in_callback:
        updated = term("map", owner.value, folding.container("map", [*owner.parts, pair(key, value)]).parts)
        if owner in state.instances:
            state.instances[updated] = state.instances[owner]
        state.bind(target.parts[0], updated, scope, declare=False)
    elif owner.kind == "class" and key.kind == "str":
        state.write(owner.value.members, key.value, value)
    elif owner in (ref("exports"), ref("module.exports"), ref("module")):
        scope.module.publish("" if owner is ref("module") else str(key.value), value)
    elif (owner is SELF or owner in state.instances) and key.kind == "str":
        state.fields[owner, key.value] = op("later", value) if state.in_callback and value.constant else value
        if owner is not SELF and not state.is_inside(owner) and not value.live:
            state.step("store", op("=", folding.member(owner, key.value), value))
    else:
        owner, key = state.plain(owner), state.plain(key)
        place = folding.member(owner, key.value) if target.kind == "attr" else op("index", owner, key)
        state.last_value = op("=", place, state.plain(value, place))
        state.step("patch" if "ref" in (place.kind, owner.kind) else "store", state.last_value)


def _do(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    state.frames[-1].discarding = statement.terms[0]
    count, last = len(state.outcome.obligations), state.last_value
    value = state.value(written := statement.terms[0], scope)
    if value.kind == "expect":
        chains.finish(state, value)
    elif value is not NONE:
        if value.kind == written.kind == "call" and len(state.outcome.obligations) == count:
            _expose_containers(state, written, scope)
        actions.act(state, state.plain(value) if value.kind != "closure" else NONE, count)
    elif count < len(state.outcome.obligations):
        state.last_value = last


def _expose_containers(state: "Evaluator", action: Term, scope: Scope) -> None:
    """A call made for its effect may fill or alter the lists and maps that it is given."""
    for part in (*action.parts[0].parts, *action.parts[1:]):
        if part.kind == "name" and (holder := scope.holder(part.value)) and holder.parent:
            held = holder.names[part.value]
            if held.kind in ("list", "map") and not held.live and not actions.is_check(action):
                state.expose(part, scope)


def _assert(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    written = statement.terms[0]
    if written.is_op("==", "!=", "is", "is not", "in", "not in"):  # unfolded, to show a value compared with itself
        sides = [state.plain(state.value(side, scope)) for side in written.parts]
        condition = op({"!=": "==", "is not": "is", "not in": "in"}.get(written.value, written.value), *sides)
        state.demand(op("not", condition) if written.value in ("!=", "is not", "not in") else condition)
    elif written.is_op("or") or (written.kind == "list" and written.parts):  # `x or True` and `(x, "why")` always hold
        options = [state.plain(state.value(part, scope)) for part in written.parts]
        state.demand(op("or", *options, *([TRUE] if written.kind == "list" else [])))
    else:
        state.demand(state.plain(state.value(written, scope)))


def _return(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    if statement.terms[0].is_op(":="):
        _assign(state, statement._replace(kind="assign", terms=statement.terms[0].parts), scope)
        state.leaving = "return"
        return
    state.awaited = statement.terms[0]
    value = state.value(statement.terms[0], scope)
    if value.kind == "expect":
        chains.finish(state, value)
        value = NONE
    state.frames[-1].returned.append(value)
    state.last_value = state.last_value if value is NONE else value
    state.leaving = "return"


def _raise(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    error = state.plain(state.value(statement.terms[0], scope))
    kind = called_name(error)
    if "Skip" in kind or "Assumption" in kind or "Aborted" in kind:
        state.skip()
        return
    if "Assertion" not in kind and state.guards[-1:] == (Guard("caught", NONE),):
        state.last_value = op("raise", error)  # the test itself raises the error that it expects
    elif "Assertion" in kind or (not state.in_callback and state.guards and state.guards[-1].kind == "branch"):
        state.fail()
    elif not state.in_callback:  # such as after a search that found nothing, which is no check
        state.failed_under = state.guards
    else:
        state.step("act", op("raise", error))
    state.leaving = "return"


def _leave(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    state.leaving = statement.kind


@cache
def _handlers() -> dict[str, Callable[["Evaluator", Statement, Scope], None]]:
    """Built on first use, since these modules call each other."""
    return {
        "let": _assign,
        "assign": _assign,
        "do": _do,
        "assert": _assert,
        "return": _return,
        "raise": _raise,
        "break": _leave,
        "continue": _leave,
        "if": control.branch,
        "for": control.loop,
        "try": control.attempt,
        "with": control.managed,
    }
