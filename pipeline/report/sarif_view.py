import json
from urllib.parse import quote

from pipeline.core.findings import Finding
from pipeline.core.report import Report
from pipeline.report.rules import DESCRIPTIONS


def render(report: Report) -> str:
    notices = [("error", report.error)] if report.error else []
    notices += [("warning", f"not checked: {item.path}: {item.reason}") for item in report.not_checked]
    run = {
        "tool": {"driver": {"name": "planlock", "rules": [_rule(*rule) for rule in DESCRIPTIONS.items()]}},
        "invocations": [
            {
                "executionSuccessful": report.error is None,
                "toolExecutionNotifications": [{"level": level, "message": {"text": text}} for level, text in notices],
            }
        ],
        "results": [_result(finding) for finding in report.findings],
        "properties": {"verdict": report.verdict},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(name: str, description: str) -> dict[str, object]:
    return {"id": name, **{key: {"text": description} for key in ("shortDescription", "fullDescription", "help")}}


def _result(finding: Finding) -> dict[str, object]:
    result: dict[str, object] = {
        "ruleId": finding.rule,
        "level": "error" if finding.blocking else "warning",
        "message": {"text": finding.message},
        "partialFingerprints": {"planlock/v1": finding.id, "primaryLocationLineHash": finding.id},
    }
    # GitHub rejects a result with no place, or a region with no ends.
    file, line = {"uri": quote(finding.path or ".", errors="surrogateescape")}, finding.line or 1
    region = {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2}
    result["locations"] = [{"physicalLocation": {"artifactLocation": file, "region": region}}]
    if finding.explanation:
        result["suppressions"] = [{"kind": "external", "justification": finding.explanation}]
    return result
