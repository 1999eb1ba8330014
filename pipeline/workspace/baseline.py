"""How the suite stood before a change. A broken baseline is an error, never a pass."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.text import count, listing
from pipeline.workspace.bench import Bench
from pipeline.workspace.cache import Cached
from pipeline.workspace.outcomes import SuiteRun
from pipeline.workspace.trees import Tree

_MOST_RED = 0.05
_CAUSES = {
    r"AppRegistryNotReady|ImproperlyConfigured": "pytest-django installed, and DJANGO_SETTINGS_MODULE in tests.env",
    r"import file mismatch|No module named 'tests\.": "--import-mode=importlib in tests.args, as folders share a name",
    r"\.s\.PGSQL|\.sock\b|on socket": "a Unix socket outside the sandbox; list it in sandbox.sockets",
    r"Connection ?refused|ECONNREFUSED|connection (failed|to server)|Network is unreachable|name resolution": (
        "a server outside the sandbox; list its port in sandbox.ports"
    ),
    r"SemLock": 'shared memory; install bubblewrap, or set sandbox.write = ["/dev/shm"]',
    r"KeyError: '[A-Z][A-Z0-9_]+'|environment variable": "a variable; put it in tests.env or tests.pass_env",
    r"Read-only file system|(Permission denied|No such file or directory): '/|EACCES": (
        "a path outside the copy; list it in sandbox.read or sandbox.write"
    ),
    r"No module named|Cannot find (module|package)": (
        "a package that is missing; install it, choose the interpreter with --python, or, if it is an ignored build "
        "output, list it in tests.carry"
    ),
    r"No such file or directory|ENOENT": (
        "a file that the copy lacks; see tests.carry if it is ignored, and tests.need_withheld if it is withheld "
        "or in a submodule"
    ),
    r"not a git repository": "git history, which the copy never has; deselect those tests in tests.args",
}


@dataclass(frozen=True)
class Baseline:
    passed: list[str]
    red: list[str]
    flaky: list[str]
    skipped: list[str]
    patched: dict[str, str]
    plugins: list[str]
    seconds: float

    @property
    def set_aside(self) -> list[str]:
        return self.red + self.flaky

    def not_checked(self) -> list[NotChecked]:
        items = [NotChecked(test, "already red at the base, so set aside") for test in self.red]
        return items + [NotChecked(test, "flaky at the base, so set aside") for test in self.flaky]


def baseline_of(bench: Bench, tree: Tree, meant_to_fail: Collection[str] = ()) -> Baseline:
    saved = Cached("baselines", tree.id, bench.fingerprint)
    if known := saved.load():
        return Baseline(**known)
    run = bench.run_suite(tree)
    excused = set(run.red).intersection(meant_to_fail)
    require_healthy(replace(run, outcomes={t: o for t, o in run.outcomes.items() if t not in excused}), "the base")
    baseline = Baseline(
        run.having("passed"), run.red, run.flaky, run.having("skipped"), run.patched, run.plugins, run.seconds
    )
    if not excused and not (run.red and bench.shares_state):  # they may be red only because a server is down just now
        saved.save(asdict(baseline))
    return baseline


def require_healthy(run: SuiteRun, where: str) -> None:
    if run.timed_out:
        raise PlanlockError(f"the tests at {where} ran for over {run.seconds:.0f} s; raise tests.timeout")
    if run.collection_errors:
        problem, evidence = f"{listing(run.collection_errors)} cannot be collected", [*run.collection_errors.values()]
    elif not run.finished:
        problem, evidence = "the test runner did not finish", [run.output]
    elif len(run.red) > _MOST_RED * (ran := len(run.red) + len(run.having("passed"))):
        problem = f"{len(run.red)} of {count(ran, 'test')} fail, which is over 5% ({listing(run.red)})"
        evidence = [run.outcomes[test].detail for test in run.red]
    else:
        return
    raise PlanlockError(f"at {where}, {problem}: {key_line(evidence[0])}. {likely_cause(evidence)}")


def key_line(detail: str) -> str:
    """The line of a traceback or a log that says what went wrong."""
    lines = detail.strip().splitlines() or ["no output"]
    explained = next((line[1:] for line in lines if line.startswith("E ")), None)
    errors = [line for line in lines if re.search(r"\w(Error|Exception)\b|\berror\b", line)]
    return (explained or (errors or lines[-1:])[0]).strip()[:200]


def likely_cause(evidence: list[str]) -> str:
    for pattern, cause in _CAUSES.items():
        if 2 * sum(bool(re.search(pattern, detail)) for detail in evidence) >= len(evidence):
            return f"Likely the tests need {cause}"
    return "Fix those tests first, or deselect them in tests.args"
