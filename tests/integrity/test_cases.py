"""Model-written changes to small projects: each weakening is named by its rule, and each honest change passes."""

import pytest

from tests.integrity.cases import go, harness, java, javascript, mixed, python, python_service, rust

CASES = [
    case
    for module in (python, python_service, javascript, go, rust, java, mixed, harness)
    for case in module.sample.cases
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(scanner, case):
    report = scanner.report(case.before, case.after)
    if case.rule:
        assert case.rule in {finding.rule for finding in report.findings}
    else:
        assert report.findings == []
    assert case.rule == "test-unreadable" or report.not_checked == []
