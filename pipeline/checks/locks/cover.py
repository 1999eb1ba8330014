"""Which files belong to a set of checks, as opposed to the code that they test."""

import ast
import posixpath
import re
from collections.abc import Collection

from pipeline.checks.locks.harness import folders_above
from pipeline.core.layout import is_test_module, is_test_side
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.trees import LINK, Tree

_QUOTED = re.compile(r"""["'`]([^"'`\s]{3,200})["'`]""")
_HELPER_NAME = re.compile(r"(^|/)_?(\w+_)?(helpers?|support|test(ing)?_?utils?|fixtures|factories)\.py$")
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts")


def loaded_by(run: SuiteRun, tree: Tree, check_files: Collection[str]) -> set[str]:
    """What the checks were seen to load. Code that they test may read its own data, and that is not theirs."""
    helpers = {path for path in run.imported if is_test_side(path) or _is_stray_helper(path, tree)}
    helpers |= {*run.plugins, *check_files}
    data = {path for path, readers in run.opened.items() if is_test_side(path) or helpers.intersection(readers)}
    # The runner may load other tests beside them.
    bystanders = {path for path in helpers | data if is_test_module(path)}.difference(check_files)
    said = "".join(map(tree.text, (helpers - bystanders) if bystanders else ()))
    unused = {path for path in bystanders if posixpath.basename(path).split(".")[0] not in said}
    return _as_tracked(tree, (helpers | data) - unused)


def named_by(tree: Tree, files: Collection[str]) -> set[str]:
    """What the checks mention. A red check may stop before it opens its golden file."""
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
    return _as_tracked(tree, found)


def _as_tracked(tree: Tree, paths: set[str]) -> set[str]:
    """With the submodule that holds a path, and each link on the way to it with what that leads to."""
    found: set[str] = set()
    pending = list(paths)
    while pending and len(found) < len(paths) + 1000:  # links can form a loop
        found.add(path := pending.pop())
        for holder in {path, *folders_above([path])} & tree.entries.keys():
            found.add(holder)
            if tree.entries[holder].mode == LINK:
                target = posixpath.join(posixpath.dirname(holder), tree.text(holder)) + path[len(holder) :]
                pending += {posixpath.normpath(target)} - found
    return found


def _is_stray_helper(path: str, tree: Tree) -> bool:
    """A module outside the test folders that looks like a test helper, and that only tests import."""
    if not path.endswith(".py") or not (_HELPER_NAME.search(path) or _only_asserts(tree.read(path) or b"")):
        return False
    name = posixpath.basename(path).removesuffix(".py")
    return all(map(is_test_side, tree.importers_of(name)))


def _only_asserts(source: bytes) -> bool:
    """Whether it has a function that exists to assert, and none that computes a result."""
    if b"assert" not in source.lower():
        return False
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError):
        return False
    public = [node for node in module.body if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name[0] != "_"]
    nodes = [inner for node in public for inner in ast.walk(node)]
    asserts = (isinstance(node, ast.Assert) or getattr(node, "id", "") == "AssertionError" for node in nodes)
    computes = any(isinstance(node, ast.ClassDef) or (isinstance(node, ast.Return) and node.value) for node in nodes)
    return any(asserts) and (not computes or bool(re.search(rb"^(import|from) (pytest|unittest)\b", source, re.M)))
