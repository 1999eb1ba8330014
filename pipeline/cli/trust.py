from contextlib import suppress
from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError, RefusedError
from pipeline.core.report import Report
from pipeline.core.text import listing
from pipeline.policy import consent
from pipeline.workspace.project import Project


@Parameter("--yes", help="Agree without being asked.", short="-y")
@options.policy
@options.output_format
def trust(yes: bool, policy: Path | None) -> Report:
    """Consent to the endpoints, key variables and sandbox exceptions that only this repository asks for."""
    project = Project(Path.cwd())
    if not (missing := consent.missing_consent(project.repository, everything_asked(project, policy))):
        return Report(notes=["this repository asks for nothing new"], judges=False)
    if yes:
        consent.record_consent(project.repository, missing)
    elif not consent.ask_consent(project.repository, missing):
        raise PlanlockError(f"nothing was recorded. It asks to {listing(missing, 99)}; to agree, add --yes")
    return Report(notes=[f"allowed: {request}" for request in missing], judges=False)


def everything_asked(project: Project, policy_file: Path | None) -> list[str]:
    from pipeline.policy.stack import load_policy

    requests = consent.sandbox_requests(project.settings) + consent.setup_requests(project.settings)
    with suppress(RefusedError):  # the sandbox's settings need no policy
        policy = load_policy(project, policy_file)
        requests += [
            ask for name in policy.vendors if policy.decide(name).allowed for ask in policy.consent_requests(name)
        ]
    return requests
