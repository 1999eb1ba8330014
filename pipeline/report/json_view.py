import json

from pipeline.core.findings import Finding
from pipeline.core.report import Report


def render(report: Report) -> str:
    return json.dumps(
        {
            "schema": 1,
            "verdict": report.verdict,
            "error": report.error,
            "run": report.run and report.run.as_json(),
            "findings": [_finding(finding) for finding in report.findings],
            "not_checked": [item._asdict() for item in report.not_checked],
            "mutants": [mutant._asdict() for mutant in report.mutants],
            "notes": report.notes,
            "next": report.next,
            **report.data,
        },
        indent=2,
    ).replace("##[", "#\\u0023[")  # a CI runner takes that as a command, anywhere in a line


def _finding(finding: Finding) -> dict[str, object]:
    return {"id": finding.id, **{name: value for name, value in finding._asdict().items() if name != "key"}}
