"""Calls into test frameworks: assertions, failures, skips, and calls that run a function there and then."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import chains, control, errors, folding, statements
from pipeline.integrity.evaluation.actions import TESTER, is_left_for_later
from pipeline.integrity.evaluation.claims import near
from pipeline.integrity.evaluation.matchers import MATCHERS, RIGOUR, bare_name
from pipeline.integrity.terms import (
    NONE,
    TRUE,
    Term,
    attr,
    called_name,
    entries,
    last_name,
    literal,
    names_in,
    op,
    receiver,
    ref,
    sequence,
)

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator

_ASSERTING_MODULES = {"assert", "require", "strict", "Assert", "Assertions", "tools", "testing"}
_GO_ALIASES = {("self", "T"): TESTER} | dict.fromkeys(
    (("assert", "New"), ("require", "New"), ("self", "Require"), ("self", "Assert")), ref("assert")
)
_QUANTIFIERS = dict.fromkeys(("every", "all", "allMatch"), "every") | dict.fromkeys(("some", "any", "anyMatch"), "some")
_FAILS = {"fail", "Fail", "FailNow", "Failf", "Error", "Errorf", "Fatal", "Fatalf"}
_OWN_ASSERTIONS = {"go": ref("self"), "javascript": TESTER}  # testify's suites; ava and tape
_PANICS = {"panic", "panic!", "unreachable!", "fail"}
_SKIPS = {"skip", "skipTest", "xfail", "Skip", "Skipf", "SkipNow", "todo", "abort", "exit", "_exit", "Exit"}
_RUNNERS = {"t", "self", "this", "pytest", "sys", "os", "process", "Assumptions", "expect"}
_RAISES = {"raises", "raisesregex", "raisesregexp", "raisesmessage", "throws", "throwsexactly", "throw", "rejects"}
_RAISES |= {"panics", "panicswithvalue", "panicswitherror", "warns", "warnsregex", "deprecatedcall"}
_NOISE = {"print", "println", "println!", "eprintln!", "dbg!", "log", "Log", "Logf", "Helper", "Parallel"}
_NOISE |= {"Cleanup", "addCleanup"}


def interpret(run: "Evaluator", callee: Term, arguments: Sequence[Term]) -> Term | None:
    """The call's value, or None if it is no call into a test framework."""
    if callee.kind == "expect":
        return chains.extend(run, callee, arguments)
    called, owner = last_name(callee), receiver(callee)
    if not called:
        return None
    if callee is TESTER:  # mocha's `done`
        if arguments and arguments[0].kind != "none":
            run.fail() if arguments[0].kind == "call" or run.guards else run.demand(
                folding.negate(run.plain(arguments[0]))
            )
        return NONE
    if run.language.name == "go" and (alias := _GO_ALIASES.get((last_name(owner) if owner else "", called))):
        return alias
    home = last_name(owner) if owner else ""
    if callee.kind == "ref" and ((called in _NOISE and len(callee.value) < 24) or "sleep" in called.lower()):
        return NONE
    if _is_failure(called, home) or (called in _PANICS and not owner):
        run.fail()
    elif called in _SKIPS and home in _RUNNERS and not (run.in_callback and called.lower().endswith("exit")):
        run.skip(arguments[0] if home == "t" and arguments[:1] and arguments[0].kind in ("op", "call") else TRUE)
    elif called == "importorskip":
        run.skip(op("missing", *map(run.plain, arguments[:1])))
        return ref(arguments[0].value) if arguments and arguments[0].kind == "str" else NONE
    elif run.language.name == "java" and callee.kind == "attr" and "ExpectedException" in names_in(callee):
        run.expected_error += arguments[:1]
    elif called in ("applymarker", "add_marker") and arguments and "request" in names_in(callee):
        mark = run.plain(arguments[0])
        if not {"skip", "skipif", "xfail"}.isdisjoint(names_in(mark)):
            run.skip(next((part for part in mark.parts[1:2] if part.kind != "kw"), TRUE))
    elif called in ("retries", "retryTimes") and home in ("self", "jest"):
        run.skip(op("retried"))
    elif called == "extend" and home == "expect" and arguments:
        for key in (key for key in entries(arguments[0]) if bare_name(str(key.value))[0] in MATCHERS):
            run.step("patch", op("=", ref(f"expect.{key.value}"), NONE))
    elif called in ("assertions", "hasAssertions") and home == "expect":
        run.counts_checks = True
    elif called == "returnValue" and arguments:  # Twisted's way for a generator to return
        run.frames[-1].returned.append(arguments[0])
    elif callee is ref("recover") and run.language.name == "go":
        return op("error", run.plain(run.last_value))
    elif callee is ref("getattr") and len(arguments) == 2 and arguments[1].kind == "str":
        return run.member(arguments[0], arguments[1].value)
    elif called.startswith("assume") and arguments and (run.language.name == "java" or home == "hypothesis"):
        condition = run.plain(next((argument for argument in arguments if argument.kind != "str"), NONE))
        run.skip(condition if called == "assumeFalse" else folding.negate(condition))
    else:
        return _control(run, called, owner, arguments) or _assertion(run, callee, arguments)
    return NONE


def _is_failure(called: str, home: str) -> bool:
    return called in _FAILS and (
        home == "t" or (called.lower().startswith("fail") and home in _RUNNERS | _ASSERTING_MODULES)
    )


def _control(run: "Evaluator", called: str, owner: Term | None, arguments: Sequence[Term]) -> Term | None:
    """Calls that run a function there and then."""
    functions = [argument for argument in arguments if argument.kind == "closure"]
    if not functions:
        return None
    if called in ("forEach", "for_each") and owner is not None:
        control.repeat(run, owner, lambda item, key: run.call(functions[0], [item, key]))
    elif called in ("Run", "test") and owner in (TESTER, statements.SELF):
        skips, setup, row = run.skips, run.setup, run.row
        run.row = row or run.plain(arguments[0])
        for key, value in (entry for options in arguments for entry in entries(options).items()):
            if key.value in ("skip", "todo"):
                run.skip(run.plain(value))
        run.call(functions[0], [TESTER])
        run.skips, run.setup, run.row = skips, setup, row
    elif called == "assertAll":
        for function in functions:
            run.call(function, ())
    elif called == "map" and owner is not None and (items := folding.items_of(owner)):
        return sequence(run.call(functions[0], [item, literal(at)]) for at, item in enumerate(items))
    elif called in _QUANTIFIERS and owner is not None and (owner.kind != "ref" or called != "all"):
        return _over_items(run, _QUANTIFIERS[called], run.plain(owner), functions[0])
    elif called == "map" and owner is not None and run.language.name == "javascript":
        return _over_items(run, "mapped", run.plain(owner), functions[0])
    elif called == "end" and owner is not None and run.language.name == "javascript" and len(arguments) == 1:
        chains.hand_over(run, op("await", run.plain(owner)), functions[0])
    elif called == "then" and owner is not None:
        with run.under("unawaited", when=is_left_for_later(run, attr(owner, called))):
            run.unawaited = False
            return run.call(functions[0], [folding.operate("await", [run.plain(owner)])])
    else:
        return None
    return NONE


def _over_items(run: "Evaluator", kind: str, items: Term, function: Term) -> Term:
    if kind != "mapped" and (known := folding.items_of(items)):
        return folding.logic("and" if kind == "every" else "or", [run.plain(run.call(function, [i])) for i in known])
    with run.under("loop", items):
        return op(kind, items, run.plain(run.call(function, [op("item", items), op("key", items)])))


def _assertion(run: "Evaluator", callee: Term, arguments: Sequence[Term]) -> Term | None:
    called, owner, language = last_name(callee), receiver(callee), run.language.name
    if started := chains.start(run, callee, arguments):
        return started
    home = last_name(owner) if owner else ""
    prefixed = called.lower().startswith(("assert", "debug_assert", "failunless"))
    if not (prefixed or home in _ASSERTING_MODULES or home == "pytest" or owner is _OWN_ASSERTIONS.get(language, NONE)):
        return None
    bare, negated = bare_name(called.removesuffix("f") if language == "go" and not called.endswith("Of") else called)
    operands = [argument for argument in arguments if argument is not TESTER]
    if bare in _RAISES or bare == "throwsasync":
        return errors.raises(run, "rejects" if bare == "throwsasync" else bare, negated, operands)
    if prefixed and owner is not None and bare.startswith(("called", "awaited", "anycall", "anyawait")):
        operands.insert(0, owner)
        bare = "lastcalledwith" if bare in ("calledwith", "awaitedwith") else bare
    if language == "javascript" and bare == "error":  # tap's word for "no error"
        bare = "iferror"
    if language == "javascript" and (bare in ("same", "strictsame") or called == "not"):
        bare = "equal"
    if bare in ("true", "false") or called == "strict" or (prefixed and not bare):
        bare = "falsy" if bare == "false" else "ok"
    matcher = MATCHERS.get(bare) or MATCHERS.get(bare.removesuffix("s"))
    if matcher is None or len(operands) <= max(matcher.operands, 0):
        return None
    operands = _in_order(language, bare, matcher.operands, [run.plain(operand) for operand in operands])
    if language == "java" and bare == "equals" and len(operands) > 2 and operands[2].kind == "num":
        condition = near(operands[1], operands[0], operands[2])
    else:
        condition = matcher.condition(*(operands if matcher.operands < 0 else operands[: matcher.operands + 1]))
    run.demand(op("not", condition) if negated else condition, rigour=RIGOUR.get(called) or RIGOUR.get(callee.value, 0))
    return TRUE if language == "go" else NONE  # testify's result says whether the check held


def _in_order(language: str, bare: str, wanted: int, operands: list[Term]) -> list[Term]:
    """The subject first. JUnit 4 puts a message before it, and several matchers put the answer before it."""
    if language == "java" and len(operands) > wanted + 1 >= 1:
        first, last = (side.kind == "str" or side.is_op("text") for side in (operands[0], operands[-1]))
        junit4 = first and (not last or (wanted == 1 and operands[1].constant))
        junit4 |= called_name(operands[0]) == "toString" and not last
        operands = operands[1:] if junit4 else operands
    if (language, bare) in (
        ("go", "regexp"),
        ("go", "type"),
        ("go", "indelta"),
        ("go", "inepsilon"),
        ("java", "instance"),
    ):
        return [operands[1], operands[0], *operands[2:]]
    return operands
