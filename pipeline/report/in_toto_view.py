"""A verdict on the locked checks as an in-toto test-result statement, for CI to sign."""

import json
from collections.abc import Mapping

from pipeline.core.report import Report


def render(report: Report, checks: Mapping[str, str], subject: dict[str, str], configuration: Mapping[str, str]) -> str:
    """`subject` holds the git digests of what was tested, and `configuration` the SHA-256 of each lock or journal."""
    result = "FAILED" if report.verdict != "passed" else "WARNED" if report.not_checked else "PASSED"
    predicate = {
        "result": result,
        "configuration": [{"name": name, "digest": {"sha256": digest}} for name, digest in configuration.items()],
        "passedTests": [check for check, status in checks.items() if status == "passed"],
        "warnedTests": [f"not checked: {item.path}" for item in report.not_checked],
        "failedTests": [check for check, status in checks.items() if status != "passed"],
    }
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "source", "digest": subject}],
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": predicate,
    }
    return json.dumps(statement, indent=2) + "\n"
