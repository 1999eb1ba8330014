"""What a reviewer may say, and what becomes of it. A concern is a hypothesis until code has checked it."""

import re
from collections.abc import Callable, Iterable
from typing import Literal

from pydantic import BaseModel, Field

from pipeline.core.digests import digest
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.text import one_line
from pipeline.models.conversation import Shape
from pipeline.models.roles import Role

Severity = Literal["blocker", "major", "minor"]
TextsFor = Callable[[str], Iterable[tuple[str, str]]]  # a claimed path -> each (path, text) to look in
_SHORTEST_QUOTE = 6
_DECORATION = re.compile(r"^(\d+\t|[+-])", re.MULTILINE)  # what read_file and diffs put before a line


class SourceFile(Shape):
    path: str
    content: str


class PlanRemark(Shape):
    severity: Severity
    title: str = Field(description="One line that states the fault.")
    path: str = Field(description='The file that holds the quote, or "plan" for the plan\'s own text or the task.')
    quote: str = Field(description="One to three lines, copied exactly. A finding whose quote is not there is dropped.")
    problem: str = Field(description="The input or situation, what goes wrong, and what would mend it.")


class DiffRemark(PlanRemark):
    test: SourceFile | None = Field(None, description="A new, self-contained test file that fails because of this.")


class PlanReview(Shape):
    findings: list[PlanRemark]


class DiffReview(Shape):
    findings: list[DiffRemark]


class Concern(BaseModel):
    id: str
    about: Literal["plan", "diff", "check", "mutant"]
    raised_by: str
    severity: Severity
    title: str
    problem: str
    path: str | None = None
    line: int | None = None
    quote: str = ""
    test: SourceFile | None = None
    proof: Literal["", "not reproduced", "reproduced", "confirmed"] = ""
    evidence: str = ""
    # open: awaits a ruling. accepted: awaits the work. disputed: awaits a person. dismissed: a person rejected it.
    status: Literal["open", "accepted", "addressed", "rejected", "withdrawn", "disputed", "dismissed"] = "open"
    reason: str = ""

    def as_finding(self, *, blocking: bool, fix: str | None = None) -> Finding:
        labels = ", ".join(filter(None, (self.severity, self.proof, self.raised_by)))
        rule = "mutant-survived" if self.about == "mutant" else "review"
        evidence = "\n".join(filter(None, (self.quote, self.problem, self.reason)))
        message = f"{self.title} ({labels})"
        return Finding(rule, message, self.path, self.line, evidence=evidence, fix=fix, blocking=blocking, key=self.id)


def anchored(
    remarks: Iterable[PlanRemark], reviewer: Role, about: Literal["plan", "diff"], texts_for: TextsFor
) -> tuple[list[Concern], list[NotChecked]]:
    """Place each remark by its quote. One whose quote is nowhere is dropped, and counted."""
    concerns, dropped = [], []
    for remark in remarks:
        places = ((path, _find(remark.quote, text)) for path, text in texts_for(remark.path))
        if place := next((place for place in places if place[1]), None):
            path, line = (None, None) if place[0] == "plan" else place
            name = digest([about, str(reviewer), path, remark.quote, remark.title])[:10]
            facts = {**remark.model_dump(), "path": path, "title": one_line(remark.title)}
            concerns.append(Concern(id=name, about=about, raised_by=str(reviewer), line=line, **facts))
        else:
            reason = f"a finding by {reviewer} was dropped, since its quote is not there: {one_line(remark.title, 80)}"
            dropped.append(NotChecked(one_line(remark.path), reason))
    return concerns, dropped


def _find(quote: str, text: str) -> int | None:
    """The line on which a quote starts, however it was wrapped or indented."""
    for words in (quote.split(), _DECORATION.sub("", quote).split()):
        if len("".join(words)) >= _SHORTEST_QUOTE and (found := re.search(r"\s+".join(map(re.escape, words)), text)):
            return text.count("\n", 0, found.start()) + 1
    return None
