"""Runs statements. A branch or loop that cannot be decided becomes a guard on the checks inside it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import calls, chains, folding, library
from pipeline.integrity.evaluation.claims import condition_of, relate
from pipeline.integrity.evaluation.scopes import Scope
from pipeline.integrity.evaluation.trace import Writes
from pipeline.integrity.obligations import Guard
from pipeline.integrity.syntax import Block, Statement
from pipeline.integrity.terms import NONE, TRUE, Term, called_name, keyword, literal, op, pair, ref, sequence, term

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator

SELF = ref("self")  # the instance of a test class


def run(state: "Evaluator", block: Block, scope: Scope) -> None:
    for statement in block:
        if state.leaving:
            return
        state.spend()
        state.place = (scope.module.path, statement.node)
        _KINDS[statement.kind](state, statement, scope)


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
    key = literal(target.value) if target.kind == "attr" else state.value(target.parts[1], scope)
    if owner.kind == "map" and key.constant and not state.in_callback:
        state.bind(target.parts[0], folding.container("map", [*owner.parts, pair(key, value)]), scope, declare=False)
    elif owner.kind == "class" and key.kind == "str":
        state.write(owner.value.members, key.value, value)
    elif owner in (ref("exports"), ref("module.exports"), ref("module")):
        scope.module.publish("" if owner is ref("module") else str(key.value), value)
    elif (owner is SELF or owner in state.instances) and key.kind == "str":
        state.fields[owner, key.value] = value
        if owner is not SELF and not state.is_inside(owner) and not value.live:
            state.step("store", op("=", folding.member(owner, key.value), value))
    else:
        owner, key = state.plain(owner), state.plain(key)
        place = folding.member(owner, key.value) if target.kind == "attr" else op("index", owner, key)
        state.last_value = op("=", place, state.plain(value, place))
        state.step("patch" if place.kind == "ref" or owner is ref("sys.modules") else "store", state.last_value)


def _do(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    state.frames[-1].discarding = statement.terms[0]
    count, last = len(state.outcome.obligations), state.last_value
    value = state.value(written := statement.terms[0], scope)
    if value.kind == "expect":
        chains.finish(state, value)
    elif value is not NONE:
        if value.kind == written.kind == "call" and len(state.outcome.obligations) == count:
            _expose_containers(state, written, scope)
        library.act(state, state.plain(value) if value.kind != "closure" else NONE, count)
    elif count < len(state.outcome.obligations):
        state.last_value = last


def _expose_containers(state: "Evaluator", action: Term, scope: Scope) -> None:
    """A call made for its effect may fill or alter the lists and maps that it is given."""
    for part in (*action.parts[0].parts, *action.parts[1:]):
        if part.kind == "name" and (holder := scope.holder(part.value)) and holder.parent:
            held = holder.names[part.value]
            if held.kind in ("list", "map") and not held.live and not library.is_check(action):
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
    if "Assertion" in kind or not state.in_callback:
        state.fail()
    else:
        state.step("act", op("raise", error))
    state.leaving = "return"


def _leave(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    state.leaving = statement.kind


def _guarded(state: "Evaluator", guard: Guard | None, block: Block, scope: Scope) -> tuple[Writes, str]:
    """Run one arm. It ends in "fail", "skip", a way of leaving, or nothing."""
    guards, skips = state.guards, state.skips
    inside = state.guards = (*guards, guard) if guard else guards
    state.failed_under = None
    with state.tentatively() as written:
        run(state, block, scope)
    ending = "fail" if state.failed_under == inside else state.leaving
    if state.skips != skips and ending != "fail" and ending:
        ending = "skip"
    state.guards, state.leaving = guards, ""
    return written, ending


def _if(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    condition = state.plain(state.value(statement.terms[0], scope))
    if (known := folding.truth(condition)) is not None:
        run(state, statement.body if known else statement.rest, scope)
        return
    if state.is_established(condition, True):
        run(state, statement.body, scope)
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


def _for(state: "Evaluator", statement: Statement, scope: Scope) -> None:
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
        run(state, statement.body, inner)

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


def _try(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    handlers = [clause for clause in statement.rest if clause.kind == "catch"]
    otherwise = [inner for clause in statement.rest if clause.kind == "else" for inner in clause.body]
    obligations, place = state.outcome.obligations, state.place
    start, guards = len(obligations), state.guards
    probe = state.guard("branch", op("no error"))  # a failure directly beneath this is a demand for an error
    state.guards, state.failed_under, state.last_value = (*guards, probe), None, NONE
    run(state, statement.body, scope)
    subject, end = state.plain(state.last_value), len(obligations)
    run(state, otherwise, scope)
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
        elif not must_raise or library.catches_assertions(kinds, state.language.name):
            state.place = (scope.module.path, handler.node)
            added += state.skips[len(skips) :] or ([] if must_raise else [state.guard("caught", kinds)])
    for at, obligation in enumerate(made, start):
        if obligation.claim.subject is not probe.condition:
            kept = tuple(guard for guard in obligation.guards if guard != probe)
            obligations.append(obligation._replace(guards=(*kept, *added) if at < end else kept))
    state.failed_under = None
    run(state, final, scope)
    state.leaving = state.leaving or leaving


def _with(state: "Evaluator", statement: Statement, scope: Scope) -> None:
    target, written = statement.terms
    place = state.place

    def body(value: Term) -> None:
        state.bind(target, value, scope)
        run(state, statement.body, scope)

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
        state.bind(target, library.expect_error(state, subject, *manager.parts), scope)
    elif called == "suppress":
        with state.under("caught", arguments[0] if arguments else NONE):
            body(NONE)
    else:
        if called not in ("subTest", "nullcontext") and not library.is_patch(manager):
            library.act(state, manager, len(state.outcome.obligations))
        body(manager)


_KINDS: dict[str, Callable[["Evaluator", Statement, Scope], None]] = {
    "let": _assign,
    "assign": _assign,
    "do": _do,
    "assert": _assert,
    "return": _return,
    "raise": _raise,
    "break": _leave,
    "continue": _leave,
    "if": _if,
    "for": _for,
    "try": _try,
    "with": _with,
}
