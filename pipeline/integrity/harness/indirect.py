"""Follows a call to a package's script, a Makefile's target or a shell script, to the test runs behind it."""

from collections.abc import Iterable, Iterator, Sequence

from pipeline.integrity.harness import formats, scripts
from pipeline.integrity.harness.commands import Invocation, invocations
from pipeline.workspace.trees import Tree

_MOST_DEPTH = 3
_MOST_CALLS = 20  # from one script


def followed(runs: Iterable[Invocation], folder: str, trees: Sequence[Tree], depth: int = 0) -> Iterator[Invocation]:
    """Each call is looked up in the first tree that has it. One that leads to no known runner is judged by its name."""
    for at, run in enumerate(runs):
        is_followed = run.runner in ("script", "call") and depth < _MOST_DEPTH and (not depth or at < _MOST_CALLS)
        targets = (_target(run.name, folder, tree) for tree in trees if is_followed)
        inner = list(followed(next((found for found in targets if found is not None), ()), folder, trees, depth + 1))
        for found in inner:
            yield found._replace(
                text=run.text,
                paths=run.paths or found.paths,
                ignored=run.ignored | found.ignored,
                filters=run.filters | found.filters,
            ).excused(run.excuses)
        if not inner and run.runner != "call":
            yield run


def _target(command: str, folder: str, tree: Tree) -> list[Invocation] | None:
    program, name = command.split()[0], command.split()[-1]
    try:
        if program in ("make", "just"):
            return scripts.in_target(tree.text(folder + ("Makefile" if program == "make" else "justfile")), name)
        if program in ("npm", "yarn", "pnpm", "bun"):
            declared = dict(formats.leaves(formats.parse("package.json", tree.text(f"{folder}package.json"))))
            script = declared.get(("scripts", name))
            return None if script is None else list(invocations(script, {}, stops_on_error=False))
        text = tree.text(folder + name.removeprefix("./")) if "/" in name or name.endswith(".sh") else ""
        return list(scripts.in_shell(name, text)) if text and not name.endswith((".py", ".js")) else None
    except formats.MalformedError:
        return None
