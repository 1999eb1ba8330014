import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from pipeline.checks.bench import open_bench
from pipeline.cli import options
from pipeline.core.errors import PlanlockError
from pipeline.core.report import Report
from pipeline.core.settings_file import settings_table
from pipeline.core.text import count
from pipeline.workspace.baseline import baseline_of
from pipeline.workspace.project import Project
from pipeline.workspace.sandbox.runner import working_sandbox
from pipeline.workspace.trees import Tree
from pipeline.workspace.withholding import Withholding


@options.python
@options.policy
@options.output_format
def doctor(python: str | None, policy: Path | None) -> Report:
    """Say what works here, and how to fix the rest. It runs the tests once, and sends nothing."""
    examination = _Examination(python, policy)
    rows = examination.rows()
    faults = sum(row["status"] == "problem" for row in rows)
    notes = ["{status:<11} {name:<10} {detail}".format_map(row) for row in rows]
    error = f"{count(faults, 'problem')} to fix before `planlock run`" if faults else None
    return Report(notes=notes, data={"doctor": rows}, error=error, next=[] if faults else ['planlock run "TASK"'])


class _Examination:
    def __init__(self, python: str | None, policy_file: Path | None) -> None:
        self._python, self._policy_file = python, policy_file

    def rows(self) -> list[dict[str, str]]:
        steps: dict[str, tuple[Callable[[], str], list[str]]] = {  # each with the steps that it depends on
            "repository": (self._repository, []),
            "sandbox": (lambda: working_sandbox().name, []),
            "settings": (self._settings, ["repository"]),
            "policy": (self._roles, ["settings"]),
            "models": (self._models, ["policy"]),
            "tests": (self._tests, ["settings", "sandbox"]),
        }
        results: dict[str, tuple[str, str]] = {}
        for name, (examine, needs) in steps.items():
            if unmet := [need for need in needs if results[need][0] != "ok"]:
                results[name] = "not checked", f"it needs the {unmet[0]}"
                continue
            try:
                results[name] = "ok", examine()
            except PlanlockError as error:
                results[name] = "problem", str(error)
        return [{"name": name, "status": status, "detail": detail} for name, (status, detail) in results.items()]

    @cached_property
    def _project(self) -> Project:
        project = Project(Path.cwd())
        project.repository.keep_new_objects_out()
        return project

    def _repository(self) -> str:
        repository = self._project.repository
        repository.commit("HEAD")
        if repository.default_branch is None:
            raise PlanlockError("cannot tell the default branch; run `git remote set-head origin --auto`")
        return f"{repository.root}, with {repository.default_branch.split('/', 2)[2]} as its default branch"

    def _settings(self) -> str:
        project = self._project
        if project.settings and project.has_unmerged_settings:
            return "the default branch's; those in the working tree apply once they are there"
        return f"from {found[0]}" if (found := settings_table(project.read_trusted)) else "none, so the defaults apply"

    def _roles(self) -> str:
        from pipeline.models.roles import assign_roles
        from pipeline.policy.stack import load_policy

        self._policy = load_policy(self._project, self._policy_file)
        self._assigned = roles = assign_roles(self._policy, self._project.settings.roles)
        reviewers = ", ".join(map(str, roles.diff_reviewers))
        return f"{roles.planner} plans, {roles.implementer} implements, {reviewers} reviews"

    def _models(self) -> str:
        from pipeline.models.gate import admit_roles
        from pipeline.models.providers import program_for

        admit_roles(self._project, self._policy, self._assigned.everyone)
        vendors = {role.vendor: self._policy.vendors[role.vendor] for role in self._assigned.everyone}
        programs = {
            name: program_for(name, it, self._project.repository) for name, it in vendors.items() if it.is_program
        }
        found = "".join(f"; {name} is {program.path}, {program.version}" for name, program in programs.items())
        return f"the keys{' and logins' * bool(programs)} that are needed are set; none was tried{found}"

    def _tests(self) -> str:
        head = Tree.of_commit(self._project.repository, "HEAD")
        withholding = Withholding(self._policy.never_send, head) if hasattr(self, "_policy") else None
        bench = open_bench(self._project, self._python, withholding)
        print(f"running the tests in {bench.folder or 'the whole repository'} (tests.folder) ...", file=sys.stderr)
        baseline = baseline_of(bench, head)
        aside = f", {len(baseline.set_aside)} red or flaky" if baseline.set_aside else ""
        runner = bench.interpreter.executable if bench.uses_pytest else bench.settings.tests.command[0]
        return f"{len(baseline.passed)} pass at HEAD{aside}, in {baseline.seconds:.1f} s on {runner}"
