"""Where things are, in a repository and on the user's machine."""

import os
import re
from pathlib import Path

POLICY_FILE = "policy/vendors.yaml"
SETTINGS_FILE = "planlock.toml"
PROMPTS_FOLDER = "prompts/planlock"
RUNS_FOLDER = "runs"
MANAGED_POLICY = Path("/etc/planlock/vendors.yaml")

_CI_FLAGS = ("CI", "GITHUB_ACTIONS", "GITEA_ACTIONS", "GITLAB_CI")
_TEST_SIDE = re.compile(
    r"(^|/)(tests?|__tests__|__snapshots__|__mocks__|testdata|test_data|goldens?|[a-z0-9]+[_-]tests)/"
    r"|^(testing|spec|fixtures)/"
    r"|(^|/)(test_[^/]*\.py|[^/]*_test\.(py|go)|tests\.py|conftest\.py|[^/]*\.(test|spec)\.[^/]+)$"
    r"|(^|/)(e2e|testutils?|test[-_](utils?|helpers?|support)|src/[a-z]+Test|src/testFixtures|[\w.]+\.Tests?)/"
    r"|(^|/)(tests?\.(rs|[cm]?[jt]s)|(test[-_]?(utils?|helpers?)|(jest|vitest)[.-]setup|setupTests)\.(py|go|rs|[cm]?[jt]sx?))$"
    r"|([a-z0-9](Tests?|Spec|IT)\.(kt|scala|groovy|cs|php|swift)|\.(cy|e2e|test-d)\.[cm]?[jt]sx?)$"
    r"|[_-](tests?\.(py|rs|exs|dart|c|cc|cpp)|(tests?|spec)\.(rb|lua|[cm]?[jt]sx?))$"
)
_TEST_MODULE = re.compile(r"(^|/)(test_[^/]*\.py|[^/]*_test\.py|[^/]*\.(test|spec)\.[cm]?[jt]sx?)$")


def is_test_side(path: str) -> bool:
    """Whether a path is, by its name, a test or something that only tests use."""
    return _TEST_SIDE.search(path) is not None


def is_test_module(path: str) -> bool:
    return _TEST_MODULE.search(path) is not None


def config_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "planlock"


def chosen_policy(named: Path | None) -> Path | None:
    return named or (Path(path) if (path := os.environ.get("PLANLOCK_POLICY")) else None)


def outside_policies(chosen: Path | None) -> list[Path]:
    """The managed policy and the user's, where they exist."""
    return [path for path in (MANAGED_POLICY, chosen or config_folder() / "vendors.yaml") if os.path.lexists(path)]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "planlock"


def in_ci() -> bool:
    return any(os.environ.get(name, "").lower() in ("1", "true") for name in _CI_FLAGS)
