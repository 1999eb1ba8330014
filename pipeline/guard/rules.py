"""What an agent may not touch here. It is worked out once for each content, since a hook has no time for it."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.core import layout
from pipeline.core.patterns import PathTest, anchored, expressions, matcher_of
from pipeline.core.settings import Command, CommandRule, Settings
from pipeline.workspace.cache import Cached
from pipeline.workspace.project import Project

# From a project's top or the home folder. Whoever edits one of these can switch the guard off.
AGENT_FILES = (
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".claude.json", ".mcp.json"),
    *(".codex/hooks.json", ".codex/config.toml", ".codex/hooks", ".gemini/settings.json", ".gemini/hooks"),
    *(".factory/hooks.json", ".factory/settings.json", ".factory/settings.local.json", ".factory/hooks"),
    *(".pre-commit-config.yaml", ".husky", ".gitconfig", ".config/git/config"),
)
_PARTLY_LOCKED = ("pyproject.toml", "tox.ini", "setup.cfg")


class Patterns:
    def __init__(self, saved: list[Any]) -> None:
        self.for_git: list[str] = [f"--exclude={anchored(pattern)}" for pattern in saved[0]]
        self.match: PathTest = matcher_of(saved[1])
        self.written: tuple[str, ...] = tuple(saved[0])


class Rules:
    def __init__(self, project: Project | None) -> None:
        self._project = project
        outside = layout.outside_policies(layout.chosen_policy(None))
        cached = Cached(
            "guard-rules", _own_stamp(), [(str(path), path.read_bytes().hex()) for path in outside], self._sources()
        )
        if (saved := cached.load()) is None:
            cached.save(saved := _work_out(project))
        self.protected, self.never_send = Patterns(saved["protected"]), Patterns(saved["never_send"])
        self.commands = [CommandRule(Command(tuple(row[0])), *row[1:]) for row in saved["commands"]]
        self.secret_patterns: tuple[str, ...] = tuple(saved["secrets"])
        self.hooks_folder: str | None = saved["hooks"]

    @cached_property
    def locked(self) -> dict[str, str]:
        """Each file, with the commit of its lock."""
        if not (repository := self._project and self._project.repository) or not (
            head := repository.find_commit("HEAD")
        ):
            return {}
        memory = [
            (file.name, file.stat().st_size) for file in sorted((repository.git_folder / "planlock").glob("*locks*"))
        ]
        merged = repository.default_branch and repository.find_commit(repository.default_branch)
        cached = Cached("guard-locks", _own_stamp(), head, merged, memory)
        if (files := cached.load()) is None:
            from pipeline.checks.locks import history
            from pipeline.guard.open_locks import work_so_far

            locks = history.in_force(history.lock_commits(work_so_far(repository, head)))
            whole = ((path, found.commit) for found in locks for path in (*found.lock.covered, *found.lock.harness))
            cached.save(files := {path: commit for path, commit in whole if not path.endswith(_PARTLY_LOCKED)})
        return dict(files)

    def _sources(self) -> object:
        if self._project is None:
            return None
        project, repository = self._project, self._project.repository
        names = (layout.SETTINGS_FILE, "pyproject.toml", layout.POLICY_FILE)
        files = [
            (read(name) or b"").hex() for name in names for read in (project.read_merged, repository.read_working_file)
        ]
        with suppress(OSError):
            files.append((repository.git_folder / "config").read_bytes().hex())  # its remotes are its name in a policy
        return [str(repository.root), layout.in_ci(), files]


def _own_stamp() -> int:
    return Path(__file__).stat().st_mtime_ns


def _work_out(project: Project | None) -> dict[str, Any]:
    from pipeline.checks.protected import protected_patterns
    from pipeline.guard.command_rules import require_sound
    from pipeline.policy.requirements import apply_requirements
    from pipeline.policy.stack import find_layers, load_policy

    never_send = list(load_policy(project).never_send) if find_layers(project, None)[0] else []
    if project:
        apply_requirements(project)
    require_sound((settings := project.settings if project else Settings()).commands)
    protected = protected_patterns(
        settings,
        lambda path: bool(
            project and (project.read_merged(path) or project.repository.read_working_file(path)) is not None
        ),
    )
    return {
        "protected": [protected, expressions(protected)],
        "never_send": [never_send, expressions(never_send)],
        "commands": settings.commands,
        "secrets": settings.secret_patterns,
        "hooks": project and str(project.repository.hooks_folder),
    }
