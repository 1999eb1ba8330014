"""The execute job: it runs the change's code, in the sandbox, and needs no key or token."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property

from pipeline.bot.remarks import name_of_test
from pipeline.bot.results import Reviews, Shard, Tested, name_of
from pipeline.checks.bench import open_bench
from pipeline.checks.locks import history
from pipeline.checks.locks.red import prove_red_again
from pipeline.checks.mutating.result import MutationResult
from pipeline.checks.prove import prove
from pipeline.checks.scan import scan
from pipeline.checks.secrets import redacted_throughout
from pipeline.checks.verify import Verifier
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import Finding, NotChecked
from pipeline.core.layout import is_test_side
from pipeline.core.text import clip
from pipeline.policy.secrets import Redactor
from pipeline.workspace.bench import Bench
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project

_LINES_IN_A_SHARD = 150
_LONGEST_EVIDENCE = 1500


def shards_for(project: Project, change: Change) -> int:
    settings = project.settings.ci
    sources = (path for path in change.files if path.endswith(".py") and not is_test_side(path))
    lines = 0
    for path in sources if settings.mutation != "off" else ():
        if (lines := lines + len(change.added_lines(path))) >= settings.shards * _LINES_IN_A_SHARD:
            break
    return max(1, min(settings.shards, 1 + lines // _LINES_IN_A_SHARD))


class ExecuteJob:
    def __init__(self, project: Project, change: Change, python: str | None) -> None:
        self._project, self._change, self._python = project, change, python
        self._tested = Tested(change=name_of(change))

    def run(self, number: int, total: int, reviews: Callable[[], Reviews | None]) -> Shard:
        """`reviews` is asked for last, since it may wait for the models."""
        if number == 1:
            self._keep_proofs(self._verify() if history.lock_commits(self._change) else self._scan())
        mutation = self._mutate((number, total)) if self._project.settings.ci.mutation != "off" else None
        if number == 1 and (found := reviews()):
            self._reproduce(found)
        shard = Shard(number=number, total=total, tested=self._tested, mutation=mutation)
        # Results outlive the commit that held a secret, as an artifact and in the summary.
        return Shard.model_validate(redacted_throughout(shard.model_dump(), cache(Redactor(self._project.settings))))

    @cached_property
    def _bench(self) -> Bench:
        return open_bench(self._project, self._python)

    def _verify(self) -> list[Finding]:
        tested, change = self._tested, self._change
        try:
            verifier = Verifier(self._project, self._bench, change, None)
            report = verifier.verify()
            for found in history.in_force(history.lock_commits(change)):
                report.absorb(prove_red_again(self._bench, change, found))
        except PlanlockError as error:
            tested.errors["locks"] = str(error)
            return []
        tested.findings = [f._replace(key=f.id, evidence=_short(f.evidence)) for f in report.findings]
        tested.lost = [finding.id for finding in verifier.lost]
        tested.checks_passed = list(verifier.statuses.values()).count("passed")
        tested.not_checked["locks"] = report.not_checked
        tested.errors |= {"locks": report.error} if report.error else {}
        return report.findings

    def _scan(self) -> list[Finding]:
        with self._optional("scan", "the old tests on the new code"):
            if (report := scan(self._change, self._project.settings.scan, [])).findings:
                prove(self._change, report, self._bench)
                self._tested.not_checked["scan"] = report.not_checked
            return report.findings
        return []

    def _keep_proofs(self, findings: list[Finding]) -> None:
        self._tested.proofs = {f.id: (f.proof, _short(f.evidence)) for f in findings if f.proof}

    def _mutate(self, share: tuple[int, int]) -> MutationResult | None:
        from pipeline.checks.mutate import mutate

        with self._optional("mutation", "mutation"):
            seconds = self._project.settings.limits.mutation_seconds
            has_python = any(path.endswith(".py") for path in self._change.files)
            bench = self._bench if has_python else open_bench(self._project, self._python, for_tests=False)
            return mutate(bench, self._change, seconds=seconds, shard=share)
        return None

    def _reproduce(self, reviews: Reviews) -> None:
        tests = {name_of_test(c.test): c.test for remark in reviews.remarks for c in remark.concerns if c.test}
        for name, test in tests.items():
            from pipeline.checks.reproduction import reproduce

            with self._optional("review", test.path):
                proof, evidence = reproduce(test, self._bench, self._change)
                self._tested.reproductions[name] = proof, clip(evidence, _LONGEST_EVIDENCE)

    @contextmanager
    def _optional(self, check: str, what: str) -> Iterator[None]:
        """A project that cannot be run here still gets every check that only reads."""
        try:
            yield
        except PlanlockError as error:
            self._tested.not_checked.setdefault(check, []).append(NotChecked(what, str(error)))


def _short(evidence: str | None) -> str | None:
    return evidence and clip(evidence, _LONGEST_EVIDENCE)
