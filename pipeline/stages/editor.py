"""The implementer's tools. There is no shell: it edits a git tree, and runs tests and declared actions on copies."""

import json
import shlex

from pydantic import Field

from pipeline.checks.locks import history
from pipeline.core.text import clip, did_you_mean, listing
from pipeline.models.conversation import Shape
from pipeline.models.tools import Reader, Tool, ToolError, clean_path
from pipeline.stages.boundaries import Boundaries
from pipeline.stages.branch import keep_work
from pipeline.stages.run import Run
from pipeline.workspace.actions import declared_actions, run_action
from pipeline.workspace.arguments import ArgumentError, command_for, schema_of
from pipeline.workspace.change import Change
from pipeline.workspace.outcomes import function_of, split_id
from pipeline.workspace.trees import Edits, Entry

_FAILURES_IN_FULL = 5


class OnePath(Shape):
    path: str


class WriteFile(OnePath):
    content: str


class EditFile(OnePath):
    old: str = Field(description="Text that occurs exactly once in the file, without line numbers.")
    new: str


class RunTests(Shape):
    tests: list[str] | None = Field(None, description="Test ids, files or folders. Null runs the locked checks.")


class Argument(Shape):
    name: str
    value: str


class RunAction(Shape):
    name: str
    arguments: list[Argument] | None = Field(None, description="Values for its parameters, if it has any.")


class Editor:
    def __init__(self, run: Run, reader: Reader) -> None:
        assert run.state.tip
        self._run = run
        self.reader = reader
        self.tree = run.work
        self.touched: set[str] = set()
        self.actions = declared_actions(run.project.settings)
        commits = history.lock_commits(Change.between(run.repository, run.state.base, run.state.tip))
        self._locks = [found.lock for found in history.in_force(commits)]
        self.locked_files = sorted({path for lock in self._locks for path in lock.covered})
        self._boundaries = Boundaries(run.project, self.tree, reader.snapshot, self.locked_files)

    def tools(self) -> list[Tool]:
        tools = [
            Tool("write_file", "Create a file, or replace all of one.", WriteFile, self._write),
            Tool("edit_file", "Replace one piece of a file.", EditFile, self._edit),
            Tool("delete_file", "Delete a file.", OnePath, self._delete),
            Tool("restore_file", "Put a file back as it was at the base.", OnePath, self._restore),
            Tool("run_tests", "Run tests on your edits, in a sandbox with no network.", RunTests, self._run_tests),
        ]
        schemas = [f"{name} takes {json.dumps(schema_of(a))}." for name, a in self.actions.items() if a.parameters]
        action = Tool(
            "run_action",
            " ".join(["Run one of the repository's declared actions.", *schemas]),
            RunAction,
            self._run_action,
        )
        return tools + ([action] if self.actions else [])

    def _write(self, arguments: WriteFile) -> str:
        path = clean_path(arguments.path)
        return self._put(path, _with_line_ends_of(self.reader.snapshot.head.text(path), arguments.content))

    def _edit(self, arguments: EditFile) -> str:
        text = self.reader.text_of(path := clean_path(arguments.path))
        old = arguments.old if "\n" not in arguments.old else _with_line_ends_of(text, arguments.old)
        # Counted in what the model may see as well, so that guessing at a secret tells it nothing.
        if not old or (found := min(text.count(old), self._run.asker.gate.redact(text).count(old))) == 0:
            raise ToolError(f"`old` is not in {path}; read the file, and copy the text exactly")
        if text.count(old) > 1:
            raise ToolError(f"`old` occurs {found} times in {path}; include more of the lines around it")
        return self._put(path, text.replace(old, _with_line_ends_of(text, arguments.new)))

    def _put(self, path: str, text: str) -> str:
        self._apply({path: text.encode(errors="surrogateescape")})
        return f"Saved {path}."

    def _delete(self, arguments: OnePath) -> str:
        if (path := clean_path(arguments.path)) not in self.reader.snapshot.head.entries:
            raise ToolError(f"there is no file {path}")
        self._apply({path: None})
        return f"Deleted {path}."

    def _restore(self, arguments: OnePath) -> str:
        path = clean_path(arguments.path)
        self._apply({path: self.reader.snapshot.base.entries.get(path)})
        return f"{path} is as it was at the base."

    def _apply(self, edits: Edits) -> None:
        for path, edit in edits.items():
            content = self.reader.snapshot.base.read(path) if isinstance(edit, Entry) else edit  # a restore
            if objection := self._boundaries.objection(path, content) or self._collision(path):
                self._run.record.journal.append("refused-edit", path=path, reason=objection)
                raise ToolError(objection)
        self.tree = self.tree.edited(edits)
        self.reader.snapshot.head = self.reader.snapshot.head.edited(edits)
        self.touched.update(edits)
        keep_work(self._run, self.tree)
        self._run.record.journal.append("work", step=self._run.state.step, tree=self.tree.id, paths=sorted(edits))

    def _collision(self, path: str) -> str | None:
        """git would settle a clash between a file and a folder by deleting one of them."""
        if path in self.tree.entries:
            return None
        mine = f"{path.casefold()}/"
        names = ((other, f"{other.casefold()}/") for other in self.tree.entries)
        clash = next((other for other, theirs in names if theirs.startswith(mine) or mine.startswith(theirs)), None)
        return clash and f"{path} clashes with an existing file or folder"

    def _run_tests(self, arguments: RunTests) -> str:
        wanted = [test.strip().removeprefix("./").rstrip("/") for test in arguments.tests or ()]
        for path in (clean_path(split_id(test)[0]) for test in wanted):
            if path.startswith(("-", "@")) or self.reader.listing(path).startswith("There is nothing"):
                raise ToolError(f"there is no file or folder {path}")
        locked = [check for lock in self._locks for check in lock.checks]
        run = self._run.bench.run_tests(self.tree, ids=None if "." in wanted else wanted or locked)
        tally = [f"{len(tests)} {status}" for status in ("passed", "skipped") if (tests := run.having(status))]
        aside = set(self._run.baseline.set_aside).difference(locked)
        lines = [", ".join([f"{len(run.red)} failed", *tally]) + "."]
        lines += (
            [f"Skipped: {listing(dict.fromkeys(map(function_of, skipped)), 10)}"]
            if (skipped := run.having("skipped"))
            else []
        )
        lines += [] if run.finished else [run.why_missing("")]
        lines += [f"\nCannot collect {place}:\n{error}" for place, error in run.collection_errors.items()]
        for number, test in enumerate(run.red):
            detail = f"\n{run.outcomes[test].detail}" if number < _FAILURES_IN_FULL and test not in aside else ""
            lines.append(f"\nFAILED {test}{' (it failed before your work too)' * (test in aside)}{detail}")
        return self._fitted("\n".join(lines))

    def _run_action(self, arguments: RunAction) -> str:
        name, values = arguments.name, {argument.name: argument.value for argument in arguments.arguments or ()}
        try:
            argv = self._approved_command(name, values)
        except ArgumentError as error:
            self._run.record.journal.append("action", name=name, arguments=values, rejected=str(error))
            raise ToolError(str(error)) from None
        self._run.record.journal.append("action", name=name, arguments=values, rejected=None)
        ended, outputs = run_action(self._run.bench, self.tree, self.actions[name], argv)
        kept, account = self._boundaries.sift(ended, outputs)
        if kept:
            self._apply(kept)
        return self._fitted(account)

    def _approved_command(self, name: str, values: dict[str, str]) -> list[str]:
        if name not in self.actions:
            raise ArgumentError(f"there is no action {name}{did_you_mean(name, self.actions)}")
        argv = command_for(self.actions[name], values)
        if self.actions[name].confirm and not self._run.confirm(
            f"The implementer asks to run `{shlex.join(argv)}`. Allow it?"
        ):
            raise ArgumentError(f"{name} needs a person's yes, and did not get it; go on without it")
        return argv

    def _fitted(self, text: str) -> str:
        return clip(self._run.asker.gate.redact(text), self.reader.page)


def _with_line_ends_of(original: str, text: str) -> str:
    """Models are shown, and write, plain line feeds."""
    uses_crlf = 2 * original.count("\r\n") > original.count("\n")
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if uses_crlf else text
