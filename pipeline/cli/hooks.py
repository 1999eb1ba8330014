import os
import sys
from pathlib import Path

from pipeline.cli import options
from pipeline.cli.parsing import Parameter, group
from pipeline.core.report import Report
from pipeline.guard import installing
from pipeline.guard.agents import AGENTS
from pipeline.guard.rules import Rules
from pipeline.workspace.project import Project


@Parameter("--agent", help="Guard this agent too.", choices=list(AGENTS), many=True, into="agents")
@options.output_format
def install(agents: tuple[str, ...]) -> Report:
    """Add the git hooks, and those of each named agent. Hooks and settings that are there are kept."""
    Rules(project := Project(Path.cwd()))  # a broken rule would block the agent's every call
    notes = list(installing.install(project.repository, list(dict.fromkeys(agents))))
    return Report(
        notes=notes, next=[] if agents else [f"planlock hooks install --agent {'|'.join(AGENTS)}"], judges=False
    )


@options.output_format
def uninstall() -> Report:
    """Remove all of planlock's hooks from this repository, and nothing else."""
    return Report(notes=list(installing.uninstall(Project(Path.cwd()).repository)) or ["there were none"], judges=False)


@Parameter("file", kind=options.existing_file, required=True)
@options.output_format
def commit_msg(file: Path) -> Report:
    """What git runs before a commit. FILE holds the message."""
    from pipeline.guard.git_hooks import before_commit

    return before_commit(_project(), file.read_text("utf-8-sig", errors="replace"))


@options.output_format
def pre_push() -> Report:
    """What git runs before a push. The refs come on stdin, or from pre-commit."""
    from pipeline.guard.git_hooks import before_push

    if ref := os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or os.environ.get("PRE_COMMIT_TO_REF"):
        updates = [(ref, os.environ.get("PRE_COMMIT_TO_REF", ref), os.environ.get("PRE_COMMIT_FROM_REF", ""))]
    else:
        updates = [(words[0], words[1], words[3]) for words in map(str.split, sys.stdin) if len(words) == 4]
    return before_push(_project(), updates)


def _project() -> Project:
    project = Project(Path.cwd())
    project.repository.keep_new_objects_out()
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"):  # git set them for this repository, and no other
        os.environ.pop(name, None)
    return project


hooks = group("Check each commit and push, and guard coding agents.", install, uninstall, commit_msg, pre_push)
