"""Checks that something raises an error."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.integrity.evaluation import folding
from pipeline.integrity.evaluation.claims import relate
from pipeline.integrity.terms import (
    NONE,
    Term,
    called_name,
    entries,
    names_in,
    op,
    receiver,
    split_arguments,
    term,
)

if TYPE_CHECKING:
    from pipeline.integrity.evaluation.evaluator import Evaluator


def raises(run: "Evaluator", bare: str, negated: bool, arguments: Sequence[Term]) -> Term:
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


def catches_assertions(kinds: Term, language: str) -> bool:
    broad = {"AssertionError", "BaseException", "Throwable", "Error"} | (
        {"Exception"} if language == "python" else set()
    )
    return kinds is NONE or not broad.isdisjoint(names_in(kinds))
