"""Every policy that applies here. Each one present must allow, so no flag or local file widens a managed one."""

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pipeline.core.digests import digest
from pipeline.core.errors import RefusedError
from pipeline.core.layout import POLICY_FILE, config_folder
from pipeline.policy.decision import Decision, decide, denial, rules_for
from pipeline.policy.identity import names_of
from pipeline.policy.reading import read_policy
from pipeline.policy.schema import PolicyFile, Vendor
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree

MANAGED_POLICY = Path("/etc/planlock/vendors.yaml")
_OFFICIAL = {
    ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}


@dataclass(frozen=True)
class Layer:
    source: str
    file: PolicyFile
    from_repository: bool = False


@dataclass(frozen=True)
class Policy:
    names: list[str]
    layers: list[Layer]  # the most trusted first
    unmerged: list[Layer]  # the change's own versions: their denies apply at once, their allows never

    @property
    def digest(self) -> str:
        return digest([layer.file.model_dump(mode="json") for layer in self.layers + self.unmerged])

    @property
    def never_send(self) -> tuple[str, ...]:
        files = [layer.file for layer in self.layers + self.unmerged]
        sections = [file.never_send for file in files]
        sections += [rule.never_send for file in files for rule in rules_for(file, self.names)]
        return tuple(sorted({pattern for patterns in sections for pattern in patterns}))

    @property
    def vendors(self) -> dict[str, Vendor]:
        return self.layers[0].file.vendors

    def decide(self, vendor: str, model: str | None = None) -> Decision:
        answers = [(layer, denial(layer.file, self.names, vendor)) for layer in self.unmerged]
        answers += [(layer, self._ask(layer, vendor, model)) for layer in self.layers]
        given = [Decision(answer.allowed, f"{layer.source}: {answer.why}") for layer, answer in answers if answer]
        return next((answer for answer in given if not answer.allowed), given[0])

    def require(self, vendor: str, model: str) -> Decision:
        if not (decision := self.decide(vendor, model)).allowed:
            raise RefusedError(f"nothing may go to {vendor}/{model}: {decision.why}")
        return decision

    def consent_requests(self, name: str) -> list[str]:
        """What is unusual about a vendor, when only the repository vouches for it."""
        vendor = self.vendors[name]
        usual = (vendor.endpoint, vendor.key_env) in _OFFICIAL and not vendor.proxy and not vendor.ca_file
        if usual or not self.layers[0].from_repository or not vendor.endpoint:
            return []
        ways = {"with the key in": vendor.key_env, "through": vendor.proxy, "trusting": vendor.ca_file}
        return [f"send code to {vendor.endpoint!r}" + "".join(f" {way} {it!r}" for way, it in ways.items() if it)]

    def _ask(self, layer: Layer, name: str, model: str | None) -> Decision:
        if not (decision := decide(layer.file, self.names, name, date.today())).allowed:
            return decision
        vendor = layer.file.vendors[name]
        if model and model not in vendor.models:
            return Decision(False, f"{model} is not among the models of {name}")
        if name in self.vendors and vendor.endpoint != self.vendors[name].endpoint:
            return Decision(False, f"it approves {name} at {vendor.endpoint}, not at {self.vendors[name].endpoint}")
        return decision


def load_policy(project: Project, named: Path | None = None, head: Tree | None = None) -> Policy:
    chosen = named or (Path(path) if (path := os.environ.get("PLANLOCK_POLICY")) else None)
    if chosen and not chosen.is_file():
        raise RefusedError(f"there is no policy file at {chosen}; check --policy or PLANLOCK_POLICY")
    outside = [path for path in (MANAGED_POLICY, chosen or config_folder() / "vendors.yaml") if path.exists()]
    try:
        layers = [Layer(str(path), read_policy(path.read_bytes(), str(path))) for path in outside]
    except OSError as error:
        raise RefusedError(f"cannot read the policy {error.filename}: {error.strerror}") from None
    if (trusted := project.read_trusted(POLICY_FILE)) is not None:
        branch = project.repository.default_branch if project.read_merged(POLICY_FILE) is not None else None
        source = f"{POLICY_FILE} on {branch.split('/', 2)[2]}" if branch else POLICY_FILE
        layers.append(Layer(source, read_policy(trusted, source), from_repository=True))
    if not layers:
        raise RefusedError(f"there is no vendor policy, so nothing may be sent; `planlock init` writes {POLICY_FILE}")
    versions = {project.repository.read_working_file(POLICY_FILE), head.read(POLICY_FILE) if head else None} - {trusted}
    unmerged = [Layer(POLICY_FILE, read_policy(text, POLICY_FILE)) for text in sorted(filter(None, versions))]
    return Policy(names_of(project.repository), layers, unmerged)
