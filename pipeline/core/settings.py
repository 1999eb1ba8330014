"""The keys of planlock.toml. docs/settings.md describes each one."""

from dataclasses import dataclass, field
from typing import Literal, NewType

Command = NewType("Command", tuple[str, ...])
NO_COMMAND = Command(())


@dataclass(frozen=True)
class TestSettings:
    python: str = ""
    folder: str = ""
    args: tuple[str, ...] = ()
    command: Command = NO_COMMAND
    verify: Command = NO_COMMAND
    timeout: float = 900
    env: dict[str, str] = field(default_factory=dict)
    pass_env: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    need_withheld: bool = False


@dataclass(frozen=True)
class SandboxSettings:
    ports: tuple[int, ...] = ()
    sockets: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()


@dataclass(frozen=True)
class SetupSettings:
    command: Command = NO_COMMAND
    pass_env: tuple[str, ...] = ()


@dataclass(frozen=True)
class Action:
    command: Command
    description: str = ""
    outputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class RoleSettings:
    planner: str = ""
    implementer: str = ""
    reviewers: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModelSettings:
    input_usd: float | None = None
    output_usd: float | None = None
    context_tokens: int | None = None
    output_tokens: int = 32_000
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


@dataclass(frozen=True)
class Limits:
    usd: float = 20
    minutes: float = 120
    rounds: int = 4
    turns: int = 80
    repairs: int = 2
    attempts: int = 5
    silence_seconds: float = 300
    mutation_seconds: float = 180


@dataclass(frozen=True)
class ScanSettings:
    warn: dict[str, tuple[str, ...]] = field(default_factory=dict)  # rule -> paths where it only warns


@dataclass(frozen=True)
class Settings:
    protected: tuple[str, ...] = ()
    second_approval: bool = False
    secret_patterns: tuple[str, ...] = ()
    tests: TestSettings = field(default_factory=TestSettings)
    sandbox: SandboxSettings = field(default_factory=SandboxSettings)
    setup: SetupSettings = field(default_factory=SetupSettings)
    actions: dict[str, Action] = field(default_factory=dict)
    roles: RoleSettings = field(default_factory=RoleSettings)
    models: dict[str, ModelSettings] = field(default_factory=dict)
    limits: Limits = field(default_factory=Limits)
    scan: ScanSettings = field(default_factory=ScanSettings)
