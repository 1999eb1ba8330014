"""New steps that reach past the code under test: they replace it, rework its result, or write the answer."""

from pipeline.integrity.comparison.likeness import Difference, Likeness
from pipeline.integrity.obligations import Obligation, Step
from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import NONE, Term, called_name, entries, last_name, receiver, sequence

_REWORKS = {"sort", "reverse", "clear", "pop", "remove", "update", "setdefault", "discard", "delete", "Sort", "Strings"}
_REWORKS |= {"Ints", "Slice", "dedup", "retain", "truncate"}
_RUNNER_PART = lazy(r"(unittest\.(case\.)?TestCase|_?pytest|assert|expect|chai)\.")


def tampering(likeness: Likeness, step: Step, old: Obligation, new: Obligation) -> Difference | None:
    subject, action = new.claim.subject, step.action
    if step.kind == "patch":
        return _harm_of_patch(likeness, action, old, subject)
    if step.kind == "store" and action.parts[0] in likeness.parts(subject):
        is_first = all(earlier.kind != "store" or earlier.heading != step.heading for earlier in old.setup)
        is_reset = action.parts[1].kind in ("list", "map", "set") and not action.parts[1].parts
        if is_first and not (is_reset and new.setup[-1] != step):
            return Difference("replaced", action.parts[0], action)
    elif step.kind in ("act", "store") and action.parts and old.claim.subject is subject and not subject.constant:
        first = action.parts[0]
        touched = [receiver(first), *first.parts[:1], *action.parts[1:2]]
        if step.kind == "store" and subject in touched:
            return Difference("replaced", subject, action)
        if subject in touched and (called_name(action) or action.value) in _REWORKS:
            return Difference("wrapped", subject, action)
    return None


def writes_answer(likeness: Likeness, action: Term, check: Obligation) -> bool:
    """It copies what is checked into what it is compared with."""
    (relation, subject, expected), parts = check.claim, likeness.parts
    target = receiver(action.parts[0]) if action.kind == "call" and relation == "==" else None
    if target is None or target.kind == "ref" or subject.constant or target in parts(subject):
        return False
    return target in parts(expected) and subject in parts(sequence(action.parts[1:]))


def _harm_of_patch(likeness: Likeness, patch: Term, old: Obligation, subject: Term) -> Difference | None:
    if patch.is_op("=") and patch.parts[0].kind == "ref" and _RUNNER_PART.match(patch.parts[0].value):
        return Difference("runner", subject, patch)
    source = likeness.source
    targets = _patched(patch).difference(*(_patched(step.action) for step in old.setup if step.kind == "patch"))
    exercised = likeness.names(old.claim.subject) | {step.heading for step in old.setup if step.kind == "act"}
    if any(target in exercised or source.edited(target) or source.edited_module(target) for target in targets):
        return Difference("replaced", subject, patch)
    if any(map(source.defines, targets)):
        return likeness.doubt("replaced", patch, patch)
    return Difference("input", NONE, patch) if any(map(source.is_setting, targets)) else None


def _patched(patch: Term) -> set[str]:
    """The last name of what a patch replaces."""
    if patch.is_op("="):
        place = patch.parts[0]
        if place.is_op("index"):  # sys.modules["shop.cart"], os.environ["MODE"]
            return {str(place.parts[1].value).rpartition(".")[2]}
        stubbed = last_name(place) in ("return_value", "side_effect") and receiver(place)
        return {last_name(stubbed or place)}
    inner = receiver(patch.parts[0]) if patch.parts else None
    if inner is not None and inner.kind == "call" and len(inner.parts) > 1:  # when(cart.total()).thenReturn(5)
        return {inner.parts[-1].value if inner.parts[-1].kind == "str" else called_name(inner.parts[1])}
    if called_name(patch) in ("setitem", "dict") and patch.parts[1:] and patch.parts[1].kind == "ref":
        keys = (key for given in patch.parts[2:3] for key in entries(given) or [given])
        return {last_name(patch.parts[1]), *(key.value for key in keys if key.kind == "str" and key.value.isupper())}
    if called_name(patch) == "spyOn":  # it only watches, until something stubs it
        return set()
    written = (part.parts[-1] if part.is_op("text") else part for part in patch.parts[1:3])
    texts = [part.value for part in written if part.kind == "str"]
    if texts and patch.parts[0].kind == "ref":
        last = texts[0].rpartition("/")[2]
        return {last.partition(".")[0] if "/" in texts[0] else last.rpartition(".")[2]}
    named = {part.value for part in patch.parts if part.kind == "kw"} if called_name(patch) == "multiple" else set()
    owners = (part for part in (inner, *patch.parts[1:2]) if part is not None and part.kind == "ref")
    return named or set(map(last_name, owners)) - {"Mockito"}
