"""One MCP call, in its own process. Its answer goes to a model, so withheld files are kept out and secrets redacted."""

import json
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.checks.secrets import redacted_throughout
from pipeline.core.errors import PlanlockError
from pipeline.core.findings import NotChecked
from pipeline.core.layout import is_test_module
from pipeline.core.report import Report
from pipeline.core.text import clip, listing
from pipeline.guard.mcp.tools import ACTION, tools_of
from pipeline.guard.rules import AGENT_FILES, Rules
from pipeline.policy.secrets import Redactor
from pipeline.report import json_view, text_view
from pipeline.workspace.change import Change
from pipeline.workspace.project import Project
from pipeline.workspace.trees import Tree
from pipeline.workspace.withholding import Withholding

if TYPE_CHECKING:
    from pipeline.workspace.bench import Bench

_LONGEST_TEXT = 30_000


class _Call:
    def __init__(self, order: dict[str, Any]) -> None:
        self._order, self._values = order, order["values"]
        self._project = Project(Path.cwd())

    def answer(self) -> object:
        tool, project = self._order["tool"], self._project
        try:
            self._rules = Rules(project)
            project.settings = project.settings._replace(secret_patterns=self._rules.secret_patterns)
            self._change = Change.select(
                project.repository, None if tool.startswith(ACTION) else self._values.get("base"), None
            )
            self._withholding = Withholding.of_change(self._rules.never_send.written, self._change)
            checks = {
                "scan": self._scan,
                "verify": self._verify,
                "mutate": self._mutate,
                "review": self._review,
                "run_status": self._status,
            }
            done = self._act(tool) if tool.startswith(ACTION) else _as_answer(checks[tool]())
        except PlanlockError as error:
            done = _as_answer(Report().fail(error))
        redact = Redactor(project.settings)
        return redacted_throughout({**done, "text": clip(redact(done["text"]), _LONGEST_TEXT)}, redact)

    def _bench(self, *, for_tests: bool = True) -> "Bench":
        from pipeline.checks.bench import open_bench

        withholding = self._withholding if self._withholding.patterns else None
        return open_bench(self._project, self._order["python"], withholding, for_tests=for_tests)

    def _scan(self) -> Report:
        from pipeline.checks.scan import scan

        change, hide = self._change, self._withholding.without
        visible = Change(hide(change.base), hide(change.head), change.base_commit, change.head_commit)
        report = scan(
            visible,
            self._project.settings.scan,
            bench=self._bench() if self._values.get("prove") in (True, "true") else None,
        )
        report.not_checked += [NotChecked(path, "withheld") for path in change.files if path not in visible.files]
        return report

    def _verify(self) -> Report:
        from pipeline.checks.verify import Verifier

        report = Verifier(
            self._project, self._bench(), self._change, self._project.repository.current_branch()
        ).verify()
        withheld = {**self._withholding.paths_in(self._change.base), **self._withholding.paths_in(self._change.head)}
        relevant = (path for path in withheld if path in self._change.files or is_test_module(path))
        report.not_checked += [NotChecked(path, "withheld, so neither scanned nor run") for path in relevant]
        return report

    def _mutate(self) -> Report:
        from pipeline.checks.mutate import mutate

        paths = [self._project.repository.relative(Path(path))] if (path := self._values.get("path")) else []
        seconds = float(self._values.get("seconds") or self._project.settings.limits.mutation_seconds)
        withholds = self._withholding.paths_in(self._change.head).__contains__
        return mutate(self._bench(), self._change, paths, seconds=seconds, withholds=withholds).report()

    def _review(self) -> Report:
        from pipeline.stages.lone import Lone

        return Lone(self._project, self._change, None, None).review(self._order["python"])

    def _status(self) -> Report:
        from pipeline.record.runs import find_record
        from pipeline.stages.verdict import report_of

        return report_of(find_record(self._project.repository, self._values.get("run") or "last"))

    def _act(self, tool: str) -> dict[str, Any]:
        from pipeline.models.snapshot import Snapshot
        from pipeline.stages.boundaries import Boundaries
        from pipeline.workspace.actions import run_action

        project, tree, bench = self._project, self._change.head, self._bench(for_tests=False)
        ended, outputs = run_action(bench, tree, tools_of(project.settings)[tool], self._order["argv"])
        project.settings = project.settings._replace(
            protected=(*project.settings.protected, *(f"/{name}" for name in AGENT_FILES))
        )
        kept, account = Boundaries(project, tree, Snapshot(tree, tree, self._withholding), self._rules.locked).sift(
            ended, outputs
        )
        edited_since = Change(tree, Tree.of_checkout(project.repository)).files if kept else {}
        if clashes := [path for path in kept if path in edited_since]:
            raise PlanlockError(f"{listing(clashes)} changed while the action ran, so none of its outputs was kept")
        for path, content in kept.items():
            if content is None:
                (project.repository.root / path).unlink(missing_ok=True)
            else:
                (project.repository.root / path).parent.mkdir(parents=True, exist_ok=True)
                (project.repository.root / path).write_bytes(content)
        return {"text": account, "failed": not ended.ok, "ending": account.partition("\n")[0]}


def _as_answer(report: Report) -> dict[str, Any]:
    facts = json.loads(json_view.render(report))
    facts["mutants"] = [mutant for mutant in facts["mutants"] if mutant["outcome"] in ("survived", "not-covered")]
    failed = report.verdict in ("incomplete", "refused") and report.run is None
    return {"text": text_view.render(report), "report": facts, "failed": failed, "ending": report.verdict}


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(2))
    given = json.loads(sys.argv[1])
    os.environ.update({"PLANLOCK_POLICY": given["policy"]} if given["policy"] else {})
    print(json.dumps(_Call(given).answer()))
