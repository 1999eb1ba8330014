"""The decision before an agent's tool call."""

import os
from collections.abc import Iterator
from pathlib import Path

from pipeline.guard import git_commands
from pipeline.guard.agents import Edit, Shell, ToolUse
from pipeline.guard.command_rules import ruling_on
from pipeline.guard.effects import Effect, Search, effects_of
from pipeline.guard.git_commands import Clean, Consequence, Objection, Restore
from pipeline.guard.places import Places, resolved
from pipeline.guard.shell.calls import Call
from pipeline.guard.shell.words import ANY_DEPTH, UNKNOWN, as_wildcards, written

_WHY = {
    "locked": "is locked: it holds the acceptance checks, or they load it. Change the code and not the checks. "
    "If a check is wrong, stop and tell the person, who can run `planlock lock --revise`.",
    "protected": "is protected, so only a person may change it. Tell them what should change there, and why.",
    "own": "holds the settings or hooks that guard this work, so only a person may change it.",
}
_WITHHELD = "may not be sent to a model (never_send in the vendor policy)"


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

            for call in calls_in(
                use.command, os.path.realpath(os.path.join(self._folder, use.folder)), self._places.root
            ):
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
        is_git = call.program == "git" or (UNKNOWN in call.program and call.words[1:2] in (("push",), ("commit",)))
        if is_git:
            consequences += git_commands.of_git(call, self._places.repository)
        consequences += effects_of(call._replace(words=()) if is_git else call)
        for folder in call.folders:
            found = (objection for consequence in consequences for objection in self._of(consequence, folder))
            yield from (objection for objection in found if objection.word not in allowed)

    def _of(self, consequence: Consequence, folder: str) -> Iterator[Objection]:
        places = self._places
        match consequence:
            case Objection():
                yield consequence
            case Search():
                for path in (path for word in consequence.places for path in resolved(word, folder)):
                    for file in places.shown_by(consequence, path):
                        yield Objection(
                            f"This search would show lines of {self._name(file)}, which {_WITHHELD}. "
                            "Search other folders or file types."
                        )
            case Effect("read", word):
                for path in {*resolved(word, folder), *resolved(word, folder, follows_link=False)}:
                    yield from (
                        Objection(f"{self._name(file)} {_WITHHELD}. Work without it, or ask the person.")
                        for file in places.withheld(path)
                    )
            case Effect(kind, word):
                for path in resolved(word, folder, follows_link=kind == "write") if word else ():
                    if kind == "delete" and not places.may_delete(path):
                        yield self._unsafe_delete(word, path)
                    else:
                        yield from map(
                            self._guarded,
                            places.guarded(
                                path, beneath=kind != "write" or (ANY_DEPTH not in path and word[-1] != ".")
                            ),
                        )
            case Clean(word, takes_ignored):
                for path in resolved(word, folder):
                    if not places.may_delete(f"{path}/{ANY_DEPTH}/{as_wildcards('*')}"):
                        yield self._unsafe_delete(word, path)
                    else:
                        guarded = places.guarded(path, beneath=True)
                        yield from (
                            self._guarded(pair) for pair in guarded if self._is_untracked(pair[0], takes_ignored)
                        )
            case Restore(word, revision):
                for path in resolved(word, folder):
                    guarded = places.guarded(path, beneath=True)
                    yield from (self._guarded(pair) for pair in guarded if not self._is_put_back(pair[0], revision))

    def _of_content(self, edit: Edit) -> Iterator[Objection]:
        path = Path(self._folder, edit.path).resolve()
        if (name := self._places.relative(str(path))) and name.endswith((".toml", ".yml", ".yaml")):
            from pipeline.checks.protected import is_protected_by_content

            before = path.read_bytes() if path.is_file() else None
            if is_protected_by_content(name, before, edit.applied_to(before)):
                yield Objection(f"What {name} says about planlock {_WHY['protected']}")

    def _is_untracked(self, file: str, or_ignored: bool) -> bool:
        repository, name = self._places.repository, self._places.relative(file)
        return bool(
            repository
            and name
            and repository.fields("ls-files", "-zo", *["--exclude-standard"] * (not or_ignored), "--", name)
        )

    def _is_put_back(self, file: str, revision: str) -> bool:
        """To what is committed, locked or merged, as our own advice may say."""
        repository, name = self._places.repository, self._places.relative(file)
        if not (repository and name and (wanted := repository.read_object(f"{revision}:{name}"))):
            return UNKNOWN not in revision
        trusted = ("HEAD", self._places.rules.locked.get(name) or repository.default_branch)
        return any(repository.read_object(f"{commit}:{name}") == wanted for commit in trusted)

    def _guarded(self, pair: tuple[str, str]) -> Objection:
        return Objection(f"{self._name(pair[0])} {_WHY[pair[1]]}")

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
