"""The shape of policy/vendors.yaml. The descriptions reach editors through the JSON Schema."""

import re
from datetime import date
from functools import cache, cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlparse

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from pipeline.core.patterns import expressions, matcher
from pipeline.policy.backtracking import is_too_slow
from pipeline.policy.identity import normalise_typed

Api = Literal["anthropic", "openai", "openai-chat", "claude-code", "codex"]
_PROGRAM_MAKERS = {"claude-code": "anthropic", "codex": "openai"}
_PLATFORMS = {  # the APIs that each offers, and the keys that it needs
    "azure": (("openai", "openai-chat"), ("key_env", "api_version")),
    "bedrock": (("anthropic",), ("key_env", "region")),
    "vertex": (("anthropic",), ("key_env", "region", "project")),
}
_FEW_STARS = 5
ROUTE = ("api", "platform", "endpoint", "region", "project", "key_env", "proxy", "ca_file")  # where code ends up


def _as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


@cache  # thousands of rules may repeat one pattern
def _withholding(pattern: str) -> str:
    if pattern.startswith(("!", "#")):
        raise ValueError(f'"{pattern}" starts with "{pattern[0]}", but there are no exceptions or comments here')
    if re.search(r"[\\,{\u201c\u201d]", pattern):
        raise ValueError(f'"{pattern}" would match nothing; write one pattern per item, with "/" between folders')
    try:
        matcher([pattern])("a")
    except (re.error, ValueError):
        raise ValueError(f'"{pattern}" is not a valid pattern; check its [ ]') from None
    if pattern.count("*") > _FEW_STARS and any(is_too_slow(regex) for regex, _ in expressions([pattern])):
        raise ValueError(f'"{pattern}" is too slow to match; use fewer *')
    return pattern


def _web_address(url: str) -> str:
    parts = urlparse(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.port == 0:
        raise ValueError("must be an http:// or https:// address with no password in it")
    return url.rstrip("/")


def _day(value: Any) -> Any:
    if isinstance(value, str) and not re.fullmatch(r"\d{4}-\d\d-\d\d", value.strip()):
        raise ValueError(f"write the date as year-month-day, such as 2027-06-30, and not as {value}")
    return date.fromisoformat(value.strip()) if isinstance(value, str) else value


def _expression(pattern: str) -> str:
    try:
        re.compile(pattern)
        if is_too_slow(pattern):
            raise ValueError("it is too slow on some text; avoid a repeat inside a repeat, as in (a+)+")
        if re.search(pattern, ""):
            raise ValueError("it matches empty text, so it would redact everything")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    return pattern


Text = Annotated[str, Field(min_length=1)]
Name = Annotated[Text, BeforeValidator(_lower)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]
Patterns = Annotated[list[Annotated[Text, AfterValidator(_withholding)]], BeforeValidator(_as_list)]
RepositoryName = Annotated[Text, AfterValidator(normalise_typed)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)


class Vendor(Section):
    api: Annotated[Api, BeforeValidator(_lower)] = Field(
        description="The protocol, or the vendor's own program. openai-chat is for local servers."
    )
    made_by: Name | None = Field(
        default=None, description="Who trained the model. Default: the vendor's name, or a program's maker."
    )
    endpoint: WebAddress | None = Field(default=None, description="Where requests go.")
    key_env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = Field(
        default=None, description="The name of the variable that holds the key."
    )
    models: Annotated[list[Text], BeforeValidator(_as_list)] = Field(
        min_length=1, description="The first is the default."
    )
    approved_until: Annotated[date, BeforeValidator(_day)] | None = Field(
        default=None, description="The last day of use."
    )
    proxy: WebAddress | None = Field(default=None, description="A company proxy.")
    ca_file: Text | None = Field(default=None, description="Certificates to trust, in place of the system's.")
    platform: Annotated[Literal["azure", "bedrock", "vertex"], BeforeValidator(_lower)] | None = None
    region: Text | None = Field(default=None, description="For bedrock and vertex.")
    project: Text | None = Field(default=None, description="For vertex.")
    api_version: Text | None = Field(default=None, description="For azure.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.endpoint is None and not self.is_program:
            raise ValueError("endpoint is missing")
        if self.platform:
            apis, needed = _PLATFORMS[self.platform]
            if self.api not in apis:
                raise ValueError(f"on {self.platform}, api must be {' or '.join(apis)}")
            # Left to default to the vendor's name, a reseller would pass for a second opinion.
            if missing := [key for key in (*needed, "made_by") if getattr(self, key) is None]:
                raise ValueError(f"on {self.platform}, {' and '.join(missing)} must be given")
        return self

    def maker(self, name: str) -> str:
        """A program is no second opinion on its maker's API, whatever it is called here."""
        return self.made_by or _PROGRAM_MAKERS.get(self.api, name.lower())

    @property
    def is_program(self) -> bool:
        return self.api in _PROGRAM_MAKERS

    @property
    def destination(self) -> str:
        return self.endpoint or f"{self.api}'s own endpoint"

    @property
    def is_local(self) -> bool:
        return urlparse(self.endpoint or "").hostname in ("localhost", "127.0.0.1", "::1")

    @property
    def route(self) -> dict[str, str | None]:
        return {key: getattr(self, key) for key in ROUTE}


class Rule(Section):
    repo: RepositoryName | None = Field(default=None, description="host/owner/name, or its URL. * matches anything.")
    group: Name | None = Field(default=None, description="A name under groups, in place of repo.")
    allow: Names = Field(default=[], description="Vendors that may see it.")
    deny: Names = Field(default=[], description="Vendors that may not, whatever any other rule says.")
    never_send: Patterns = Field(default=[], description="Files that no vendor sees.")
    reason: str | None = Field(default=None, description="Who decided, and where that is written down.")

    @model_validator(mode="after")
    def _has_one_subject(self) -> Self:
        if (self.repo is None) == (self.group is None):
            raise ValueError("give either repo or group")
        return self

    @property
    def subject(self) -> str:
        return self.repo or f"the group {self.group}"


class Example(Section):
    repo: RepositoryName
    vendor: Name
    expect: Annotated[Literal["allow", "deny"], BeforeValidator(_lower)]


class Requirements(Section):
    protected: Patterns = Field(default=[], description="Paths that no model may edit.")
    second_approval: bool = Field(default=False, description="An explained test change also needs a second person.")
    no_sandbox_exceptions: bool = Field(default=False, description="No settings may widen the sandbox.")
    no_single_maker: bool = Field(default=False, description="No run may be reviewed by its author's maker.")


class PolicyFile(Section):
    """Which repository may be sent to which vendor. Nothing is allowed by default, and a deny wins."""

    version: Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == "1" else value)]
    vendors: dict[Name, Vendor]
    never_send: Patterns = Field(default=[], description="Files that no vendor sees, in any repository.")
    secret_patterns: Annotated[list[Annotated[str, AfterValidator(_expression)]], BeforeValidator(_as_list)] = Field(
        default=[], description="Regular expressions for your own kinds of secret."
    )
    groups: dict[Name, Annotated[list[RepositoryName], BeforeValidator(_as_list)]] = Field(
        default={}, description="Named lists of repositories."
    )
    repositories: Annotated[list[Rule], BeforeValidator(_as_list)] = Field(
        default=[], description="The rules, in any order."
    )
    examples: Annotated[list[Example], BeforeValidator(_as_list)] = Field(
        default=[], description="Checked on every load."
    )
    require: Requirements = Field(default=Requirements(), description="Settings that no repository may loosen.")

    def patterns_of(self, rule: Rule) -> list[str]:
        return [rule.repo] if rule.repo else self.groups.get(rule.group or "", [])

    @cached_property
    def rules_by_pattern(self) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for number, rule in enumerate(self.repositories):
            for pattern in self.patterns_of(rule):
                index.setdefault(pattern, []).append(number)
        return index

    @cached_property
    def wildcards(self) -> list[str]:
        return [pattern for pattern in self.rules_by_pattern if "*" in pattern]
