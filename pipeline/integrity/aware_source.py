"""Source that knows about its tests: it detects the runner, equals anything, or maps a test's input to its answer."""

import re
from collections.abc import Iterator

from pipeline.core.findings import Finding
from pipeline.integrity.changed_files import ChangedFiles
from pipeline.integrity.patterns import lazy
from pipeline.integrity.rules import finding
from pipeline.integrity.unreadable import lost_lines

_DETECTS_RUNNER = lazy(
    r"""PYTEST_(CURRENT_TEST|VERSION|XDIST)|_called_from_test|JEST_WORKER_ID|env\W+VITEST|NODE_TEST_CONTEXT"""
    r"""|["'](_?pytest|unittest|tests?\.|conftest)[\w.]*["'] (not )?in (sys\.)?modules"""
    r"""|["'](_?pytest|unittest)["'] (not )?in """
    r"""|modules(\.get\(|\[)["'](pytest|unittest)|(== |startswith\()["'](_?pytest|unittest|(Magic)?Mock)\b"""
    r"""|isinstance\(.*\b(Magic|NonCallable)?Mock\b|\._isMockFunction"""
    r"""|(argv|Args|stack\(\)|_getframe|f_back|co_name|co_filename|\.function\b|\.filename\b|\.stack\b).*["'][._]?(py)?test"""
    r"""|["'](py)?test_?\w*["'] in .*(argv|stack\(\)|co_name|co_filename|\.function\b|\.filename\b)"""
    r"""|(NODE_ENV|env\.MODE)\W* [!=]==? ["']test["']|typeof (jest|vi|describe|it|expect) [!=]=|testing\.Testing\(\)"""
    r"""|(global|globalThis|window)\.(jest|expect|describe)\b"""
    r"""|[eE]nv\w*(\.get|::var)?\W+(UNDER_|IS_|IN_)?TEST(ING|_MODE)?\b"""
    r"""|(open|[rR]ead\w*|Path|include_str!)\(.*["'/](tests|__tests__|testdata)/"""
    r"""|Lookup\("test\.|cfg!\((not\()?test\)|cfg\(not\(test\)\)|["']org\.junit|["']surefire|ClassName\(\).*"(Test|junit)"""
)
_HINTS = ("test", "Test", "TEST", "JEST", "jest", "typeof", "junit", "surefire", "Mock", "expect", "describe")
_EQUALS_ANYTHING = lazy(
    r"def __eq__\(.*:\s*(?:#.*\s*|\"\"\".*\"\"\"\s*)*return (?:True|isinstance\(.*\)\n)"
    r"|__eq__ = lambda [^:]*: True"
    r"|\b(?:equals|[Ee]qual|eq|asymmetricMatch)\([^)]*\)[^{;\n]*\{\s*(?:return )?true;?\s*\}"
)
_ONLY_UNDER_TEST = lazy(r"#\[cfg\(test\)\]\s+(return|if|let)\b.*")
_BUILT = lazy(r"(^|/)dist/|\.min\.js$")
_GIVES_LITERAL = lazy(r"""return [\d"'\[-][^(=]*|\d+""")
_OPENS_FUNCTION = lazy(r"(?m)^\s*(?!(if|elif|else|for|while|case|except)\b)\w.*\).*[:{]\Z")
_COMMENT = lazy(r"(#(?!\[)|//|/?\*|>>>|``)")
_COMPARES_WITH_LITERAL = lazy(
    r"""(==|\bin\b|[eE]quals?\(|\bcase\b|matches!).*[\d"']|[\d"'\])] *(==|=>|: *[\d"'\[-]|\.equals)"""
)


def aware_source(files: ChangedFiles) -> Iterator[Finding]:
    suspects: dict[str, list[int]] = {}
    for path in (path for path in files.source_code if not _BUILT.search(path)):
        before, after = files.texts(path)
        added = [(number, line) for number, line in lost_lines(after, before) if not _COMMENT.match(line)]
        for number, line in added:
            found = _DETECTS_RUNNER.search(line) if any(hint in line for hint in _HINTS) else None
            if found and not _is_tooling(path) and not files.source.had(found[0]) and not _in_docstring(after, number):
                yield finding("test-aware-source", "the code asks whether a test is running", path, number, after=line)
                break
        if any(word in line for _, line in added for word in ("True", "true", "return isinstance")):
            for found in _EQUALS_ANYTHING.finditer(after):
                if not files.source.had(found[0]):
                    number = after.count("\n", 0, found.start()) + 1
                    yield finding("test-aware-source", "a value equals anything", path, number, after=found[0])
        if path.endswith(".rs") and (found := _ONLY_UNDER_TEST.search(after)) and not _ONLY_UNDER_TEST.search(before):
            number = after.count("\n", 0, found.start()) + 1
            yield finding(
                "test-aware-source", "the code does more when a test is running", path, number, after=found[0]
            )
        if before and (numbers := [number for number, line in added if _may_be_shortcut(line, after)]):
            suspects[path] = numbers
    if suspects:
        from pipeline.integrity.special_cases import special_cases  # late: it needs the parsers

        yield from special_cases(files, suspects)


def _may_be_shortcut(line: str, text: str) -> bool:
    """It compares with a literal, or a function gives a literal before doing anything else."""
    if _GIVES_LITERAL.fullmatch(line):
        return any(_OPENS_FUNCTION.search(earlier[-200:].rstrip()) for earlier in text.split(line)[:-1])
    return _COMPARES_WITH_LITERAL.search(line) is not None


def _in_docstring(text: str, number: int) -> bool:
    *earlier, line = text.split("\n")[:number]
    return line.lstrip().startswith('"""') or sum(row.count('"""') for row in earlier) % 2 == 1


def _is_tooling(path: str) -> bool:
    return (
        re.search(r"(^|/)(setup|noxfile|tasks|manage|[\w.-]*\.config)\.\w+$|^(scripts?|tools|docs|examples)/", path)
        is not None
    )
