"""The folder that pytest is run from."""

import posixpath

from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.layout import is_test_module
from pipeline.core.text import count, listing
from pipeline.workspace.change import Change
from pipeline.workspace.git import Repository

_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini", "manage.py", "conftest.py")


def beyond_the_suite(folder: str, change: Change) -> list[NotChecked]:
    """A monorepo's other packages have tests of their own, which do not run."""
    if not folder or all(path.startswith(f"{folder}/") for path in change.files):
        return []
    others = [path for path in change.head.entries if is_test_module(path) and not path.startswith(f"{folder}/")]
    reason = (
        f"the change reaches outside {folder} (tests.folder), and {count(len(others), 'test file')} there did not run"
    )
    return [NotChecked(listing(others, 1), reason)] if others else []


def suite_folder(repository: Repository, declared: str) -> str:
    """The top, unless it holds no sign of Python and just one folder beneath it holds a project. "" is the top."""
    if declared:
        folder = posixpath.normpath(declared)
        if folder.startswith(("/", "..")) or not (repository.bare or (repository.root / folder).is_dir()):
            raise PlanlockError(f"tests.folder is {declared}, which is not a folder in this repository")
        return "" if folder == "." else folder
    if repository.bare or any((repository.root / name).exists() for name in (*_MARKS, "tests", "test")):
        return ""
    marked = {posixpath.dirname(path) for path in repository.fields("ls-files", "-z") if path.endswith(_MARKS[:-1])}
    outermost = [folder for folder in marked if not any(folder.startswith(f"{other}/") for other in marked)]
    return outermost[0] if len(outermost) == 1 else ""
