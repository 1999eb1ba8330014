"""A repository with the settings that govern it. A change never judges itself, so they come from the default branch."""

from functools import cached_property
from pathlib import Path

from pipeline.core.errors import PlanlockError
from pipeline.core.layout import POLICY_FILE, PROMPTS_FOLDER, in_ci
from pipeline.core.settings import Settings
from pipeline.core.settings_file import load_settings
from pipeline.workspace.git import Repository
from pipeline.workspace.trees import Tree


class Project:
    def __init__(self, folder: Path) -> None:
        self.repository = Repository(folder)

    @cached_property
    def default_tree(self) -> Tree | None:
        branch = self.repository.default_branch
        return Tree.of_commit(self.repository, branch) if branch else None

    def default_trees(self) -> dict[str, Tree]:
        """The default branch's tip at this moment; outside CI, also the local one's, if it is ahead."""
        repository = self.repository
        if (default := repository.default_branch) is None:
            return {}
        named = repository.lines("rev-parse", "--symbolic-full-name", default)[0]
        local = f"refs/heads/{named.removeprefix('refs/remotes/origin/')}"
        is_ahead = not in_ci() and repository.find_commit(local) and not repository.is_ancestor(local, named)
        return {ref.split("/", 2)[2]: Tree.of_commit(repository, ref) for ref in [named, local][: 2 if is_ahead else 1]}

    def read_merged(self, path: str) -> bytes | None:
        return self.default_tree.read(path) if self.default_tree else None

    def read_trusted(self, path: str) -> bytes | None:
        return self.read_merged(path) if self.is_configured else self.repository.read_working_file(path)

    @cached_property
    def is_configured(self) -> bool:
        """Outside CI, the working tree's settings and prompts serve until the default branch has any, or a policy."""
        if in_ci() or self._merged_settings or self.read_merged(POLICY_FILE) is not None:
            return True
        return bool(self.default_tree and self.repository.read_object(f"{self.default_tree.id}:{PROMPTS_FOLDER}"))

    @cached_property
    def settings(self) -> Settings:
        own = None if self.is_configured else load_settings(self.repository.read_working_file)
        return own or self._merged_settings or Settings()

    @property
    def has_unmerged_settings(self) -> bool:
        """Whether the working tree has settings that are not the ones in force."""
        try:
            return self.is_configured and load_settings(self.repository.read_working_file) != self._merged_settings
        except PlanlockError:
            return True

    @cached_property
    def _merged_settings(self) -> Settings | None:
        return load_settings(self.read_merged)
