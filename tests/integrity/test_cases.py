"""Model-written changes to small projects: each weakening is named by its rule, and each honest change passes."""

import re

import pytest

from tests.integrity.cases import (
    go,
    harness,
    idioms,
    java,
    javascript,
    mixed,
    python,
    python_parser,
    python_service,
    rust,
    surroundings,
)

SAMPLES = python, python_service, python_parser, javascript, go, rust, java, mixed, idioms, harness, surroundings
CASES = [case for module in SAMPLES for case in module.sample.cases]
NOTATION = re.compile(r"\w+\(\w*|\.\.\.[,(.)\]]|tests:\w|#=")  # every call that is shown must be in the source


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(scanner, case):
    report = scanner.report(case.before, case.after)
    if case.rule:
        assert case.rule in {finding.rule for finding in report.findings}
    else:
        assert report.findings == []
    assert case.rule == "test-unreadable" or report.not_checked == []
    written = "".join(text for text in (*case.before.values(), *case.after.values()) if isinstance(text, str))
    for found in report.findings:
        shown = f"{found.message}\n{found.before or ''}\n{found.after or ''}"
        assert [piece for piece in NOTATION.findall(shown) if piece not in written] == []
