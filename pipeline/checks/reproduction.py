"""Tests that a model brings: where they may go, and what running them proves."""

from pipeline.checks.concerns import TEST_PASSES, Proof, SourceFile
from pipeline.core.layout import is_test_side
from pipeline.models.tools import ToolError, clean_path
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.trees import Tree


def reproduce(test: SourceFile, bench: Bench, change: Change) -> tuple[Proof, str]:
    """With the evidence."""
    run = run_brought_test(bench, change.head, test)
    if not (failed := run.having("failed")):
        return "not reproduced", TEST_PASSES if run.all_green else "Its test did not run properly."
    regressed = set(failed).intersection(run_brought_test(bench, change.base, test).having("passed"))
    return "confirmed" if regressed else "reproduced", run.outcomes[min(regressed or failed)].detail


def run_brought_test(bench: Bench, tree: Tree, test: SourceFile) -> SuiteRun:
    return bench.run_tests(tree, {test.path: test.content.encode()}, [test.path])


def new_test_path_fault(path: str, tree: Tree) -> str | None:
    """Why a model may not put a test file here, if it may not."""
    try:
        if clean_path(path) != path:
            return f"{path} must be written as {clean_path(path)}"
    except ToolError as error:
        return str(error)
    parts = path.split("/")
    in_the_way = {"/".join(parts[: end + 1]) for end in range(len(parts))}
    if any(other in in_the_way or other.startswith(f"{path}/") for other in tree.entries):
        return f"{path} exists already; choose a new file name"
    if not is_test_side(path) or parts[-1] == "conftest.py":
        return f"{path} must be named and placed like the project's tests, and not be a conftest.py"
    return None
