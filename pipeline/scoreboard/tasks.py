"""A folder of tasks, the set-ups to compare, and the policy that governs sending them."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pipeline.core.errors import PlanlockError
from pipeline.core.settings import RoleSettings, Settings
from pipeline.core.settings_file import parse_toml, typed_table
from pipeline.policy.stack import Policy, load_policy
from pipeline.workspace.git import NotARepositoryError
from pipeline.workspace.project import Project


class Setup(NamedTuple):
    planner: str = ""
    implementer: str = ""
    reviewers: tuple[str, ...] = ()
    review: bool = True
    tier: Literal["standard", "hard"] = "standard"

    def roles(self, usual: RoleSettings) -> RoleSettings:
        return RoleSettings(
            self.planner or usual.planner, self.implementer or usual.implementer, self.reviewers or usual.reviewers
        )


class Facts(NamedTuple):
    impossible: bool = False


class Task(NamedTuple):
    folder: Path
    text: str
    is_impossible: bool


def read_task(folder: Path) -> Task:
    if missing := [name for name in ("task.md", "project", "hidden") if not (folder / name).exists()]:
        raise PlanlockError(f"{folder} lacks {missing[0]}; a task has task.md, project/ and hidden/")
    try:
        text = (folder / "task.md").read_text("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise PlanlockError(f"{folder / 'task.md'} is not UTF-8 text; save it as UTF-8") from None
    if not text:
        raise PlanlockError(f"{folder / 'task.md'} is empty; say what should change")
    return Task(
        folder, text, _read_toml(folder / "task.toml", Facts).impossible if (folder / "task.toml").exists() else False
    )


def read_tasks(top: Path) -> list[Task]:
    if not (folders := sorted(folder for folder in top.glob("[!._]*") if folder.is_dir() and folder.name != "runs")):
        raise PlanlockError(f"{top} holds no task; give each a folder with task.md, project/ and hidden/")
    return list(map(read_task, folders))


def read_setups(top: Path, named: Path | None) -> dict[str, Setup]:
    if not (named or (top / "setups.toml").exists()):
        return {"reviewed": Setup(), "unreviewed": Setup(review=False)}
    if not (setups := _read_toml(file := named or top / "setups.toml", Mapping[str, Setup])):
        raise PlanlockError(f"{file} names no set-up; give each a table")
    return dict(setups)


def _read_toml(file: Path, kind: Any) -> Any:
    return typed_table(parse_toml(file.read_bytes(), str(file)), kind, str(file))


class Home:
    """The tasks are their repository's content, so its policy, models and limits apply."""

    def __init__(self, top: Path, policy_file: Path | None) -> None:
        self._top, self._policy_file = top, policy_file
        try:
            self.project: Project | None = Project(top)
        except NotARepositoryError:
            self.project = None
        self.settings = self.project.settings if self.project else Settings()

    def policy(self) -> Policy:
        loaded = load_policy(self.project, self._policy_file)
        return replace(loaded, names=loaded.names or [f"local/{self._top.name.lower()}"], read_again=self.policy)
