"""Which model does which job. Nobody reviews work by their own maker."""

from dataclasses import dataclass

from pipeline.core.errors import RefusedError
from pipeline.core.settings import RoleSettings
from pipeline.policy.stack import Policy


@dataclass(frozen=True)
class Role:
    vendor: str
    model: str
    maker: str

    def __str__(self) -> str:
        return f"{self.vendor}/{self.model}"


@dataclass(frozen=True)
class Roles:
    planner: Role
    implementer: Role
    plan_reviewer: Role
    diff_reviewers: list[Role]

    @property
    def shared_maker(self) -> str | None:
        """The maker that reviews its own work, if one does."""
        pairs = [(self.planner, self.plan_reviewer), (self.implementer, self.diff_reviewers[0])]
        return next((author.maker for author, reviewer in pairs if author.maker == reviewer.maker), None)

    @property
    def everyone(self) -> list[Role]:
        return list(dict.fromkeys([self.planner, self.implementer, self.plan_reviewer, *self.diff_reviewers]))


def assign_roles(policy: Policy, chosen: RoleSettings, *, single_maker: bool = False) -> Roles:
    """With `single_maker`, a model may review its own maker's work where no other can."""
    author = planner(policy, chosen)
    implementer = _named(policy, chosen.implementer) if chosen.implementer else author
    candidates = reviewers(policy, chosen)

    def outside(author: Role) -> list[Role]:
        if others := [role for role in candidates if role.maker != author.maker]:
            return others
        if single_maker and not policy.requirements.no_single_maker:
            return candidates
        fix = "name another maker's in roles.reviewers" if chosen.reviewers else "allow a second maker in the policy"
        forbidden = policy.requirements.no_single_maker
        fix += " (the policy forbids single-maker runs)" if forbidden else ", or accept one opinion with --single-maker"
        raise RefusedError(f"every reviewer is made by {author.maker}, like {author}, whose work it judges; {fix}")

    return Roles(author, implementer, outside(author)[0], outside(implementer))


def planner(policy: Policy, chosen: RoleSettings) -> Role:
    return _named(policy, chosen.planner) if chosen.planner else one_per_maker(policy)[0]


def reviewers(policy: Policy, chosen: RoleSettings) -> list[Role]:
    return list(dict.fromkeys(_named(policy, name) for name in chosen.reviewers)) or one_per_maker(policy)


def one_per_maker(policy: Policy) -> list[Role]:
    by_maker: dict[str, Role] = {}
    for vendor in policy.vendors:
        if model := _first_allowed_model(policy, vendor):
            role = _role(policy, vendor, model)
            by_maker.setdefault(role.maker, role)
    if not by_maker:
        reasons = [policy.decide(name, vendor.models[0]).why for name, vendor in policy.vendors.items()]
        raise RefusedError(f"no vendor is allowed for this repository: {'; '.join(reasons) or 'none is defined'}")
    return list(by_maker.values())


def _named(policy: Policy, name: str) -> Role:
    vendor, _, model = name.partition("/")
    vendor = vendor.lower()
    if vendor not in policy.vendors:
        raise RefusedError(
            f"the settings give a role to {vendor}, which the policy does not define; write vendor/model"
        )
    model = model or _first_allowed_model(policy, vendor) or policy.vendors[vendor].models[0]
    policy.require(vendor, model)
    return _role(policy, vendor, model)


def _first_allowed_model(policy: Policy, vendor: str) -> str | None:
    return next((model for model in policy.vendors[vendor].models if policy.decide(vendor, model).allowed), None)


def _role(policy: Policy, vendor: str, model: str) -> Role:
    return Role(vendor, model, policy.vendors[vendor].maker(vendor))
