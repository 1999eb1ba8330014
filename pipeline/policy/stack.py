"""Every policy that applies here. Each one present must allow, so no flag or local file widens a managed one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from pipeline.core import layout
from pipeline.core.digests import digest
from pipeline.core.errors import RefusedError
from pipeline.core.layout import POLICY_FILE
from pipeline.policy.decision import Decision, Place, decide, denial, withheld_patterns
from pipeline.policy.identity import names_of
from pipeline.policy.reading import examine, read_policy
from pipeline.policy.schema import PolicyFile, Requirements, Vendor
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree

_OFFICIAL = {
    ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    ("https://api.openai.com/v1", "OPENAI_API_KEY"),
}
_OWN_CREDENTIALS = {  # by program; None is its login
    "claude-code": (None, "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"),
    "codex": (None, "OPENAI_API_KEY", "CODEX_API_KEY"),
}


@dataclass(frozen=True)
class Layer:
    path: str
    content: bytes
    branch: str | None = None
    from_repository: bool = False

    @property
    def source(self) -> str:
        return f"{self.branch}:{self.path}" if self.branch else self.path

    @property
    def file(self) -> PolicyFile:
        return read_policy(self.content, self.source)

    def line_of(self, place: Place) -> int | None:
        return examine(self.content).document.position(place)[0] if place else None

    def cite(self, place: Place = ()) -> str:
        return self.path + f":{self.line_of(place)}" * bool(place) + f" on {self.branch}" * bool(self.branch)


@dataclass(frozen=True)
class Ruling:
    allowed: bool
    reason: str
    layer: Layer
    place: Place

    @property
    def why(self) -> str:
        return f"{self.layer.cite(self.place)}: {self.reason}"


@dataclass(frozen=True)
class Policy:
    names: list[str]
    layers: list[Layer]  # the most trusted first
    unmerged: list[Layer]  # the change's own versions: their denies apply at once, their allows never
    read_again: Callable[[], "Policy"] | None = None

    @cached_property
    def digest(self) -> str:
        return digest([layer.content.hex() for layer in self.layers + self.unmerged])

    @cached_property
    def withheld(self) -> dict[str, str]:
        """Each never_send pattern, with where it is written."""
        layers = reversed(self.layers + self.unmerged)
        return {p: layer.cite(at) for layer in layers for p, at in withheld_patterns(layer.file, self.names).items()}

    @property
    def never_send(self) -> tuple[str, ...]:
        return tuple(sorted(self.withheld))

    @property
    def secret_patterns(self) -> list[str]:
        return sorted({pattern for layer in self.layers + self.unmerged for pattern in layer.file.secret_patterns})

    @property
    def requirements(self) -> Requirements:
        """The strictest of all."""
        asked = [layer.file.require for layer in self.layers]
        flags = {
            key: any(getattr(one, key) for one in asked) for key in Requirements.model_fields if key != "protected"
        }
        return Requirements(protected=[path for one in asked for path in one.protected], **flags)

    @property
    def vendors(self) -> dict[str, Vendor]:
        return self.layers[0].file.vendors

    def about(self, name: str) -> "Policy":
        return replace(self, names=[name])

    def decide(self, vendor: str, model: str | None = None) -> Ruling:
        answers = [(layer, self._ask(layer, vendor, model)) for layer in self.layers]
        answers += [(layer, found) for layer in self.unmerged if (found := denial(layer.file, self.names, vendor))]
        layer, answer = next((pair for pair in answers if not pair[1].allowed), answers[0])
        return Ruling(answer.allowed, answer.why, layer, answer.place)

    def require(self, vendor: str, model: str) -> Ruling:
        """As the policy is at this moment, which may be later than when the work began."""
        now = self.read_again() if self.read_again else self
        if not (ruling := now.decide(vendor, model)).allowed:
            raise RefusedError(f"nothing may go to {vendor}/{model}: {ruling.why}")
        stricter = not {*now.withheld, *now.secret_patterns} <= {*self.withheld, *self.secret_patterns}
        if stricter or now.vendors[vendor].route != self.vendors[vendor].route:
            raise RefusedError("the policy has changed since this began; resume, or start again, to go on under it")
        return ruling

    def consent_requests(self, name: str) -> list[str]:
        """What is unusual about a vendor, when only the repository vouches for it."""
        vendor = self.vendors[name]
        official = (vendor.endpoint, vendor.key_env) in _OFFICIAL
        official |= not vendor.endpoint and vendor.key_env in _OWN_CREDENTIALS[vendor.api]
        if (official and not vendor.proxy and not vendor.ca_file) or not self.layers[0].from_repository:
            return []
        ways = {"with the key in": vendor.key_env, "through": vendor.proxy, "trusting": vendor.ca_file}
        ways |= {"in the project": vendor.project, "in the region": vendor.region}
        ways |= {"with your login to": vendor.api} if vendor.is_program and not vendor.key_env else {}
        return [f"send code to {vendor.destination!r}" + "".join(f" {way} {it!r}" for way, it in ways.items() if it)]

    def _ask(self, layer: Layer, name: str, model: str | None) -> Decision:
        if not (decision := decide(layer.file, self.names, name, date.today())).allowed:
            return decision
        vendor, used = layer.file.vendors[name], self.vendors.get(name)
        if model and model not in vendor.models:
            return Decision(False, f"{model} is not among the models of {name}", ("vendors", name, "models"))
        if used and (vendor.destination, vendor.project) != (used.destination, used.project):
            why = f"it approves {name} at {vendor.destination}, and not at {used.destination}"
            return Decision(False, why, ("vendors", name, "endpoint"))
        return decision


def find_layers(
    project: Project | None, named: Path | None, head: Tree | None = None
) -> tuple[list[Layer], list[Layer]]:
    """The policies in force, and the change's own versions. None has been read yet."""
    chosen = layout.chosen_policy(named)
    if chosen and not chosen.is_file():
        raise RefusedError(f"there is no policy file at {chosen}; check --policy or PLANLOCK_POLICY")
    try:
        layers = [Layer(str(path), path.read_bytes()) for path in layout.outside_policies(chosen)]
    except OSError as error:
        raise RefusedError(f"cannot read the policy {error.filename}: {error.strerror}") from None
    if project is None:
        return layers, []
    merged = {tree.read(POLICY_FILE): branch for branch, tree in project.default_trees().items()}
    layers += [Layer(POLICY_FILE, text, branch, True) for text, branch in merged.items() if text is not None]
    own = project.repository.read_working_file(POLICY_FILE)
    if own is not None and not any(merged) and not layout.in_ci():
        return [*layers, Layer(POLICY_FILE, own, from_repository=True)], []
    versions = {own, head.read(POLICY_FILE) if head else None}.difference(merged)
    return layers, [Layer(POLICY_FILE, text) for text in sorted(filter(None, versions))]


def load_policy(project: Project | None, named: Path | None = None, head: Tree | None = None) -> Policy:
    layers, unmerged = find_layers(project, named, head)
    if not layers:
        raise RefusedError(f"there is no vendor policy, so nothing may be sent; `planlock init` writes {POLICY_FILE}")
    for layer in layers + unmerged:
        read_policy(layer.content, layer.source)  # a defect in any of them refuses everything
    names = names_of(project.repository) if project else []
    return Policy(names, layers, unmerged, lambda: load_policy(project, named, head))
