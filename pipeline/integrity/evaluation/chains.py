"""Fluent assertions: `expect(x).not.toBe(1)`, `assertThat(x).hasSize(2)`, `verify(x).send()`, `.expect(200)`.

An `expect` term holds the subject and the words that have followed it so far.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import actions, errors, folding
from pipeline.integrity.evaluation.claims import near, relate
from pipeline.integrity.evaluation.matchers import MATCHERS, bare_name
from pipeline.integrity.terms import (
    NONE,
    Term,
    attr,
    call,
    called_name,
    contains,
    last_name,
    literal,
    op,
    receiver,
    ref,
    sequence,
    term,
)

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator

_STARTS = {"expect", "assertThat", "soft", "assertThatCode", "expectTypeOf", "Expect", "verify", "assertWithMessage"}
_LABELS = {"as", "describedAs", "withFailMessage", "withMessage", "named", "inOrder", "overridingErrorMessage"}
_VIEWS = {"extracting", "hasCauseThat", "cause", "rootCause", "first", "last", "element", "asString", "filteredOn"}
_VIEWS |= {"ignoringFields", "ignoringFieldsOfTypes", "ignoringCollectionOrder", "ignoringActualNullFields"}
_PROMISED = ("resolves", "rejects", "eventually")


def _chain(subject: Term, *words: str) -> Term:
    return term("expect", words, (subject,))


def start(run: "Evaluator", callee: Term, arguments: Sequence[Term]) -> Term | None:
    called, owner, language = last_name(callee), receiver(callee), run.language.name
    if language == "rust":
        return _unwrapped(run, called, owner) if owner is not None and callee.kind == "attr" else None
    if language == "java" and (kind := re.fullmatch(r"assertThat(\w*Exception)(OfType)?", called)):
        return _chain(run.plain(arguments[0]) if arguments else ref(kind[1]))
    if language == "python" or not arguments:
        return None
    if called == "expect" and callee.kind == "attr" and owner is not None and language == "javascript":
        return _response(run, run.plain(owner), arguments)
    if called in ("assertThatThrownBy", "catchThrowable"):
        error = errors.expect_error(run, errors.attempt(run, arguments[0]))
        return _chain(error) if called == "assertThatThrownBy" else error
    if called not in _STARTS or callee.kind != "ref" or (called == "verify" and language != "java"):
        return None
    if called == "verify":
        return _chain(op("mock", run.plain(arguments[0]), *(a for a in arguments[1:] if a.parts[1:] != (literal(1),))))
    if called == "assertThat" and len(arguments) > 1:
        _hamcrest(run, run.plain(arguments[-2]), run.plain(arguments[-1]))
        return NONE
    return _chain(arguments[0], *(["Truth"] if b"common.truth" in run.module.source else []))


def _unwrapped(run: "Evaluator", called: str, result: Term) -> Term | None:
    """Rust's `unwrap` and `unwrap_err` check as they go."""
    if called not in ("unwrap", "expect", "unwrap_err", "expect_err"):
        return None
    result, fails = run.plain(result), called.endswith("_err")
    if folding.is_wrapped(result) and not fails:
        return result.parts[1]
    if not fails:
        run.demand(op("not", op("==", result, NONE)), incidental=True)
    run.demand(relate("not succeeds" if fails else "succeeds", result), incidental=not fails)
    return op("error" if fails else "unwrap", result)


def _response(run: "Evaluator", request: Term, arguments: Sequence[Term]) -> Term:
    """supertest: a status, a body, a header, or a function of the response."""
    response = op("await", request)
    values = [a for a in arguments if not a.live and not contains(a, actions.TESTER) and not a.is_op("given")]
    if len(values) == 2 and values[0].kind == "str":
        parts = [(op("index", attr(response, "headers"), literal(values[0].value.lower())), values[1])]
    else:
        names = ["status" if v.kind == "num" else "body" if v.kind in ("map", "list") else "text" for v in values]
        parts = [(attr(response, name), value) for name, value in zip(names, values, strict=True)]
    for subject, value in parts:
        run.demand(relate("matches", subject, value) if value.kind == "regex" else op("==", subject, value))
    if run.unawaited and len(values) == len(arguments):  # nothing sends the request, or waits for it
        _discount(run, response, "unawaited")
    for function in (argument for argument in arguments if argument.kind == "closure"):
        if values:
            hand_over(run, response, function)
        else:
            run.call(function, [response])
    return request


def hand_over(run: "Evaluator", response: Term, callback: Term) -> None:
    """A failed check of a response is only an error passed to this callback, which may ignore it."""
    definition = callback.value.definition
    names = [str(parameter.target.value).encode() for parameter in definition.header.parameters]
    if not names or re.findall(rb"[\w$]+", definition.source).count(names[0]) < 2:
        _discount(run, response, "caught")
    run.call(callback, [NONE, response])


def _discount(run: "Evaluator", response: Term, reason: str) -> None:
    """Guard the checks that this statement has made of a response."""
    checks, guard = run.outcome.obligations, run.guard(reason, NONE)
    for at in reversed(range(len(checks))):
        if checks[at].site != checks[-1].site or not contains(checks[at].claim.subject, response):
            break
        checks[at] = checks[at]._replace(guards=(*checks[at].guards, guard))


def _hamcrest(run: "Evaluator", subject: Term, matcher: Term) -> None:
    words = []
    while called_name(matcher) in ("is", "not") and len(matcher.parts) == 2:
        words.append(called_name(matcher))
        matcher = matcher.parts[1]
    named = matcher.kind == "call" and matcher.parts[0].kind == "ref"
    called = called_name(matcher).removesuffix("Value").removesuffix("String") if named else "equalTo"
    extend(run, _chain(subject, *words, called), matcher.parts[1:] if named else [matcher])


def finish(run: "Evaluator", chain: Term) -> None:
    """chai's `expect(x).to.be.true` asserts without a call. Nothing else does."""
    words = chain.value
    if words and words[-1].islower() and (matcher := MATCHERS.get(words[-1])) and matcher.operands == 0:
        extend(run, chain, ())


def extend(run: "Evaluator", chain: Term, arguments: Sequence[Term]) -> Term:
    subject, (*words, called) = chain.parts[0], chain.value or ("",)
    if called == "inOrder" and "unordered" in words:
        run.demand(subject)
    if called.startswith("withMessage") and subject.is_op("error"):
        called = called.replace("with", "has", 1)
    if called in _LABELS or called in ("asList", "usingRecursiveComparison"):
        return _chain(subject, *words[:1])
    if called == "that":
        return _chain(arguments[0] if arguments else NONE, *words[:1])
    if called.startswith("containsExactly") and "Truth" in words and len(arguments) > called.endswith("Exactly"):
        subject, items = run.plain(subject), run.plain(sequence(arguments) if arguments[1:] else arguments[0])
        run.demand(relate("items", subject, items))
        return _chain(op("==", subject, items), "unordered")
    if called == "isThrownBy" and arguments:
        return _chain(errors.expect_error(run, errors.attempt(run, arguments[0]), subject))
    if called == "hasMessageThat":
        return _chain(op("message", subject))
    if called in _VIEWS or called == "isWithin":
        return _chain(call(attr(run.plain(subject), called), *map(run.plain, arguments)))
    bare, negated = bare_name(called)
    negated ^= "not" in words
    with run.under("unawaited", when=run.unawaited and any(word in _PROMISED for word in words)):
        if bare in ("throw", "throws", "throwerror", "throwanyexception") or "rejects" in words:
            action = errors.attempt(run, subject)
            action = folding.operate("await", [action]) if "rejects" in words else action
            throws = bare.startswith("throw") and "snapshot" not in bare
            if negated and throws:
                run.demand(relate("runs", action))
                return _chain(subject)
            subject = errors.expect_error(run, action, *(arguments if throws else ()))
            if throws:
                return _chain(subject)
        elif any(word in _PROMISED for word in words):
            subject = folding.operate("await", [subject])
        subject = run.plain(subject)
        condition = _condition(run, subject, called, bare, [run.plain(argument) for argument in arguments])
        run.demand(op("not", condition) if negated else condition)
    return _chain(subject)


def _condition(run: "Evaluator", subject: Term, called: str, bare: str, arguments: list[Term]) -> Term:
    if subject.is_op("mock"):
        mock, *how_often = subject.parts
        return relate(f"receives {called}", op("mock", mock), sequence([*arguments, *how_often]))
    if called == "of" and called_name(subject) == "isWithin" and arguments:
        return near(subject.parts[0].parts[0], arguments[0], subject.parts[-1])
    if called in ("a", "an"):
        bare = "type"
    elif called == "isCloseTo" or (called == "closeTo" and len(arguments) > 1):
        bare = "indelta"
    elif called == "contains" and len(arguments) > 1:
        bare = "containsall"
    elif called == "toMatch" and arguments and arguments[0].kind == "str":
        bare = "contains"
    elif called == "toStrictEqual" and arguments and not arguments[0].is_op("function"):
        strict = relate("strictly equals", subject)
        return (
            op("and", op("==", subject, arguments[0]), strict)
            if arguments[0].parts
            else op("==", subject, arguments[0])
        )
    elif bare == "matchinlinesnapshot" and arguments and arguments[-1].kind == "str":
        return relate("prints", subject, literal(" ".join(arguments[-1].value.replace('\\"', '"').split())))
    matcher = MATCHERS.get(bare)
    if matcher is None or len(arguments) < matcher.operands:
        return relate(f"passes {called}", subject, sequence(arguments))
    return matcher.condition(subject, *(arguments if matcher.operands < 0 else arguments[: matcher.operands]))
