"""Declared commands whose results are kept: generators, and the installer of approved dependencies."""

import os
from dataclasses import replace
from pathlib import Path

from pipeline.core.errors import PlanlockError
from pipeline.core.patterns import matcher
from pipeline.core.settings import Action, Settings
from pipeline.workspace.baseline import key_line
from pipeline.workspace.bench import Bench
from pipeline.workspace.copies import Copy
from pipeline.workspace.sandbox.runner import Finished
from pipeline.workspace.scratch import scratch_folder
from pipeline.workspace.trees import Tree


def declared_actions(settings: Settings) -> dict[str, Action]:
    """The same for the built-in implementer and for the MCP server."""
    verify = {"verify": Action(settings.tests.verify, "The project's own check, which must pass.")}
    return (verify if settings.tests.verify else {}) | dict(settings.actions)


def run_action(bench: Bench, tree: Tree, action: Action, argv: list[str]) -> tuple[Finished, dict[str, bytes | None]]:
    """Run an action on a copy. Only changes to its declared outputs come back, and only if it succeeds."""
    declared = matcher(action.outputs)

    def outputs(copy: Copy) -> dict[str, bytes | None]:
        return {path: copy.read(copy.root / path) for path in copy.files() if declared(path)}

    with bench.copy_of(tree, flows_back=True) as copy:
        before = outputs(copy)
        ended = bench.execute(bench.job(copy, argv), action.timeout)
        after = outputs(copy) if ended.ok else before
    return ended, {path: after.get(path) for path in sorted(before | after) if before.get(path) != after.get(path)}


def install_packages(bench: Bench, packages: list[str], target: Path) -> None:
    """The one job with a network. It runs in an empty folder, so it has none of the repository to send."""
    setup = bench.settings.setup
    target.mkdir(exist_ok=True)
    argv = [word.replace("{target}", str(target)) for word in setup.command]
    argv = [part for word in argv for part in (packages if word == "{packages}" else [word])]
    with scratch_folder() as room:
        for name in ("project", "home", "tmp"):
            (room / name).mkdir()
        variables = {name: os.environ[name] for name in setup.pass_env if name in os.environ}
        job = bench.job(Copy(room), argv, variables)
        readable, writable = [*job.readable, "/etc/resolv.conf"], [*job.writable, str(target)]
        ended = bench.execute(replace(job, readable=readable, writable=writable, network=True))
    if not ended.ok:
        raise PlanlockError(f"setup.command could not install {', '.join(packages)}: {key_line(ended.output)}")
