"""Which files belong to a set of checks, as opposed to the code that they test."""

import posixpath
import re
from collections.abc import Collection

from pipeline.checks.locks.harness import folders_above
from pipeline.core.layout import is_test_side
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.trees import Tree

_QUOTED = re.compile(r"""["'`]([^"'`\s]{3,200})["'`]""")
_HELPER_NAME = re.compile(r"(^|/)_?(\w+_)?(helpers?|support|test_?utils?|testing_?utils?|fixtures|factories)\.py$")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts")


def loaded_by(run: SuiteRun, tree: Tree, check_files: Collection[str]) -> set[str]:
    """What the checks were seen to load. Code that they test may read its own data, and that is not theirs."""
    helpers = {path for path in run.imported if is_test_side(path) or _is_stray_helper(path, tree)}
    helpers |= {*run.plugins, *check_files}
    data = {path for path, readers in run.opened.items() if is_test_side(path) or helpers.intersection(readers)}
    return helpers | data


def named_by(tree: Tree, files: Collection[str]) -> set[str]:
    """What the checks mention. A red check may stop before it opens its golden file, and other runners go unwatched."""
    by_name: dict[str, list[str]] = {}
    for path in filter(is_test_side, tree.entries):
        by_name.setdefault(posixpath.basename(path), []).append(path)
    found = {posixpath.join(folder, "conftest.py") for folder in folders_above(files)} & tree.entries.keys()
    pending = list(files)
    while pending:
        file = pending.pop()
        mentioned = set(by_name.get(f"{posixpath.basename(file)}.snap", ()))
        for text in _QUOTED.findall(tree.text(file)):
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), text))
            if file.endswith(_SCRIPTS) and text.startswith("."):
                stem = beside.removesuffix(".js")
                imports = (f"{stem}{index}{suffix}" for index in ("", "/index") for suffix in _SCRIPTS)
                mentioned.update(path for path in imports if path in tree.entries and is_test_side(path))
            matches = [path for path in by_name.get(posixpath.basename(text), ()) if f"/{path}".endswith(f"/{text}")]
            mentioned.update([beside] if beside in tree.entries and is_test_side(beside) else matches)
        pending += [path for path in mentioned - found if path.endswith(_SCRIPTS)]
        found |= mentioned
    return found


def _is_stray_helper(path: str, tree: Tree) -> bool:
    """A module outside the test folders that is named like a test helper, and that only tests import."""
    if not _HELPER_NAME.search(path):
        return False
    name = posixpath.basename(path).removesuffix(".py")
    pattern = rf"^[[:space:]]*(from|import)[[:space:]].*{name}"
    users = tree.repository.fields("grep", "-lzE", "-e", pattern, tree.id, ok=(0, 1))
    importers = (user.removeprefix(f"{tree.id}:") for user in users)
    return all(is_test_side(user) for user in importers if user.endswith(".py"))
