"""A repository with the settings that govern it. A change never judges itself, so they come from the default branch."""

from functools import cached_property
from pathlib import Path

from pipeline.core.layout import in_ci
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

    def read_merged(self, path: str) -> bytes | None:
        return self.default_tree.read(path) if self.default_tree else None

    def read_trusted(self, path: str) -> bytes | None:
        """The default branch's file. Outside CI the working tree's serves until the default branch has one."""
        merged = self.read_merged(path)
        return merged if merged is not None or in_ci() else self.repository.read_working_file(path)

    @cached_property
    def merged_settings(self) -> Settings | None:
        return load_settings(self.read_merged)

    @cached_property
    def settings(self) -> Settings:
        if self.merged_settings or in_ci():
            return self.merged_settings or Settings()
        return load_settings(self.repository.read_working_file) or Settings()
