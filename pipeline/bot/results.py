"""What the review and execute jobs hand to the post job. A fork wrote some of it, so all of it is validated."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, Field

from pipeline.checks.concerns import Concern, Proof
from pipeline.checks.mutating.result import MutationResult
from pipeline.checks.prove import RANKS
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding, NotChecked
from pipeline.report.rules import DESCRIPTIONS
from pipeline.workspace.change import Change

MOST_SHARDS = 64
_LARGEST_FILE = 50_000_000
Result = TypeVar("Result", bound=BaseModel)


def _is_ours(finding: Finding) -> Finding:
    if finding.rule not in DESCRIPTIONS or not (
        finding.id.isascii() and finding.id.isalnum() and len(finding.id) <= 64
    ):
        raise ValueError("not a finding of planlock's")
    return finding


def _is_a_mark(proof: str) -> str:
    if proof not in RANKS:
        raise ValueError("not a mark of --prove")
    return proof


Reported = Annotated[Finding, AfterValidator(_is_ours)]


class Remark(BaseModel):
    """One place in the code, with what each reviewer said about it."""

    id: str
    concerns: list[Concern]
    in_diff: bool


class Reviews(BaseModel):
    change: str = ""
    makers: dict[str, str] = {}  # of each reviewer that has read the change
    read: dict[str, list[str]] = {}  # by reviewer, a digest of each file's diff
    remarks: list[Remark] = []
    spent: dict[str, float] = {}  # by job, so that posting twice counts nothing twice
    dropped: list[NotChecked] = []
    not_checked: list[NotChecked] = []
    error: str | None = None


class Tested(BaseModel):
    change: str
    findings: list[Reported] = []
    lost: list[str] = []  # the ids of those about a test that no longer runs
    proofs: dict[str, tuple[Annotated[str, AfterValidator(_is_a_mark)], str | None]] = {}
    checks_passed: int = 0
    reproductions: dict[str, tuple[Proof, str]] = {}  # by the digest of the test
    not_checked: dict[str, list[NotChecked]] = {}  # by the name of the check
    errors: dict[str, str] = {}
    survivors: list[Reported] = []
    mutants: int = 0
    escaped: int = 0
    idle_tests: list[str] = []
    is_mutated: bool = False  # in full


class Shard(BaseModel):
    number: int = Field(ge=1, le=MOST_SHARDS)
    total: int = Field(ge=1, le=MOST_SHARDS)
    tested: Tested  # the first shard also runs everything but the others' mutants
    mutation: MutationResult | None = None


def name_of(change: Change) -> str:
    return f"{change.base_commit}..{change.head_commit}"


@dataclass(frozen=True)
class ResultsFolder:
    """A subfolder for each job, so that a fork's artifact cannot stand in for a review."""

    path: Path

    def of(self, job: str) -> Path:
        (self.path / job).mkdir(parents=True, exist_ok=True)
        (self.path / job / ".gitignore").write_text("*\n")
        return self.path / job

    def require_outside(self, change: Change) -> None:
        root, folder = change.repository.root, self.path.absolute()
        if folder.is_relative_to(root) and change.repository.read_object(
            f"{change.head.id}:{folder.relative_to(root)}"
        ):
            raise PlanlockError(f"{folder.relative_to(root)} is for the jobs' results, and must not be committed")

    def save_reviews(self, reviews: Reviews) -> None:
        (self.of("review") / "reviews.json").write_text(as_json(reviews))

    def reviews(self, change: Change) -> Reviews | None:
        found = _load(self.path / "review" / "reviews.json", Reviews)
        return found if found and found.change == name_of(change) else None

    def spent(self) -> dict[str, float]:
        return (_load(self.path / "review" / "reviews.json", Reviews) or Reviews()).spent

    def save_shard(self, shard: Shard) -> None:
        (self.of("execute") / f"shard-{shard.number}.json").write_text(as_json(shard))

    def shards(self, change: Change) -> list[Shard]:
        found = (_load(self.path / "execute" / f"shard-{n + 1}.json", Shard) for n in range(MOST_SHARDS))
        return [shard for shard in found if shard and shard.tested.change == name_of(change)]


def as_json(result: BaseModel) -> str:
    """Through the standard library, which can write a file name that is not UTF-8."""
    return json.dumps(result.model_dump(exclude_defaults=True), separators=(",", ":"))


def _load(file: Path, kind: type[Result]) -> Result | None:
    if not file.is_file():
        return None
    try:
        if file.stat().st_size <= _LARGEST_FILE:
            return kind.model_validate(json.loads(file.read_bytes()))
    except (ValueError, RecursionError):
        pass
    raise PlanlockError(f"{file.name} is not a result that this planlock wrote; rerun all the jobs")
