import sys

from pipeline.policy.consent import require_consent, sandbox_requests
from pipeline.policy.requirements import apply_requirements
from pipeline.workspace.bench import Bench
from pipeline.workspace.interpreter import find_interpreter
from pipeline.workspace.project import Project
from pipeline.workspace.sandbox.runner import working_sandbox
from pipeline.workspace.suite_folder import suite_folder
from pipeline.workspace.withholding import Withholding


def open_bench(
    project: Project, python: str | None, withholding: Withholding | None = None, *, for_tests: bool = True
) -> Bench:
    """A place to run this project's tests, once the user has agreed to whatever its settings widen."""
    apply_requirements(project)
    if project.has_unmerged_settings:
        print(
            "using the default branch's settings; those in the working tree apply once they are there", file=sys.stderr
        )
    repository, settings = project.repository, project.settings
    require_consent(repository, sandbox_requests(settings))
    if not python and (python := settings.tests.python) and "/" in python and not python.startswith("~"):
        python = str(repository.root / python)
    folder = suite_folder(repository, settings.tests.folder)
    interpreter = find_interpreter(repository, python, folder)
    bench = Bench(repository, settings, interpreter, working_sandbox(), folder, withholding)
    if for_tests:
        bench.require_runner()
    return bench
