"""The shape of policy/vendors.yaml."""

from datetime import date
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlparse

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipeline.core.text import did_you_mean
from pipeline.policy.identity import normalise

Api = Literal["anthropic", "openai", "openai-chat", "claude-code", "codex"]


def _as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


def _withholding(pattern: str) -> str:
    if pattern.startswith(("!", "#")):
        raise ValueError(f'"{pattern}" starts with "{pattern[0]}", but never_send has no exceptions or comments')
    return pattern


def _web_address(url: str) -> str:
    parts = urlparse(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.port == 0:
        raise ValueError("must be an http:// or https:// address with no password in it")
    return url.rstrip("/")


Text = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Text], BeforeValidator(_as_list)]
Patterns = Annotated[list[Annotated[Text, AfterValidator(_withholding)]], BeforeValidator(_as_list)]
RepositoryName = Annotated[Text, AfterValidator(normalise)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key}{did_you_mean(str(key), cls.model_fields)}")
        return table


class Vendor(_Section):
    api: Api
    made_by: Text | None = None
    endpoint: WebAddress | None = None
    key_env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    models: Annotated[Names, Field(min_length=1)]
    approved_until: date | None = None
    proxy: WebAddress | None = None
    ca_file: Text | None = None

    @model_validator(mode="after")
    def _has_an_endpoint(self) -> Self:
        if self.endpoint is None and self.api not in ("claude-code", "codex"):
            raise ValueError("endpoint is missing")
        return self

    @property
    def is_local(self) -> bool:
        return urlparse(self.endpoint or "").hostname in ("localhost", "127.0.0.1", "::1")


class Rule(_Section):
    repo: RepositoryName
    allow: Names = []
    deny: Names = []
    never_send: Patterns = []
    reason: str = ""


class Example(_Section):
    repo: RepositoryName
    vendor: Text
    expect: Literal["allow", "deny"]


class PolicyFile(_Section):
    version: Literal[1]
    vendors: dict[Text, Vendor]
    never_send: Patterns = []
    repositories: Annotated[list[Rule], BeforeValidator(_as_list)] = []
    examples: Annotated[list[Example], BeforeValidator(_as_list)] = []

    @model_validator(mode="after")
    def _vendors_are_defined(self) -> Self:
        named = [name for rule in self.repositories for name in rule.allow + rule.deny]
        for name in named + [example.vendor for example in self.examples]:
            if name not in self.vendors:
                raise ValueError(f"the vendor {name} is not defined under vendors{did_you_mean(name, self.vendors)}")
        return self
