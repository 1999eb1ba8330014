"""The keys of planlock.toml. docs/settings.md describes each one. Tuples, since dataclasses are slow to define."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, NewType

Command = NewType("Command", tuple[str, ...])
NO_COMMAND = Command(())


class TestSettings(NamedTuple):
    python: str = ""
    folder: str = ""
    args: tuple[str, ...] = ()
    command: Command = NO_COMMAND
    verify: Command = NO_COMMAND
    timeout: float = 900
    env: Mapping[str, str] = {}
    pass_env: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    need_withheld: bool = False


class SandboxSettings(NamedTuple):
    ports: tuple[int, ...] = ()
    sockets: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


class SetupSettings(NamedTuple):
    command: Command = NO_COMMAND
    pass_env: tuple[str, ...] = ()


class Parameter(NamedTuple):
    type: Literal["string", "path", "integer", "boolean"] = "string"
    description: str = ""
    choices: tuple[str, ...] = ()
    pattern: str = ""
    minimum: int = 0
    maximum: int | None = None
    flag: str = ""
    optional: bool = False


class Action(NamedTuple):
    command: Command
    description: str = ""
    outputs: tuple[str, ...] = ()
    parameters: Mapping[str, Parameter] = {}
    timeout: float | None = None
    confirm: bool = False


class CommandRule(NamedTuple):
    match: Command
    decision: Literal["allow", "ask", "block"]
    reason: str
    examples: tuple[str, ...]
    counterexamples: tuple[str, ...] = ()


class RoleSettings(NamedTuple):
    planner: str = ""
    implementer: str = ""
    reviewers: tuple[str, ...] = ()


class ModelSettings(NamedTuple):
    input_usd: float | None = None
    output_usd: float | None = None
    context_tokens: int | None = None
    output_tokens: int = 32_000
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class Limits(NamedTuple):
    usd: float = 20
    minutes: float = 120
    rounds: int = 4
    turns: int = 80
    repairs: int = 2
    attempts: int = 5
    silence_seconds: float = 300
    mutation_seconds: float = 180


class ScanSettings(NamedTuple):
    warn: Mapping[str, tuple[str, ...]] = {}  # rule -> paths where it only warns


class CiSettings(NamedTuple):
    report_only: bool = False
    owners: tuple[str, ...] = ()
    mutation: Literal["warn", "block", "off"] = "warn"
    shards: int = 4
    review_blocks: Literal["confirmed", "reproduced", "never"] = "confirmed"
    usd: float = 5
    label: str = "planlock-review"


class Settings(NamedTuple):
    protected: tuple[str, ...] = ()
    generated: tuple[str, ...] = ()
    second_approval: bool = False
    secret_patterns: tuple[str, ...] = ()
    tests: TestSettings = TestSettings()
    sandbox: SandboxSettings = SandboxSettings()
    setup: SetupSettings = SetupSettings()
    actions: Mapping[str, Action] = {}
    commands: tuple[CommandRule, ...] = ()
    roles: RoleSettings = RoleSettings()
    models: Mapping[str, ModelSettings] = {}
    limits: Limits = Limits()
    scan: ScanSettings = ScanSettings()
    ci: CiSettings = CiSettings()
