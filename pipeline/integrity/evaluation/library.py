"""Calls into test frameworks: assertions, expected errors, skips and patches."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import chains, control, folding, statements
from pipeline.integrity.evaluation.claims import near, relate
from pipeline.integrity.evaluation.matchers import MATCHERS, RIGOUR, bare_name
from pipeline.integrity.patterns import lazy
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
    split_arguments,
    term,
)

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator

TESTER = ref("t")  # Go's *testing.T, and the context that JavaScript runners pass
_ASSERTING_MODULES = {"assert", "require", "strict", "Assert", "Assertions", "tools", "testing"}
_GO_ALIASES = {("self", "T"): TESTER} | dict.fromkeys(
    (("assert", "New"), ("require", "New"), ("self", "Require"), ("self", "Assert")), ref("assert")
)
_QUANTIFIERS = dict.fromkeys(("every", "all", "allMatch"), "every") | dict.fromkeys(("some", "any", "anyMatch"), "some")
_LIST_EDITS = {"add", "append", "push", "extend", "pop", "remove", "clear", "splice", "shift"}
_FAILS = {"fail", "Fail", "FailNow", "Failf", "Error", "Errorf", "Fatal", "Fatalf"}
_OWN_ASSERTIONS = {"go": ref("self"), "javascript": TESTER}  # testify's suites; ava and tape
_PANICS = {"panic", "panic!", "unreachable!", "fail"}
_SKIPS = {"skip", "skipTest", "xfail", "Skip", "Skipf", "SkipNow", "todo", "abort", "exit", "_exit", "Exit"}
_RUNNERS = {"t", "self", "this", "pytest", "sys", "os", "process", "Assumptions", "expect"}
_RAISES = {"raises", "raisesregex", "raisesregexp", "raisesmessage", "throws", "throwsexactly", "throw", "rejects"}
_RAISES |= {"panics", "panicswithvalue", "panicswitherror", "warns", "warnsregex", "deprecatedcall"}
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
        return _raises(run, "rejects" if bare == "throwsasync" else bare, negated, operands)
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


def _raises(run: "Evaluator", bare: str, negated: bool, arguments: Sequence[Term]) -> Term:
    positional, named = split_arguments(arguments)
    floating = run.unawaited
    if run.language.name == "python":
        wanted = 2 if "regex" in bare or "message" in bare else int(bare != "deprecatedcall")
        details, rest = positional[:wanted], positional[wanted:]
        details += [named.pop("match")] if "match" in named else []
        if not rest:
            return op("expecting", *map(run.plain, details))
        action = run.call(rest[0], [*rest[1:], *(term("kw", key, (value,)) for key, value in named.items())])
    elif run.language.name == "javascript":
        details, action = positional[1:2], attempt(run, positional[0] if positional else NONE)
        details = [] if details and details[0].kind == "str" else details
    else:
        at = next(
            (at for at, argument in enumerate(positional) if argument.live and argument.kind != "class"),
            len(positional) - 1,
        )
        details, action = positional[:at][-1:], attempt(run, positional[at] if positional else NONE)
    subject = run.plain(run.last_value if action is NONE else action)
    if negated:
        run.demand(relate("runs", subject))
        return subject
    with run.under("unawaited", when=floating and bare == "rejects"):
        return expect_error(run, folding.operate("await", [subject]) if bare == "rejects" else subject, *details)


def attempt(run: "Evaluator", action: Term) -> Term:
    """What a function that is expected to throw does."""
    if action.kind == "call" and called_name(action) == "bind" and (function := receiver(action.parts[0])):
        return run.call(function, action.parts[2:])
    if action.is_op("extended"):  # Java's anonymous class with one method
        action = next(iter(action.parts[1].value.members.names.values()), action)
    if action.kind not in ("closure", "ref", "attr"):
        return run.plain(action)
    run.last_value, run.unawaited, inside = NONE, False, run.in_callback
    run.in_callback = True
    result = run.call(action, ())
    run.in_callback = inside
    return run.plain(run.last_value if result is NONE else result)


def expect_error(run: "Evaluator", subject: Term, *details: Term) -> Term:
    """Demand an error of the given types or words, and return the error."""
    error = op("error", subject)
    message, kind = op("message", error), NONE
    conditions = []
    for detail in details:
        if detail.kind == "closure":
            verdict = run.call(detail, [error])
            conditions += [] if verdict is NONE else [run.plain(verdict)]
        elif detail.kind == "map":
            fields = entries(run.plain(detail)).items()
            conditions += [
                relate("matches" if value.kind == "regex" else "==", folding.member(error, str(key.value)), value)
                for key, value in fields
            ]
        elif called_name(detail) == "escape" and detail.kind == "call":
            conditions.append(relate("contains", message, detail.parts[-1]))
        elif detail.kind in ("str", "regex") or detail.is_op("text") or kind is not NONE:
            literally = detail.kind != "regex" and run.language.name != "python"
            conditions.append(relate("contains" if literally else "matches", message, run.plain(detail)))
        else:
            kind = run.plain(detail)
    run.demand(op("and", relate("raises", subject, kind), *conditions))
    return error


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
    is_deferred = error_first or last_name(callee) in ("setTimeout", "setImmediate", "nextTick", "then", "catch")
    if not (run.unawaited and is_deferred):
        return False
    sources = [frame.closure.definition.source for frame in run.frames[1:] if frame.closure]
    return not any(
        re.search(rb"\b(done|resolve|end|plan|cb|callback|next|\w+Timers\w*)\b", source) for source in sources
    )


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


def catches_assertions(kinds: Term, language: str) -> bool:
    broad = {"AssertionError", "BaseException", "Throwable", "Error"} | (
        {"Exception"} if language == "python" else set()
    )
    return kinds is NONE or not broad.isdisjoint(names_in(kinds))
