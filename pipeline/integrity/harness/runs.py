"""Whether the test runs after a change still do all that one run did before it."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from pipeline.core.text import listing
from pipeline.integrity.harness.commands import CONDITIONAL, Invocation

_OPPOSITE_FLAGS = {"-run": "-skip", "-skip": "-run", "only": "--skip", "--skip": "only"}
_OPPOSITE_FLAGS |= {"-Dgroups": "-DexcludedGroups", "-DexcludedGroups": "-Dgroups", "--deselect": "only"}


def shortfall(
    old: Invocation, new: Sequence[Invocation], test_files: Callable[[str], list[str]]
) -> tuple[str, str | None] | None:
    """What is lost, and the command that loses it."""
    family = ("pytest", "unittest") if old.runner in ("pytest", "unittest") else (old.runner,)
    peers = [run for run in new if run.runner in family]
    peers += [run for run in new if "script" in (old.runner, run.runner) and run not in peers]
    if not peers:
        return "no longer runs the tests", None
    branches = [run for run in peers if run.excuses - old.excuses == {CONDITIONAL}]
    counting = [run for run in peers if run.excuses <= old.excuses]
    counting += branches if len({run.text for run in branches}) > 1 else []  # such as one for each platform
    if not counting:
        nearest = min(peers, key=lambda run: len(run.excuses - old.excuses))
        reasons = (f"it uses {e}" if e.startswith("-") else e for e in sorted(nearest.excuses - old.excuses))
        return f"runs the tests, but {listing(reasons)}", nearest.text
    direct = [run for run in counting if run.runner == old.runner]
    if direct and len(direct) == len(counting):
        if old.floor > max(run.floor for run in new):
            return "lowers the coverage that the tests must reach", direct[0].text
        if dropped := old.strictness.difference(*(run.strictness for run in direct)):
            return f"runs the tests without {listing(sorted(dropped))}", direct[0].text
    whole = [run for run in counting if all(_is_harmless(pick, old, counting) for pick in run.filters)]
    if not whole:
        return "leaves out tests that it ran before", counting[0].text
    if any((not run.paths or (old.paths and run.paths >= old.paths)) and run.ignored <= old.ignored for run in whole):
        return None
    files = [path for path in test_files(old.runner) if selects(old, path)]
    if lost := [path for path in files if not any(selects(run, path) for run in whole)]:
        return f"no longer runs {listing(lost)}", next((run.text for run in peers if run.text != old.text), None)
    return None


def _is_harmless(pick: tuple[str, str], old: Invocation, runs: Sequence[Invocation]) -> bool:
    """It was there before, or it takes in more than before, or another run takes the rest."""
    flag, value = pick
    for earlier in (before for kind, before in old.filters if kind == flag):
        if set(value.split(" and ")) <= set(earlier.split(" and ")) or set(value.split(" or ")) >= set(
            earlier.split(" or ")
        ):
            return True
    opposite = value[4:].strip("()") if value.startswith("not ") else f"not {value}"
    complements = {(flag, opposite), (flag, f"not ({value})"), (_OPPOSITE_FLAGS.get(flag), value)}
    return any(run.filters & complements for run in runs)


def selects(run: Invocation, path: str) -> bool:
    def matches(pattern: str) -> bool:
        if run.runner == "go" and pattern.endswith("*.go"):
            return path.rpartition("/")[0] == pattern.rpartition("/")[0]
        glob = pattern.replace("**/", "*").replace("{", "*[").replace("}", "]*")
        return (
            fnmatchcase(f"/{path}/", f"*/{glob}/*")
            or fnmatchcase(path, f"{glob}.*")
            or (run.runner == "js" and pattern in path)
        )

    return (not run.paths or any(map(matches, run.paths))) and not any(map(matches, run.ignored))
