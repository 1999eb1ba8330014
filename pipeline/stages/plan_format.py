"""What a planner hands in, and the faults that can be found in it without running anything."""

import re
from collections.abc import Iterator

from pydantic import Field

from pipeline.checks.concerns import SourceFile
from pipeline.checks.locks.lock import Kind, command_id
from pipeline.checks.reproduction import new_test_path_fault
from pipeline.core.layout import is_test_side
from pipeline.models.conversation import Shape
from pipeline.stages.boundaries import Boundaries
from pipeline.workspace.outcomes import selects, split_id
from pipeline.workspace.trees import Tree

# A name and a version from the configured index: no option, path or URL can reach the installer.
_PACKAGE = re.compile(r"(@[\w.-]+/)?[A-Za-z0-9][\w.-]*(\[[\w,.-]+\])?(([=<>!~]=|[<>]|@[\^~]?)[\w.*+-]+,?)*")
_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tar(\.\w+)?)$")


class Check(Shape):
    id: str = Field(description="path::test or path::Class::test. It stands for all of a parametrised test's rows.")
    kind: Kind = Field(description="new: fails today, and passes once the work is done. kept: passes before and after.")


class Criterion(Shape):
    text: str = Field(description="One behaviour that a user could observe, in a sentence.")
    checks: list[Check] = Field([], description="Empty only if a command shows it, or nothing can.")
    command: list[str] | None = Field(None, description="Only if no test can show it: a command that must exit 0.")


class TestFile(Shape):
    path: str
    content: str | None = Field(description="The whole file. In a revision, null keeps the previous plan's version.")


class TestChange(Shape):
    test: str = Field(description="path::test, or a path for a helper or data file.")
    reason: str


class Dependency(Shape):
    package: str = Field(description='A name with its version range, such as "tomli-w>=1.0".')
    reason: str


class Plan(Shape):
    title: str = Field(description="The commit subject: imperative, and under 60 characters.")
    approach: str = Field(description="For the implementer: the cause or design, where to work, and the pitfalls.")
    criteria: list[Criterion]
    test_files: list[TestFile]
    files_to_change: list[str] = Field([], description="The files, other than tests, that the work should edit.")
    new_names: list[str] = Field([], description="Dotted Python names that the checks use and that do not exist yet.")
    stub_files: list[SourceFile] = Field([], description="Not for Python. Empty stand-ins for new modules.")
    test_changes: list[TestChange] = Field([], description="Existing tests that the task makes wrong.")
    dependencies: list[Dependency] = Field([], description="Packages that are not installed yet.")

    @property
    def claims(self) -> dict[str, Kind]:
        return {check.id: check.kind for criterion in self.criteria for check in criterion.checks}

    @property
    def files(self) -> dict[str, bytes]:
        return {file.path: (file.content or "").encode() for file in self.test_files}

    @property
    def commands(self) -> list[str]:
        return [command_id(criterion.command) for criterion in self.criteria if criterion.command]

    @property
    def subjects(self) -> list[str]:
        """Naming a file here keeps it out of the lock, so the test folders themselves do not count."""
        tops = ((path, path.partition("/")[0] + "/") for path in self.files_to_change)
        return [path for path, top in tops if not is_test_side(top) and not path.endswith("conftest.py")]

    def completed_from(self, previous: "Plan | None") -> "Plan":
        earlier = {file.path: file for file in previous.test_files} if previous else {}
        files = [earlier.get(file.path, file) if file.content is None else file for file in self.test_files]
        return self.model_copy(update={"test_files": files})


def faults_in(plan: Plan, base: Tree, boundaries: Boundaries) -> Iterator[str]:
    declared = {split_id(change.test)[0] for change in plan.test_changes}
    if not plan.claims:
        yield "no criterion has a check; even a refactor needs `kept` checks"
    for file in plan.test_files:
        if file.content is None:
            yield f"{file.path} has no content, and no earlier version to keep"
        elif file.path in base.entries and file.path not in declared:
            yield f"{file.path} exists; put checks in a new file, or declare it under test_changes"
        elif file.path in base.entries and not is_test_side(file.path):
            yield f"{file.path} is not a test file"
        elif (fault := file.path not in base.entries and new_test_path_fault(file.path, base)) or (
            fault := boundaries.objection(file.path, file.content.encode())
        ):
            yield fault
    yield from (f"the stub {file.path} exists already" for file in plan.stub_files if file.path in base.entries)
    yield from filter(None, (boundaries.objection(file.path, b"") for file in plan.stub_files))
    yield from filter(
        None, (boundaries.objection(path, base.read(path)) for path in plan.files_to_change if path in base.entries)
    )
    yield from (f"test_changes names {path}, which does not exist" for path in declared if path not in base.entries)
    for check in plan.claims:
        path = split_id(check)[0]
        if path not in plan.files and (path not in base.entries or boundaries.withholds(path)):
            yield f"the check {check} is in none of your test_files and in no existing file"
        elif path in declared and path not in plan.files:
            yield f"{path} holds a check, so it will be locked and cannot change later; give its new text in test_files"
    for dependency in plan.dependencies:
        if not _PACKAGE.fullmatch(dependency.package) or _ARCHIVE.search(dependency.package):
            yield f"{dependency.package!r} must be a package's name with an optional version range, and no spaces"


def checks_of(criterion: Criterion, known: dict[str, str]) -> list[str]:
    """The ids, a row each, that stand for a criterion."""
    rows = [test for test in known if any(selects(check.id, test) for check in criterion.checks)]
    return rows + ([command_id(criterion.command)] if criterion.command else [])


def as_text(plan: Plan, *, with_files: bool = True) -> str:
    """The plan as people and models read it."""
    lines = [f"# {plan.title}", "", plan.approach.strip(), "", "## Criteria"]
    for number, criterion in enumerate(plan.criteria, 1):
        lines += [f"{number}. {criterion.text}", *(f"   - {check.kind}: {check.id}" for check in criterion.checks)]
        lines += [f"   - command: {command_id(criterion.command)}"] if criterion.command else []
        lines += [] if criterion.checks or criterion.command else ["   - manual: nothing checks this"]
    sections = {
        "Files to change": plan.files_to_change,
        "New names": plan.new_names,
        "Existing tests that may change": [f"{change.test}: {change.reason}" for change in plan.test_changes],
        "New dependencies": [f"{dependency.package}: {dependency.reason}" for dependency in plan.dependencies],
    }
    for title, rows in sections.items():
        lines += ["", f"## {title}", *(f"- {row}" for row in rows)] if rows else []
    for file in plan.test_files if with_files else ():
        lines += ["", f"## {file.path}", "````", (file.content or "").rstrip(), "````"]
    for stub in plan.stub_files if with_files else ():
        lines += ["", f"## {stub.path} (a stub, used only to prove the checks red)", "````", stub.content, "````"]
    return "\n".join(lines)
