"""The plain oracle: apply a mutant's patch to a copy, run pytest afresh, and take its exit status."""

from pipeline.checks.bench import open_bench
from pipeline.core.parallel import side_by_side
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree

_MOST_MEMORY_KB = 2_000_000


def disagreements(root, python, report, workers=None):
    """The mutants of a JSON report whose verdict the oracle does not share, on the working tree at `root`."""
    project = Project(root)
    project.repository.keep_new_objects_out()
    bench, tree = open_bench(project, python), Tree.of_checkout(project.repository)
    aside = [f"--deselect={item['path']}" for item in report["not_checked"] if "set aside" in item["reason"]]
    command = [
        "sh",
        "-c",
        f'ulimit -d {_MOST_MEMORY_KB}; exec "$@"',
        "-",
        "{python}",
        "-m",
        "pytest",
        "-xq",
        "--tb=no",
        *aside,
    ]

    def run(tree, timeout=None):
        with bench.copy_of(tree) as copy:
            return bench.execute(bench.job(copy, command), timeout)

    unmutated = run(tree)
    assert unmutated.ok, unmutated.output
    survives = side_by_side(
        lambda m: run(tree.patched(m["patch"]), 4 * unmutated.seconds + 4).ok,
        report["mutants"],
        workers or bench.workers,
    )
    escaped = (mutant["outcome"] in ("survived", "not-covered") for mutant in report["mutants"])
    return [m for m, theirs, ours in zip(report["mutants"], survives, escaped, strict=True) if theirs != ours]
