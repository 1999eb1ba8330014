"""What the policies require even of commands that send nothing, and so need none."""

from pathlib import Path

from pipeline.core import layout
from pipeline.core.errors import RefusedError
from pipeline.core.text import listing
from pipeline.policy.consent import sandbox_exceptions
from pipeline.workspace.project import Project


def apply_requirements(project: Project, named: Path | None = None) -> None:
    """Tighten the project's settings as any policy in force requires."""
    chosen, in_repository = layout.chosen_policy(named), project.repository.root / layout.POLICY_FILE
    if not (
        chosen or layout.outside_policies(None) or in_repository.exists() or project.read_merged(layout.POLICY_FILE)
    ):
        return
    from pipeline.policy.reading import examine  # late: pydantic takes longer than many a check
    from pipeline.policy.stack import Policy, find_layers

    # Only a broken managed policy stops these commands: the others' authors could as well have required nothing.
    layers = find_layers(project, named)[0]
    policy = Policy(
        [], [one for one in layers if one.path == str(layout.MANAGED_POLICY) or examine(one.content).file], []
    )
    required, settings = policy.requirements, project.settings
    if required.no_sandbox_exceptions and (asked := sandbox_exceptions(settings)):
        raise RefusedError(f"the policy allows no sandbox exceptions, but the settings ask to {listing(asked)}")
    project.settings = settings._replace(
        protected=tuple(dict.fromkeys([*settings.protected, *required.protected])),
        secret_patterns=tuple(dict.fromkeys([*settings.secret_patterns, *policy.secret_patterns])),
        second_approval=settings.second_approval or required.second_approval,
    )
