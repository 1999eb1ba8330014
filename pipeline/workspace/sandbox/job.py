"""What a sandbox back end is asked to do."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Job:
    argv: list[str]
    cwd: str
    env: dict[str, str]
    readable: list[str]
    writable: list[str]
    ports: list[int] = field(default_factory=list)  # TCP services on this machine's loopback
    sockets: list[str] = field(default_factory=list)  # Unix sockets, or folders of them
    network: bool = False  # only for installing approved packages
