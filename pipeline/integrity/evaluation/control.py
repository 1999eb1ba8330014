"""Branches, loops, `try` and `with`. What cannot be decided becomes a guard on the checks inside it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import actions, calls, errors, folding, statements
from pipeline.integrity.evaluation.claims import condition_of, relate
from pipeline.integrity.evaluation.scopes import Scope
from pipeline.integrity.evaluation.trace import Writes
from pipeline.integrity.obligations import Guard
from pipeline.integrity.syntax import Block, Statement
from pipeline.integrity.terms import NONE, Term, called_name, literal, op, ref, sequence

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator


def _guarded(state: "Evaluator", guard: Guard | None, block: Block, scope: Scope) -> tuple[Writes, str]:
    """Run one arm. It ends in "fail", "skip", a way of leaving, or nothing."""
    guards, skips = state.guards, state.skips
    inside = state.guards = (*guards, guard) if guard else guards
    state.failed_under = None
    with state.tentatively() as written:
        statements.run(state, block, scope)
    ending = "fail" if state.failed_under == inside else state.leaving
    if state.skips != skips and ending != "fail" and ending:
        ending = "skip"
    state.guards, state.leaving = guards, ""
    return written, ending


def branch(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    condition = state.plain(state.value(statement.terms[0], scope))
    if (known := folding.truth(condition)) is not None:
        statements.run(state, statement.body if known else statement.rest, scope)
        return
    if state.is_established(condition, True):
        statements.run(state, statement.body, scope)
        return
    when, unless = (state.guard("branch", condition_of(condition, holds)) for holds in (True, False))
    then, then_ends = _guarded(state, when, statement.body, scope)
    other, other_ends = _guarded(state, None if then_ends == "fail" else unless, statement.rest, scope)
    for place in then | other:
        before = place[0].names.get(place[1])
        first, second = then.get(place, before), other.get(place, before)
        first, second = None if then_ends else first, None if other_ends else second
        if (
            merged := op("if", condition, first, second)
            if first and second and first is not second
            else first or second
        ):
            state.write(*place, merged)
    if then_ends and other_ends:
        state.leaving = next((end for end in (then_ends, other_ends) if end not in ("fail", "skip")), "")
    elif (then_ends or other_ends) not in ("", "fail", "skip"):
        state.guards += (unless if then_ends else when,)
    state.failed_under = None


def loop(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    target, written = statement.terms
    keyed = written.is_op("keyed")  # Go's `for key, value := range`
    items = state.value(written.parts[0] if keyed else written, scope)

    if keyed and (items.kind == "num" or items.is_op("len")):
        items, keyed, target = state.call(ref("range"), [literal(0), items]), False, (*target.parts, NONE)[0]

    def body(item: Term, key: Term) -> None:
        inner = scope if state.language.name == "python" else scope.child()
        if keyed:
            item = sequence((item, folding.operate("index", [items, item])) if items.kind == "map" else (key, item))
        state.bind(target, item, inner)
        statements.run(state, statement.body, inner)

    repeat(state, items, body)


def repeat(state: "Evaluator", items: Term, body: Callable[[Term, Term], object]) -> None:
    """Run a loop's body for each known item, or once for an unknown one."""
    guards, row = state.guards, state.row
    if known := folding.items_of(items):
        for at, item in enumerate(known):
            state.spend()
            count, setup, skips = len(state.outcome.obligations), state.setup, state.skips
            state.row = state.plain(item) if not item.live else literal(at)
            body(item, literal(at))
            if len(state.outcome.obligations) > count:  # a table: its rows are independent cases
                state.setup = setup
                state.skips = skips if state.leaving else state.skips
            state.guards, ending = guards, state.leaving
            state.leaving = ending if ending == "return" else ""
            if ending in ("break", "return"):
                break
    else:
        items = state.plain(items)
        state.guards += (state.guard("loop", items),)
        body(op("item", items), op("key", items))
        state.leaving = ""
    state.guards, state.row = guards, row


def attempt(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    handlers = [clause for clause in statement.rest if clause.kind == "catch"]
    otherwise = [inner for clause in statement.rest if clause.kind == "else" for inner in clause.body]
    obligations, place = state.outcome.obligations, state.place
    start, guards, calls_before = len(obligations), state.guards, set(state.outcome.calls if handlers else ())
    probe = state.guard("branch", op("no error"))  # a failure directly beneath this is a demand for an error
    state.guards, state.failed_under, state.last_value = (*guards, probe), None, NONE
    statements.run(state, statement.body, scope)
    calls_inside = state.outcome.calls - calls_before if handlers else set()
    subject, end = state.plain(state.last_value), len(obligations)
    statements.run(state, otherwise, scope)
    counted = state.counts_checks and len(obligations) == start
    must_raise = bool(handlers) and (counted or state.failed_under == (*guards, probe))
    leaving, state.leaving, state.guards = "" if must_raise else state.leaving, "", guards
    made, obligations[start:] = obligations[start:], []
    final = [inner for clause in statement.rest if clause.kind == "finally" for inner in clause.body]
    added = [state.guard("caught", NONE)] if any(inner.kind == "return" for inner in final) else []
    for handler in handlers:
        kinds = state.plain(state.value(handler.terms[1], scope))
        state.place = place
        if must_raise and handler is handlers[0]:
            state.demand(relate("raises", subject, kinds))
        state.bind(handler.terms[0], op("error", subject), scope)
        skips, caught = state.skips, state.guard("branch", relate("raises", subject, kinds))
        count = len(obligations)
        written, ending = _guarded(state, None if must_raise else caught, handler.body, scope)
        for (holder, name), value in written.items():
            if must_raise or holder.names.get(name, NONE).constant:
                state.write(holder, name, value)
        if ending == "fail":  # an error fails the test with or without this handler
            obligations[count:] = [o._replace(incidental=True) for o in obligations[count:]]
        elif not must_raise or errors.catches_assertions(kinds, state.language.name):
            state.place = (scope.module.path, handler.node)
            if ending == "return" and not must_raise:
                state.guards += (state.guard("branch", condition_of(caught.condition, False)),)
            added += state.skips[len(skips) :] or ([] if must_raise else [state.guard("caught", kinds)])
    if added and handlers and start == end and not must_raise:  # an error in these calls no longer fails the test
        state.outcome.swallowed |= calls_inside
    for at, obligation in enumerate(made, start):
        if obligation.claim.subject is not probe.condition:
            kept = tuple(guard for guard in obligation.guards if guard != probe)
            obligations.append(obligation._replace(guards=(*kept, *added) if at < end else kept))
    state.failed_under = None
    statements.run(state, final, scope)
    state.leaving = state.leaving or leaving


def managed(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    target, written = statement.terms
    place = state.place

    def body(value: Term) -> None:
        state.bind(target, value, scope)
        statements.run(state, statement.body, scope)

    callee = state.value(written.parts[0], scope) if written.kind == "call" else NONE
    arguments: Sequence[Term] = ()
    if callee.kind == "closure" and b"yield" in callee.value.definition.source:
        calls.inline(state, callee.value, [state.value(part, scope) for part in written.parts[1:]], body)
        return
    manager = state.plain(state.value(written, scope))
    called, arguments = called_name(manager), manager.parts[1:]
    if manager.is_op("expecting"):
        state.last_value = NONE
        with state.under(
            "caught", when="warn" not in called_name(written).lower() and "deprecated" not in called_name(written)
        ):
            body(NONE)
        state.place, state.leaving = place, ""
        subject = state.plain(state.last_value)
        state.bind(target, errors.expect_error(state, subject, *manager.parts), scope)
    elif called == "suppress":
        with state.under("caught", arguments[0] if arguments else NONE):
            body(NONE)
    else:
        if called not in ("subTest", "nullcontext") and not actions.is_patch(manager):
            actions.act(state, manager, len(state.outcome.obligations))
        body(manager)
