"""The journal's events in format 1, by kind. A later release may add kinds and optional fields, and nothing else."""

from typing import Any

from pydantic import BaseModel


class Sitting(BaseModel):
    """`run`, `resume`, `review` or `mutate --strengthen` began."""


class End(BaseModel):
    error: str | None
    refused: bool


class StageBegun(BaseModel):
    name: str
    number: int


class Note(BaseModel):
    text: str


class Send(BaseModel):
    """Written before anything leaves."""

    call: str
    actor: str
    repository: list[str]
    commit: str | None
    policy: str
    vendor: str
    endpoint: str | None
    model: str
    rule: str
    files: list[str]
    payload: str
    program: str | None = None


class Receipt(BaseModel):
    """A reply, which also holds the model's words, or a failure."""

    call: str
    vendor: str
    usd: float | None
    usage: dict[str, int] = {}
    error: str | None = None


class Work(BaseModel):
    step: int
    tree: str
    paths: list[str]


class RefusedEdit(BaseModel):
    path: str
    reason: str


class ActionCall(BaseModel):
    name: str
    arguments: dict[str, Any]
    rejected: str | None


class Branch(BaseModel):
    name: str
    tip: str


class Ruling(BaseModel):
    """A person's."""

    finding: str
    accepted: bool
    reason: str | None


# "state" is `stages.state.State`.
KINDS: dict[str, type[BaseModel]] = {
    "sitting": Sitting,
    "end": End,
    "stage": StageBegun,
    "note": Note,
    "send": Send,
    "reply": Receipt,
    "failure": Receipt,
    "work": Work,
    "refused-edit": RefusedEdit,
    "action": ActionCall,
    "branch": Branch,
    "ruling": Ruling,
}
