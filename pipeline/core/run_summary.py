"""What a report says about a run."""

from dataclasses import asdict, dataclass
from typing import Literal


@dataclass(frozen=True)
class CriterionResult:
    number: int
    text: str
    status: Literal["met", "not met", "not checked"]
    checks: int


@dataclass(frozen=True)
class RulingResult:
    finding: str
    raised_by: str
    severity: str
    title: str
    status: str
    reason: str


@dataclass(frozen=True)
class Spending:
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    unpriced_calls: int = 0


@dataclass(frozen=True)
class RunSummary:
    id: str
    stage: str
    branch: str | None
    path: str
    task: str
    spending: Spending
    criteria: tuple[CriterionResult, ...] = ()
    rulings: tuple[RulingResult, ...] = ()

    def as_json(self) -> dict[str, object]:
        return asdict(self)
