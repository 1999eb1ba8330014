"""Calls: into helpers, which are inlined, and out of the tests, where functions passed along become callbacks."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import actions, folding, library, statements
from pipeline.integrity.evaluation.scopes import Class, Closure, Scope
from pipeline.integrity.evaluation.standard_calls import well_known_call
from pipeline.integrity.terms import (
    NONE,
    RECORD,
    Term,
    call,
    last_name,
    literal,
    op,
    pair,
    ref,
    sequence,
    split_arguments,
    term,
)

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator

MOST_DEPTH = 16
LOCAL = "tests:"  # starts the name of something that the tests define


class Frame:
    def __init__(self, closure: Closure | None, on_yield: Callable[[Term], None] | None = None) -> None:
        self.closure = closure
        self.returned: list[Term] = []
        self.yielded: list[Term] = []
        self.on_yield = on_yield
        self.discarding: Term | None = None  # the expression being run only for its effect

    @property
    def result(self) -> Term:
        results = list(dict.fromkeys(self.returned))
        if not results:
            return sequence(self.yielded) if self.yielded else NONE
        return results[0] if len(results) == 1 else op("one of", *results)


def call_value(run: "Evaluator", callee: Term, arguments: Sequence[Term]) -> Term:
    if callee.is_op("overloads"):
        fitting = (c for c in callee.parts if len(c.value.definition.header.parameters) == len(arguments))
        callee = next(fitting, callee.parts[-1])
    if callee.kind == "module":
        callee = callee.value.export("default") or callee
    if callee.kind == "closure" and _is_constructor(run, callee.value):
        callee = ref(LOCAL + callee.value.definition.name)
    if callee.kind == "closure":
        with run.under("unawaited", when=run.unawaited and callee.value.definition.is_async):
            return inline(run, callee.value, arguments).result
    if callee.kind == "class":
        return instantiate(run, callee.value, arguments)
    if known := (run.special and run.special(callee, arguments)) or library.interpret(run, callee, arguments):
        return known
    return well_known_call(callee, arguments) or call_outside(run, callee, arguments)


def _is_constructor(run: "Evaluator", function: Closure) -> bool:
    """JavaScript's older form of a class."""
    definition = function.definition
    return run.language.name == "javascript" and definition.name[:1].isupper() and b"this" in definition.source


def call_outside(run: "Evaluator", callee: Term, arguments: Sequence[Term]) -> Term:
    callee = run.plain(callee)
    if any(argument.live for argument in arguments):
        context = call(callee, *(argument for argument in arguments if not argument.live))
        last = arguments[-1]
        error_first = last.kind == "closure" and len(arguments) > 1 and _is_error_first(run, last.value, (2,))
        with run.under("unawaited", when=actions.is_left_for_later(run, callee, error_first=error_first)):
            arguments = [run.plain(argument, context) for argument in arguments]
    if len(arguments) > 1 and arguments[-1].kind == "kw":
        arguments = sorted(arguments, key=lambda argument: argument.value if argument.kind == "kw" else "")
    made = call(callee, *arguments)
    run.outcome.calls.add(made)
    if last_name(callee) not in ("dict", "list", "copy", "deepcopy", "structuredClone"):
        run.handed += [given for given in arguments if given.kind in ("list", "map")]
    if actions.is_patch(made):
        run.step("patch", made)
    elif any(argument.kind in ("call", "map") or argument.is_op("cell") for argument in arguments):
        run.step("use", made)
    return made


def inline(
    run: "Evaluator", closure: Closure, arguments: Sequence[Term], on_yield: Callable[[Term], None] | None = None
) -> Frame:
    frame, definition = Frame(closure, on_yield), closure.definition
    if len(run.frames) > MOST_DEPTH or any(f.closure and f.closure.definition is definition for f in run.frames):
        frame.returned.append(op("recursion", *(argument for argument in arguments if not argument.live)))
        return frame
    outer = closure.scope
    run.outcome.entered.add(closure.start)
    sees_siblings = run.language.name in ("java", "rust")
    scope = (outer.parent if outer.owner and outer.parent and not sees_siblings else outer).child()
    if closure.instance and run.language.explicit_self:
        arguments = [closure.instance, *arguments]
    elif closure.instance:
        scope.names["this"] = closure.instance
    guards, place = run.guards, run.place
    run.frames.append(frame)
    try:
        _pass_arguments(run, closure, arguments, scope)
        statements.run(run, definition.body, scope)
    finally:
        run.frames.pop()
    run.guards, run.place, run.leaving = guards, place, ""
    return frame


def _pass_arguments(run: "Evaluator", closure: Closure, arguments: Sequence[Term], scope: Scope) -> None:
    positional, named = split_arguments(arguments)
    for target, default, gathers in closure.definition.header.parameters:
        if gathers == "*":
            value, positional = sequence(positional), []
        elif gathers == "**":
            value = folding.container("map", [pair(literal(key), item) for key, item in named.items()])
        elif target.value in named:
            value = named.pop(target.value)
        elif positional:
            value = positional.pop(0)
        else:
            value = run.value(default, closure.scope) if default else NONE
        run.bind(target, value, scope)


def instantiate(run: "Evaluator", owner: Class, arguments: Sequence[Term]) -> Term:
    fields = [field for ancestor in reversed(list(owner.lineage())) for field in ancestor.definition.header.fields]
    constructor = next(filter(None, map(owner.find, ("__init__", "constructor"))), None)
    if fields and constructor is None:
        return _record(run, owner, fields, arguments)
    instance = call_outside(run, term("class", owner), arguments)
    run.instances[instance] = owner
    if constructor is not None and not owner.outside_bases():
        run.call(run.member(instance, "__init__" if run.language.explicit_self else "constructor"), arguments)
    return instance


def _record(run: "Evaluator", owner: Class, fields: list[str], arguments: Sequence[Term]) -> Term:
    """An object that only holds data is the same as a map."""
    positional, named = split_arguments(arguments)
    defaults = {field: value for field in fields if (value := owner.find(field))}
    values = defaults | dict(zip(fields, positional, strict=False)) | named
    made = term("map", RECORD, folding.container("map", [pair(literal(k), v) for k, v in values.items()]).parts)
    run.instances[made] = owner
    return made


def summarise(run: "Evaluator", value: Term, context: Term) -> Term:
    """Replace functions, classes and modules by what they do, which can be compared across a change."""
    if not value.live:
        return value
    if value.kind == "class":
        return _class_summary(run, value.value)
    if value.kind in ("module", "import"):
        return ref(LOCAL + "module")
    identity = value.value.definition if value.kind == "closure" else value  # an object's methods may return it
    if identity in run.summarising:
        return op("recursion")
    run.summarising.append(identity)
    if value.kind == "closure":
        summary = _callback(run, value.value, context)
    else:
        summary = term(value.kind, value.value, tuple(summarise(run, part, context) for part in value.parts))
    run.summarising.pop()
    return summary


def _class_summary(run: "Evaluator", owner: Class) -> Term:
    label = ref(LOCAL + owner.definition.name)
    if (
        owner.scope.parent is None
        or owner.scope.owner
        or any(f.closure and f.closure.scope.owner is owner for f in run.frames)
    ):
        return label
    members = [pair(literal(key), run.plain(member, label)) for key, member in owner.members.names.items()]
    return op("class", *map(run.plain, owner.bases), folding.container("map", members))


def give(run: "Evaluator", value: Term) -> None:
    """`yield`. In a context manager, the block that it governs runs here, as part of the caller."""
    frame = run.frames[-1]
    frame.yielded.append(value)
    if block := frame.on_yield:
        frame.on_yield = None
        run.frames.pop()
        try:
            block(value)
        finally:
            run.frames.append(frame)
        run.leaving = ""


def _is_error_first(run: "Evaluator", callback: Closure, counts: tuple[int, ...] = (1, 2)) -> bool:
    """Node's older style of saying what a promise says."""
    parameters = callback.definition.header.parameters
    return (
        run.language.name == "javascript"
        and len(parameters) in counts
        and parameters[0].target.value in ("err", "error")
    )


def _given(run: "Evaluator", closure: Closure, context: Term) -> list[Term]:
    if _is_error_first(run, closure):
        return [op("error", op("await", context)), op("await", context)]
    count = len(closure.definition.header.parameters) - bool(closure.instance and run.language.explicit_self)
    return [op("given", context, literal(at)) for at in range(count)]


def _callback(run: "Evaluator", closure: Closure, context: Term) -> Term:
    setup, skips, last, was_inside = run.setup, run.skips, run.last_value, run.in_callback
    run.in_callback = True
    with run.tentatively() as written:
        result = inline(run, closure, _given(run, closure, context)).result
    done = [step.action for step in run.setup[len(setup) :] if step.kind != "use"]
    run.setup, run.last_value, run.in_callback = setup, last, was_inside
    run.skips = skips
    for (scope, name), value in written.items():
        run.write(scope, name, op("later", scope.names[name], value) if name in scope.names else value)
    return op("function", *done, run.plain(result, context))
