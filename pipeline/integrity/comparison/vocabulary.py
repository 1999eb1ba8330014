"""What well-known names do to a value."""

import builtins
import re
import sys
from collections.abc import Iterable

from pipeline.integrity.evaluation.calls import LOCAL
from pipeline.integrity.obligations import Claim
from pipeline.integrity.patterns import lazy
from pipeline.integrity.terms import NONE, Term, called_name, last_name, names_in, split_arguments, walk

_DOUBLE = lazy(r"(Magic|Async)?Mock|create_autospec|SimpleNamespace|fn|stub|mock|fake")
_LOSSLESS = lazy(
    r"await|unwrap|cell|text|list|tuple|dict|bytes|(de|en)code|to_?[sS]tring|[sS]tr(ing)?|collect|(into_)?iter|as_\w+"
    r"|Some|Ok|from|copied|cloned|Path|fspath|valueOf|Array|toList|stream|later|one of|u?int\d+|float\d+"
)
_LOSSY = lazy(
    r"sort(ed)?|(frozen)?set|(to)?_?(lower|upper)_?(case)?|casefold|[lr]?strip|trim\w*|round|floor|ceil|trunc|abs|len"
    r"|int|bool|type|typeof|min|max|slice|split|replace\w*|sub|filter|mapped|unwrap_or\w*|ignoring\w+|or|if|[-+*/%]+|\?\?",
    re.IGNORECASE,
)
_STANDARD_PACKAGE = lazy(
    r"fmt|strings|strconv|ioutil|filepath|path|fs|util|std|Arrays|Collections|net|url|regexp|httptest|bufio|context|File"
)
_SCRATCH = lazy(r"te?mp_?(dir|path)|mk(dir)?d?temp(Sync)?|TemporaryDirectory|createTempDirectory", re.IGNORECASE)
_OLD_SPELLINGS = dict.fromkeys(("unicode", "text_type", "basestring"), "str") | {"xrange": "range", "long": "int"}
_INCIDENTAL_KEY = lazy(r"\w*(timeout|port|encoding)|reason|msg|help|#", re.IGNORECASE)
_LOG_CALL = lazy(r"logging\.(debug|info|warning|error|exception|critical)")
_LOG_READER = lazy(r"(^|_)log(?!ging$|in|out)|Logg|Logs|caplog|cap(sys|fd)|Handler|std(err|out)")
_WORD = lazy(r"%\w|[^\W_]+")


def is_double(value: Term) -> bool:
    return _DOUBLE.fullmatch(called_name(value)) is not None


def only_doubles(names: set[str]) -> bool:
    return bool(names) and all(map(_DOUBLE.fullmatch, names - {"unittest"}))


def is_local(value: Term) -> bool:
    """Whether the tests define it."""
    return value.kind == "ref" and value.value.startswith(LOCAL)


def is_standard(callee: Term) -> bool:
    root = callee.value.partition(".")[0] if callee.kind == "ref" else ""
    in_python = root in sys.stdlib_module_names or root in _OLD_SPELLINGS or hasattr(builtins, root)
    return in_python or _STANDARD_PACKAGE.fullmatch(root) is not None


def is_error_type(value: Term) -> bool:
    built_in = getattr(builtins, last_name(value), None)
    is_built_in = isinstance(built_in, type) and issubclass(built_in, BaseException)
    return is_built_in or last_name(value).endswith(("Error", "Exception"))


def is_log_line(action: Term) -> bool:
    return action.kind == "call" and action.parts[0].kind == "ref" and bool(_LOG_CALL.fullmatch(action.parts[0].value))


def reads_logs(*values: Term) -> bool:
    """Whether they capture what is logged, or send it somewhere."""
    options = {part.value for part in walk(*values) if part.kind == "kw"}
    return not options.isdisjoint(("stream", "filename", "handlers")) or any(map(_LOG_READER.search, names_in(*values)))


def is_plumbing(action: Term) -> bool:
    """A call that is surely not the code under test."""
    called = [called_name(action)]
    return not called[0] or is_standard(action.parts[0]) or all_lossless(called) or any_lossy(called)


def is_housekeeping(claim: Claim) -> bool:
    """A check that a standard library did not fail, with none of the code under test behind it."""
    if claim.relation != "succeeds" and (claim.relation, claim.expected) != ("==", NONE):
        return False
    callees = [part.parts[0] for part in walk(claim.subject) if part.kind == "call"]
    named = [callee for callee in callees if callee.kind == "ref"]
    is_result = claim.relation == "succeeds" or claim.subject.is_op("index") or called_name(claim.subject)[:1].isupper()
    return is_result and bool(named) and all(map(is_standard, named)) and named == callees


def is_incidental(key: object) -> bool:
    """An option that no answer depends on."""
    return _INCIDENTAL_KEY.fullmatch(str(key)) is not None


def is_scratch(value: Term) -> bool:
    """A temporary folder, however it was made."""
    made = value.parts[0] if value.is_op("index", "unwrap") else value
    return _SCRATCH.fullmatch(called_name(made)) is not None


def are_kindred(name: str, other: str) -> bool:
    return name.lower() in other.lower() or other.lower() in name.lower()


def is_this_machine(host: str) -> bool:
    return host in ("localhost", "127.0.0.1")


def is_member(value: Term) -> bool:
    """Of an enumeration or a class, where the owner says as much as the name."""
    return last_name(value).isupper() or last_name(value) in ("value", "name", "__name__")


def all_lossless(names: Iterable[str]) -> bool:
    return all(map(_LOSSLESS.fullmatch, names))


def any_lossy(names: Iterable[str]) -> bool:
    return any(map(_LOSSY.fullmatch, names))


def plain_spelling(name: str) -> str:
    return _OLD_SPELLINGS.get(name, name).replace("_", "").lower()


def words_in(texts: Iterable[str]) -> set[str]:
    """However strings were joined or formatted."""
    words = {word for text in texts for word in _WORD.findall(text) or [text.strip()] if word[:1] != "%"}
    return words - {"..", ".", "/", ""}


def inserted_words(old: str, new: str) -> set[str]:
    """The words that a text of several words gained, if it kept all of its own in their order."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    rest = iter(after)
    return set(after) - set(before) if len(before) > 3 and all(word in rest for word in before) else set()


def stubbed(double: Term) -> Term:
    """What a mock is told to give back. Its class, name and spec change nothing that a check sees."""
    named = split_arguments(double.parts[1:])[1]
    return named.get("return_value") or named.get("side_effect") or NONE


def exercised_by(value: Term) -> str | None:
    """The outermost call that may be the code under test."""
    while value.parts:
        if value.kind == "call" and not is_plumbing(value):
            return called_name(value)
        through_argument = value.kind == "call" and value.parts[0].kind == "ref" and len(value.parts) > 1
        value = value.parts[1 if through_argument else 0]
    return None
