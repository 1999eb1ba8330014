import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.cli import options
from pipeline.cli.parsing import Parameter
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project

if TYPE_CHECKING:
    from pipeline.checks.mutating.result import MutationResult
    from pipeline.models.snapshot import Snapshot
    from pipeline.workspace.bench import Bench

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


@Parameter("paths", kind=Path, many=True)
@options.change
@Parameter("--budget", "TIME", "End early after this long, such as 90s or 5m.")
@Parameter("--shard", "K/N", "Judge only the Kth of N shares.", kind=options.share, default=(1, 1))
@Parameter("--merge", help="Join the shards' results. PATHS are their JSON files.")
@Parameter("--strengthen", help="Ask a model for tests that kill the survivors.")
@options.python
@options.policy
@options.output_format
def mutate(
    paths: tuple[Path, ...],
    base: str | None,
    head: str | None,
    staged: bool,
    budget: str | None,
    shard: tuple[int, int],
    merge: bool,
    strengthen: bool,
    python: str | None,
    policy: Path | None,
) -> Report:
    """Plant small faults on the changed lines, or in all of PATHS, and list those that the tests do not notice."""
    from pipeline.checks import mutate as mutation
    from pipeline.checks.bench import open_bench
    from pipeline.checks.mutating.result import merge_shards

    if merge:
        return merge_shards(paths).report()
    seconds, project = _seconds(budget), Project(Path.cwd())
    if strengthen and shard[1] > 1:
        raise PlanlockError("--strengthen works on a whole pass; leave out --shard")
    project.repository.keep_new_objects_out()
    change = Change.select(project.repository, base, head, staged=staged)
    files = [project.repository.relative(path) for path in paths]

    def run(bench: "Bench", snapshot: "Snapshot | None" = None) -> "MutationResult":
        withholds = snapshot.withholds if snapshot else lambda path: False
        with _Counter() as progress:
            return mutation.mutate(
                bench, change, files, seconds=seconds, shard=shard, withholds=withholds, progress=progress
            )

    if not strengthen:
        return run(open_bench(project, python)).report()

    from pipeline.stages.lone import Lone

    return Lone(project, change, policy, None).strengthen(python, run)


def _seconds(budget: str | None) -> float | None:
    if budget is None:
        return None
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) *([smh]?)", budget.strip().lower())):
        raise PlanlockError(f"--budget is a time, such as 90s or 5m, and not {budget!r}")
    return float(found[1]) * _UNITS[found[2]]


class _Counter:
    """Progress on stderr: one line that is rewritten on a terminal, and a line every few seconds elsewhere."""

    def __enter__(self) -> "_Counter":
        self._is_live, self._shown_at = sys.stderr.isatty(), time.monotonic()
        return self

    def __call__(self, done: int, total: int) -> None:
        if self._is_live:
            print(f"\rjudged {done:,} of {total:,} mutants", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._shown_at > 3:
            self._shown_at = time.monotonic()
            print(f"judged {done:,} of {total:,} mutants", file=sys.stderr)

    def __exit__(self, *_: object) -> None:
        print("\r\033[K" * self._is_live, end="", file=sys.stderr, flush=True)
