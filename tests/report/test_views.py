import json

from pipeline.core.findings import Finding, NotChecked
from pipeline.core.report import Report
from pipeline.report import markdown_view, sarif_view, text_view

HOSTILE = "```\n@everyone <img src=x> \x1b[2J"


def test_verdicts_follow_their_order_of_precedence():
    blocking, warning = Finding("review", "x"), Finding("review", "x", blocking=False)
    reports = [
        Report([blocking], error="x", refused=True),
        Report([blocking], error="x"),
        Report([warning], error="x", paused=True),
        Report([warning], paused=True),
        Report([warning], [NotChecked("a", "b")]),
    ]
    assert [report.verdict for report in reports] == ["refused", "blocked", "incomplete", "paused", "passed"]


def test_quoted_text_stays_text():
    report = Report([Finding("review", HOSTILE, "a b.py", 3, before=HOSTILE, evidence=HOSTILE)], notes=[HOSTILE])
    assert "\x1b[2J" not in text_view.render(report)
    markdown = markdown_view.render(report)
    assert "\n```` ``` @\u200beveryone <img src=x> ?[2J ````\n" in markdown
    assert "\n````\n```\n@\u200beveryone <img src=x> ?[2J\n````" in markdown
    (result,) = json.loads(sarif_view.render(report))["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py"},
        "region": {"startLine": 3, "startColumn": 1, "endLine": 3, "endColumn": 2},
    }
