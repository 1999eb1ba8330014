"""What a reviewer may say, and what becomes of it. A concern is a hypothesis until code has checked it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from pipeline.core.digests import digest
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.text import one_line
from pipeline.models.conversation import Shape
from pipeline.models.roles import Role
from pipeline.workspace.change import Change

Severity = Literal["blocker", "major", "minor"]
Proof = Literal["", "not reproduced", "reproduced", "confirmed"]
TextsFor = Callable[[str], Iterable[tuple[str, str]]]  # a claimed path -> each (path, text) to look in
TEST_PASSES = "Its test passes."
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
    proof: Proof = ""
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
        places = (
            (path, next((lines[0] for lines in _find(remark.quote, text)), None))
            for path, text in texts_for(remark.path)
        )
        if place := next((place for place in places if place[1]), None):
            path, line = (None, None) if place[0] == "plan" else place
            name = digest([about, str(reviewer), path, remark.quote, remark.title])[:10]
            facts = {**remark.model_dump(), "path": path, "title": one_line(remark.title)}
            concerns.append(Concern(id=name, about=about, raised_by=str(reviewer), line=line, **facts))
        else:
            reason = f"a finding by {reviewer} was dropped, since its quote is not there: {one_line(remark.title, 80)}"
            dropped.append(NotChecked(one_line(remark.path), reason))
    return concerns, dropped


class Place(NamedTuple):
    lines: range
    removed: bool  # the quote is only in the base, so these are the base's lines


def place_of(concern: Concern, change: Change) -> Place | None:
    """Where its quote is now. Of several places, one that the change wrote."""
    if concern.path is None:
        return None
    if places := list(_find(concern.quote, change.head.text(concern.path))):
        added = change.added_lines(concern.path) if len(places) > 1 else set()
        return Place(min(places, key=added.isdisjoint), False)
    return next((Place(lines, True) for lines in _find(concern.quote, change.base.text(concern.path))), None)


def _find(quote: str, text: str) -> Iterator[range]:
    """The lines that hold a quote, however it was wrapped or indented."""
    for words in dict.fromkeys((tuple(quote.split()), tuple(_DECORATION.sub("", quote).split()))):
        if len("".join(words)) >= _SHORTEST_QUOTE:
            for found in re.finditer(r"\s+".join(map(re.escape, words)), text):
                yield range(text.count("\n", 0, found.start()) + 1, text.count("\n", 0, found.end()) + 2)
