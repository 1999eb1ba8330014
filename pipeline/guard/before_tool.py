"""The decision before an agent's tool call."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.core.patterns import PathTest
from pipeline.guard import git_commands
from pipeline.guard.agents import Edit, Shell, ToolUse
from pipeline.guard.command_rules import ruling_on
from pipeline.guard.consequences import Clean, Consequence, Effect, Objection, Restore, Search, ShownDiff
from pipeline.guard.places import Places, resolved
from pipeline.guard.programs import effects_of
from pipeline.guard.shell.calls import Call
from pipeline.guard.shell.words import ANY_DEPTH, UNKNOWN, as_wildcards, without_condition, written
from pipeline.guard.withheld import Withheld, holds

_WHY = {
    "locked": "is locked: it holds the acceptance checks, or they load it. Change the code and not the checks. "
    "If a check is wrong, stop and tell the person, who can run `planlock lock --revise`.",
    "protected": "is protected, so only a person may change it. Tell them what should change there, and why.",
    "own": "holds the settings or hooks that guard this work, so only a person may change it.",
}


class Judge:
    def __init__(self, places: Places, folder: str) -> None:
        self._places, self._folder = places, folder

    def objections(self, uses: list[ToolUse]) -> list[Objection]:
        """Those that block come first."""
        found = [objection for use in uses for objection in self._of_use(use)]
        return sorted(dict.fromkeys(found), key=lambda objection: objection.only_asks)

    def _of_use(self, use: ToolUse) -> Iterator[Objection]:
        if isinstance(use, Shell):
            from pipeline.guard.shell.walk import calls_in  # late: a file tool needs no grammar

            folder = os.path.realpath(os.path.join(self._folder, use.folder))
            for call in calls_in(use.command, folder, self._places.root):
                yield from self._of_call(call)
        elif isinstance(use, Edit):
            yield from self._of(Effect("write", use.path), self._folder)
            yield from self._of_content(use)
        else:
            yield from self._of(use, self._folder)

    def _of_call(self, call: Call) -> Iterator[Objection]:
        rule = ruling_on(call, self._places.rules.commands) if call.words else None
        if rule and rule.decision != "allow":
            yield Objection(
                f"The settings have a rule for `{' '.join(rule.match)}`: {rule.reason}", "", rule.decision == "ask"
            )
        allowed = {os.path.expanduser(word) for word in rule.match} if rule and rule.decision == "allow" else set()
        consequences: list[Consequence] = [*git_commands.of_any_program(call)]
        consequences += [
            *(Effect("write", word) for word in call.outputs),
            *(Effect("read", word) for word in call.inputs),
        ]
        is_git = call.program == "git" or (UNKNOWN in call.program and call.words[1:2] in (("push",), ("commit",)))
        consequences += git_commands.of_git(call, self._places.repository) if is_git else effects_of(call)
        for folder in call.folders | ({self._places.root} if UNKNOWN in call.folders else set()):
            found = (objection for consequence in consequences for objection in self._of(consequence, folder))
            yield from (objection for objection in found if objection.word not in allowed)

    def _of(self, consequence: Consequence, folder: str) -> Iterator[Objection]:
        withheld, held = Withheld(self._places), ""
        if isinstance(consequence, Effect):
            word, held = without_condition(consequence.word)
            consequence = consequence._replace(word=word)
        match consequence:
            case Objection():
                yield consequence
            case Effect(_, ""):
                pass
            case Search():
                paths = [path for word in consequence.places for path in resolved(without_condition(word)[0], folder)]
                yield from (self._shown(file) for path in paths for file in withheld.found_by(consequence, path))
            case ShownDiff():
                yield from map(self._shown, withheld.in_diff(consequence, folder))
            case Effect("read", word):
                paths = [*resolved(word, folder), *resolved(word, folder, follows_link=False)]
                yield from (self._shown(file) for path in paths for file in withheld.at(path) if holds(file, held))
            case Effect(kind, word):
                for path in resolved(word, folder, follows_link=kind == "write"):
                    if kind == "delete" and not self._places.may_delete(path):
                        yield self._unsafe_delete(word, path)
                    yield from self._guarded(path, lambda file: holds(file, held), beneath=kind != "write")
            case Clean(word, takes_ignored):
                for path in resolved(word, folder):
                    if not self._places.may_delete(f"{path}/{ANY_DEPTH}/{as_wildcards('*')}"):
                        yield self._unsafe_delete(word, path)
                    yield from self._guarded(path, lambda file: self._is_untracked(file, takes_ignored))
            case Restore(word):
                for path in resolved(word, folder):
                    yield from self._guarded(path, lambda file: not self._is_put_back(file, consequence))

    def _of_content(self, edit: Edit) -> Iterator[Objection]:
        path = Path(self._folder, edit.path).resolve()
        if (name := self._places.relative(str(path))) and name.endswith((".toml", ".yml", ".yaml")):
            from pipeline.checks.protected import is_protected_by_content

            before = path.read_bytes() if path.is_file() else None
            if is_protected_by_content(name, before, edit.applied_to(before)):
                yield Objection(f"What {name} says about planlock {_WHY['protected']}")

    def _is_untracked(self, file: str, or_ignored: bool) -> bool:
        repository, name = self._places.repository, self._places.relative(file)
        listing = ("ls-files", "-zo", *["--exclude-standard"] * (not or_ignored), "--")
        return bool(repository and name and repository.fields(*listing, name))

    def _is_put_back(self, file: str, restore: Restore) -> bool:
        """To what is committed, locked or merged, as our own advice may say."""
        repository, name = self._places.repository, self._places.relative(file)
        if not (repository and name) or UNKNOWN in restore.revision:
            return UNKNOWN not in restore.revision
        wanted = repository.read_object(f"{restore.revision}:{name}")
        trusted = ("HEAD", self._places.rules.locked.get(name) or repository.default_branch)
        return not (wanted or restore.deletes) or any(
            repository.read_object(f"{it}:{name}") == wanted for it in trusted
        )

    def _guarded(self, path: str, is_touched: PathTest, *, beneath: bool = True) -> Iterator[Objection]:
        files = self._places.guarded(path, beneath=beneath)
        return (Objection(f"{self._name(file)} {_WHY[kind]}") for file, kind in files if is_touched(file))

    def _shown(self, file: str) -> Objection:
        why = "may not be sent to a model (never_send in the vendor policy)"
        return Objection(f"This would show {self._name(file)}, which {why}. Leave it out, or ask the person.")

    def _unsafe_delete(self, word: str, path: str) -> Objection:
        where = (
            "it depends on a variable, a substitution or a `cd`" if UNKNOWN in path else f"it may be {written(path)}"
        )
        reason = (
            f"This deletes `{written(word)}` recursively, which is not surely inside the project or a temporary "
            f"folder: {where}. Name the path in full, and join any `cd` to it with &&; or ask the person to do it."
        )
        return Objection(reason, written(word))

    def _name(self, path: str) -> str:
        return self._places.relative(path) or path
