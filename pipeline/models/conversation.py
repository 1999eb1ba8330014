"""A conversation with a model, in no vendor's terms."""

from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, Field, model_validator

# done: it spoke or called tools. paused: send it back to go on. cut: it ran out of output. malformed: the vendor
# could not hold it to a schema. refused: it declined. overflow: the context filled up.
Ending = Literal["done", "paused", "cut", "malformed", "refused", "overflow"]
CHARACTERS_PER_TOKEN = 3  # low for prose and about right for code, so estimates err on the safe side


def _without_defaults(schema: dict[str, Any]) -> None:
    """Defaults forgive a model that leaves a field out. In a schema they are noise, and not every vendor takes them."""
    for described in schema["properties"].values():
        described.pop("default", None)
        described.pop("title", None)


class Shape(BaseModel):
    """What a model may send us. Lists stand in for dicts, which no vendor's strict mode can express."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=_without_defaults)


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: str


class Usage(BaseModel):
    input: int = 0  # including the two below
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def is_credible(self) -> bool:
        """Some servers report nothing, and a broken one anything."""
        return self.input > 0 and all(0 <= tokens < 10**9 for _, tokens in self)


class Reply(BaseModel):
    model: str
    ending: Ending
    usage: Usage
    text: str = ""
    calls: list[ToolCall] = []
    native: list[dict[str, Any]] = []  # as the vendor sent it, since signed reasoning must go back unchanged
    usage_is_booked: bool = Field(default=False, exclude=True)  # with an earlier call of the same reply

    @model_validator(mode="before")
    @classmethod
    def _can_be_sent_back(cls, fields: Any) -> Any:
        return _whole_characters(fields)


def _whole_characters(value: Any) -> Any:
    """JSON can hold half a surrogate pair, which UTF-8 cannot. One in the journal would fail every resume."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict | ToolCall):
        return {_whole_characters(key): _whole_characters(item) for key, item in dict(value).items()}
    return list(map(_whole_characters, value)) if isinstance(value, list) else value


@dataclass(frozen=True)
class ToolResult:
    call: str
    text: str
    failed: bool = False


@dataclass(frozen=True)
class UserTurn:
    results: tuple[ToolResult, ...] = ()
    text: str = ""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    arguments: type[BaseModel]


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    tools: list[ToolSpec]
    turns: list[UserTurn | Reply] = field(default_factory=list)
    output_tokens: int = 0
    effort: str | None = None
    cache_key: str = ""

    @property
    def estimated_tokens(self) -> int:
        size = len(self.system) + 1500 * len(self.tools)
        for turn in self.turns:
            parts = [c.arguments for c in turn.calls] if isinstance(turn, Reply) else [r.text for r in turn.results]
            size += len(turn.text) + sum(len(part) + 100 for part in parts)
        return size // CHARACTERS_PER_TOKEN


class Provider(Protocol):
    def payload(self, request: Request) -> dict[str, Any]: ...

    def send(self, payload: dict[str, Any]) -> Reply:
        """One attempt. It raises what providers/failures.py defines."""
