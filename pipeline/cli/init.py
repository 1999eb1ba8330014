import json
import os
from importlib.resources import files
from pathlib import Path
from string import Template

from pipeline.cli import options, workflows
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.layout import POLICY_FILE, SETTINGS_FILE
from pipeline.core.report import Report
from pipeline.core.settings_file import settings_table
from pipeline.policy.identity import names_of
from pipeline.workspace.git import Repository


@Parameter(
    "--allow",
    help="A vendor that may see this repository. Without it, none may.",
    choices=("anthropic", "openai"),
    many=True,
)
@Parameter("--ci", help="Also write the jobs that check pull requests.")
@Parameter("--forge", help="For --ci. Default: the remote's.", choices=("github", "gitlab", "gitea"))
@Parameter("--source", "REPO@REF", "Where those jobs get planlock. Default: where yours came from.")
@options.output_format
def init(allow: tuple[str, ...], ci: bool, forge: str | None, source: str | None) -> Report:
    """Write a starting policy and settings. Files that exist are left as they are."""
    repository = Repository(Path.cwd())
    if repository.bare:
        raise PlanlockError("a bare repository has no place for these files; run this in a clone")
    names = names_of(repository)
    values = {"repository": json.dumps(names[0]), "allowed": ", ".join(dict.fromkeys(allow))}
    is_python = any((repository.root / name).exists() for name in ("pyproject.toml", "setup.py", "manage.py"))
    uses_vitest = not is_python and b'"vitest"' in (repository.read_working_file("package.json") or b"")
    values["unless_vitest"] = "" if uses_vitest else "# "
    existing = {
        POLICY_FILE: repository.read_working_file(POLICY_FILE),
        SETTINGS_FILE: settings_table(repository.read_working_file),
    }
    report = Report(judges=False, next=["planlock doctor"])
    for path, found in existing.items():
        if found is not None:
            report.notes.append(f"kept your {'policy' if path == POLICY_FILE else 'settings'} as it is")
            continue
        template = (files("pipeline.cli") / "starters" / Path(path).name).read_text("utf-8")
        (repository.root / path).parent.mkdir(exist_ok=True)
        (repository.root / path).write_text(Template(template).substitute(values), "utf-8")
        report.notes.append(f"wrote {path}")
    if not allow and existing[POLICY_FILE] is None:
        report.notes.append(f"no vendor may see {names[0]} yet: list the approved ones after `allow:` in {POLICY_FILE}")
    if ci or forge or source:
        _add_jobs(repository, forge or workflows.forge_of(repository), source, report)
    return report


def _add_jobs(repository: Repository, forge: str, source: str | None, report: Report) -> None:
    wanted = workflows.workflows(repository, forge, source)
    if forge == "gitlab" and (existing := repository.read_working_file(".gitlab-ci.yml")) is None:
        wanted[".gitlab-ci.yml"] = workflows.GITLAB_INCLUDE
    elif forge == "gitlab" and b"planlock.yml" not in (existing or b""):
        report.notes.append("add `- local: .gitlab/planlock.yml` under `include:` in .gitlab-ci.yml")
        report.notes.append("let your own jobs run in merge request pipelines too, or a merge will wait only for these")
    for path, text in wanted.items():
        if os.path.lexists(file := repository.root / path):
            report.notes.append(f"kept your {path} as it is")
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")
        todo = f"; replace {workflows.PLACEHOLDER} with where you keep planlock" * (workflows.PLACEHOLDER in text)
        report.notes.append(f"wrote {path}{todo}")
    report.notes.append("see that the execute job installs all that your tests need")
