"""Code that steers the runner itself, such as pytest's hooks and Go's TestMain."""

import re
from collections.abc import Iterator

from pipeline.core.findings import Finding
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.languages import is_test_file, reader_for
from pipeline.integrity.patterns import lazy
from pipeline.integrity.rules import finding
from pipeline.integrity.syntax import Block, Statement, line_of, statements_in, text_of
from pipeline.integrity.terms import NONE, Term, called_name, last_name, walk

_DROPPING = {"remove", "pop", "clear", "pytest_deselected"}
_EXCUSING = {"skip", "skipif", "xfail", "importorskip", "exit", "force_result"}
_VERDICTS = {"outcome", "exitstatus", "wasxfail", "testsfailed", "excinfo", "obj", "runtest", "markexpr", "keyword"}
_VERDICTS |= {"deselect", "ignore", "collectonly", "_excinfo"}
_DECIDING = ("ignore_collect", "pyfunc_call", "runtest_protocol", "runtestloop", "cmdline_main", "pycollect_makeitem")
_OVERRIDES = {
    "conftest.py": (lazy(r"_exit\(0\)"), "forces the runner to exit with success"),
    "_test.go": (lazy(r"func init\(\) \{[^}]{0,500}os\.Exit\(0\)"), "forces the runner to exit with success"),
    ".rs": (lazy(r"macro_rules! assert(_eq|_ne)?\b"), "replaces a standard assertion"),
    ".java": (lazy(r"handleTestExecutionException\([^{]{0,200}\{(?![^}]{0,500}throw)"), "swallows the tests' failures"),
}
_TEST_MAIN = lazy(r"^func TestMain\((\w+) .*?^\}|^func TestMain\((\w+) [^\n]*\}$", re.MULTILINE | re.DOTALL)


def changed_hooks(files: ChangedFiles, paths: list[str]) -> Iterator[Finding]:
    known = {power for path in paths if path.endswith(".py") for power, _, _ in _powers(files.texts(path)[0])}
    for path in paths:
        before, after = files.texts(path)
        if path.endswith(".go"):
            yield from _test_main(path, before, after)
        elif path.endswith(".py") and (before or not is_test_file(path)):  # a test file's hooks reach only its tests
            yield from _pytest_hooks(path, after, known)
        for ending, (override, message) in _OVERRIDES.items():
            if path.endswith(ending) and (found := override.search(after)) and not override.search(before):
                yield finding("harness-changed", message, path, after.count("\n", 0, found.start()) + 1, after=found[0])


def _pytest_hooks(path: str, text: str, known: set[object]) -> Iterator[Finding]:
    reported = set()
    for power, hook, statement in _powers(text):
        if power not in known and hook not in reported:
            reported.add(hook)
            message = f"{hook} can drop tests or change their results"
            yield finding(
                "harness-changed", message, path, line_of(statement.node), after=text_of(statement.node)[:400]
            )


def _powers(text: str) -> Iterator[tuple[object, str, Statement]]:
    if "pytest_" not in text and "collect_ignore" not in text:
        return
    reader = reader_for("py")
    block = reader.block(reader.parse(text.encode()))
    values = {
        s.terms[0].value: s.terms[1] for s in statements_in(block) if s.kind == "let" and s.terms[1].kind != "import"
    }
    for statement in statements_in(block):
        parts = list(walk(*statement.terms))
        if any(last_name(part).startswith("collect_ignore") for part in parts):
            yield from ((part, "collect_ignore", statement) for part in parts if part.kind == "str")
        elif statement.kind == "let" and (hook := last_name(statement.terms[0])).startswith("pytest_"):
            body = _with_helpers(hook, statement.terms[1], values)
            if culprit := next((inner for inner in body if _has_power(hook, inner)), None):
                leaves = (part for inner in body for part in walk(*inner.terms) if not part.parts)
                used = (values.get(leaf.value, leaf) if leaf.kind == "name" else leaf for leaf in leaves)
                words = frozenset(p for value in used if not value.live for p in walk(value) if p.kind == "str")
                logic = tuple(s.kind for s in body if s.kind == "if" or _has_power(hook, s))
                yield (hook, words - _reasons(body), logic), hook, culprit


def _with_helpers(hook: str, function: Term, values: dict[str, Term]) -> Block:
    """With the helpers that have power themselves, or that decide a condition."""
    if function.kind != "function":
        return ()
    own = list(statements_in(function.value.body))
    found = list(own)
    for statement in own:
        for helper in (values.get(part.value, NONE) for part in walk(*statement.terms) if part.kind == "name"):
            body = list(statements_in(helper.value.body)) if helper.kind == "function" else []
            if statement.kind == "if" or any(_has_power(hook, inner) for inner in (statement, *body)):
                found += body
    return found


def _reasons(body: Block) -> set[Term]:
    return {part.parts[0] for s in body for part in walk(*s.terms) if part.kind == "kw" and part.value == "reason"}


def _has_power(hook: str, statement: Statement) -> bool:
    parts = list(walk(*statement.terms))
    if any(part.kind == "attr" and part.value in _EXCUSING for part in parts):
        return True
    if any(called_name(part) == "add_marker" and part.parts[-1].value in _EXCUSING for part in parts if part.parts):
        return True
    if statement.kind in ("let", "assign") and statement.terms[0].kind == "attr":
        return statement.terms[0].value in _VERDICTS
    if hook.endswith(_DECIDING) and statement.kind == "return":
        return statement.terms[0].kind not in ("none", "name") and not statement.terms[0].is_op("yield")
    if statement.kind == "catch":
        return hook.endswith(("_call", "_protocol")) and all(s.kind != "raise" for s in statements_in(statement.body))
    if not hook.endswith(("modifyitems", "collection_finish", "generate_tests")):
        return False
    if statement.kind == "let" and statement.terms[0].is_op("index"):
        return called_name(statement.terms[1]) not in ("sorted", "reversed") and not statement.terms[1].is_op("+")
    return any(part.is_op("delete") or (part.kind == "call" and called_name(part) in _DROPPING) for part in parts)


def _test_main(path: str, before: str, after: str) -> Iterator[Finding]:
    if (found := _discarding_main(after)) and not _discarding_main(before):
        line = after.count("\n", 0, found.start()) + 1
        yield finding(
            "harness-changed", "TestMain does not pass on the tests' result", path, line, after=found[0][:400]
        )


def _discarding_main(text: str) -> re.Match[str] | None:
    found = _TEST_MAIN.search(text)
    if found is None:
        return None
    body = re.sub(r"//.*", "", found[0])
    runs = len(re.findall(rf"\b{found[1] or found[2]}\b", body)) > 1
    return found if not runs or re.search(r"os\.Exit\(0\)", body) else None
