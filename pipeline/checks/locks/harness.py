"""The files that decide how tests are collected and judged."""

import ast
import configparser
import posixpath
import re
from collections.abc import Iterable

from pipeline.core.digests import digest
from pipeline.core.errors import PlanlockError
from pipeline.core.settings import Settings
from pipeline.core.settings_file import parse_toml
from pipeline.workspace.trees import Tree

OWN_SETTINGS = "(planlock's test settings)"
_WHOLE_FILES = re.compile(r"\.?pytest\.(ini|toml)|(vitest|vite|jest)\.(config|workspace|setup)\.\w+|\.mocharc\.\w+")
_INI_SECTIONS = {"tox.ini": "pytest", "setup.cfg": "tool:pytest"}
_SHADOWS = re.compile(
    r"(^|/)((_?pytest|pluggy|unittest|sitecustomize|usercustomize)(\.py[cd]?|\.[^/]*so|/__init__\.py)"
    r"|[^/]+\.(dist|egg)-info/entry_points\.txt)$"
)
_COLLECTION_NAMES = ("collect_ignore", "pytest_", "pytestmark")


def folders_above(paths: Iterable[str]) -> set[str]:
    """With "" for the top."""
    return {"/".join(path.split("/")[:end]) for path in paths for end in range(path.count("/") + 1)}


def settings_digests(tree: Tree, check_files: list[str]) -> dict[str, str]:
    """Only the part of each file that concerns tests, so that a task can still add a dependency."""
    folders = folders_above(check_files)
    nearby = [path for path in tree.entries if posixpath.dirname(path) in folders]
    return {path: digest(part)[:16] for path in nearby if (part := _test_settings(tree, path)) is not None}


def own_settings_digest(settings: Settings) -> str:
    tests = settings.tests
    return digest(
        [tests.command, tests.folder, tests.need_withheld, tests.args, tests.verify, tests.env, settings.scan._asdict()]
    )[:16]


def shadows_the_runner(path: str, tree: Tree) -> bool:
    """A module that Python would load in place of pytest, or at start-up. Inside a package, it is only a name."""
    found = _SHADOWS.search(path)
    return found is not None and f"{path[: found.start(2)]}__init__.py" not in tree.entries


def acts_on_every_test(conftest: bytes) -> bool:
    """Whether a conftest does more than offer fixtures and helpers to the tests that ask for them."""
    try:
        return not all(map(_is_inert, ast.parse(conftest).body))
    except (SyntaxError, ValueError):
        return True


def _is_inert(statement: ast.stmt) -> bool:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            decorators = " ".join(map(ast.unparse, statement.decorator_list))
            return not statement.name.startswith("pytest_") and "autouse" not in decorators
        case ast.Import() | ast.ImportFrom():
            return not any((name.asname or name.name).startswith(("*", *_COLLECTION_NAMES)) for name in statement.names)
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return not name.startswith(_COLLECTION_NAMES)
        case ast.ClassDef() | ast.Expr(value=ast.Constant()) | ast.Pass():
            return True
        case ast.If():
            return all(map(_is_inert, statement.body + statement.orelse))
    return False


def _test_settings(tree: Tree, path: str) -> object:
    name = posixpath.basename(path)
    try:
        if name == "pyproject.toml":
            table = parse_toml(tree.read(path) or b"", path)
            plugins = table.get("project", {}).get("entry-points", {}).get("pytest11")
            parts = [table.get("tool", {}).get("pytest"), plugins]
            return None if parts == [None, None] else repr(parts)
        if name in _INI_SECTIONS:
            (ini := configparser.ConfigParser(interpolation=None, strict=False)).read_string(tree.text(path))
            return dict(ini[_INI_SECTIONS[name]]) if ini.has_section(_INI_SECTIONS[name]) else None
    except (PlanlockError, configparser.Error, AttributeError):
        return tree.blob(path)
    return tree.blob(path) if _WHOLE_FILES.fullmatch(name) else None
