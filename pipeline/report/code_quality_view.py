"""A report as GitLab's Code Quality artifact."""

import json

from pipeline.core.report import Report
from pipeline.report import phrases

_SEVERITIES = {"error": "critical", "warning": "minor", "explained": "info"}


def render(report: Report) -> str:
    return json.dumps(
        [
            {
                "description": finding.message,
                "check_name": finding.rule,
                "fingerprint": finding.id,
                "severity": _SEVERITIES[phrases.level(finding)],
                "location": {"path": finding.path or ".", "lines": {"begin": finding.line or 1}},
            }
            for finding in report.findings
        ],
        indent=2,
    )
