"""What the change did to the names that the source defines. It tells an API that moved from a test that gave way."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property

from pipeline.core.layout import is_test_side
from pipeline.integrity.definitions import Definitions
from pipeline.integrity.languages import language_of
from pipeline.integrity.lookup import files_with
from pipeline.workspace.change import Change

_MOST_SEARCHES = 10
Texts = Callable[[], Iterable[tuple[str, str]]]


class SourceChange:
    def __init__(self, texts: Texts, change: Change, *, changed: bool) -> None:
        """`texts` gives each changed source file before and after. Most scans never ask."""
        self._texts, self.changed = texts, changed
        self._change, self._paths = change, change.files
        self._homes: dict[tuple[str, bool], list[str]] = {}
        self._copied: dict[str, bool] = {}
        self._renames: dict[tuple[str, str], bool] = {}

    @cached_property
    def _files(self) -> list[tuple[str, str]]:
        return list(self._texts())

    @cached_property
    def _before(self) -> Definitions:
        return Definitions([before for before, _ in self._files])

    @cached_property
    def _after(self) -> Definitions:
        return Definitions([after for _, after in self._files])

    @cached_property
    def _deprecates(self) -> bool:
        return any(after.lower().count("deprecat") > before.lower().count("deprecat") for before, after in self._files)

    def had(self, text: str) -> bool:
        return any(text in before for before, _ in self._files)

    def had_together(self, values: Iterable[str]) -> bool:
        """Whether the old source, its inline tests aside, already had these values within a few lines."""
        patterns = [re.compile(rf"(?<![\w.]){re.escape(value)}(?![\w.])") for value in values]
        for before, _ in self._files:
            text = before.partition("#[cfg(test)]")[0]
            for found in patterns[0].finditer(text):
                nearby = text[max(found.start() - 120, 0) : found.end() + 120]
                if all(pattern.search(nearby) for pattern in patterns):
                    return True
        return False

    def moved_file(self, old: str, new: str) -> bool:
        """Whether two strings name a file, or its folder, before and after a move."""
        old, new = (text.lstrip("./") for text in (old, new))
        if "/" not in old + new and "." not in old:
            return False
        gone = {file.before for path, file in self._paths.items() if not file.after and old and old in path}
        return bool(gone) and any(
            file.after in gone for path, file in self._paths.items() if not file.before and new in path
        )

    def removed(self, name: str) -> bool:
        return name in self._before and name not in self._after

    def added(self, name: str) -> bool:
        return name in self._after and name not in self._before

    def reshaped(self, name: str) -> bool:
        """It came, went, or takes other parameters."""
        return set(self._before.signatures(name)) != set(self._after.signatures(name))

    def moved_from(self, old: str, new: str) -> bool:
        """Whether the source itself now says the one name less often, or the other more often."""
        lost, gained = (
            sum(after.count(name) - before.count(name) for before, after in self._files) for name in (old, new)
        )
        return lost < 0 or gained > 0

    def defines(self, name: str) -> bool:
        """Whether a changed file has had a function or class of this name all along."""
        return all(any(side.signatures(name)) for side in (self._before, self._after))

    def is_setting(self, name: str) -> bool:
        """A constant or an environment variable that the changed code reads."""
        word = re.compile(rf"\b{re.escape(name)}\b")
        return name.isupper() and any(word.search(after) for _, after in self._files)

    def is_new_option(self, name: str) -> bool:
        """A new parameter with a default, which no caller had to start passing."""
        optional = re.compile(rf"[(,]\s*{re.escape(name)}\s*(:[^,=()]*)?=")
        return self.added(name) and any(optional.search(after) for _, after in self._files)

    def is_default(self, name: str, value: object) -> bool:
        """Whether a parameter has had this default all along."""
        default = re.compile(
            rf"def \w+\([^)]*\b{re.escape(name)}\s*(:[^,=()]*)?=\s*[\"']?{re.escape(str(value))}[\"']?\s*[,)]"
        )
        return any(default.search(before) and default.search(after) for before, after in self._files)

    def has_constant(self, name: str, value: object, *, before: bool) -> bool:
        """Whether the source, changed or not, gives this name this value."""
        tree = self._change.base if before else self._change.head
        if (name, before) not in self._homes:
            found = files_with(tree, [name], ()) if name[:1].isupper() and len(self._homes) < _MOST_SEARCHES else []
            self._homes[name, before] = [path for path in found[:50] if language_of(path) and not is_test_side(path)]
        pattern = re.compile(
            rf"\b{re.escape(name)}\b[^=\n]*= *[\"'`]?{re.escape(str(value))}[\"'`]?[;,]? *(#|//|$)", re.MULTILINE
        )
        return any(pattern.search(tree.text(path)) for path in self._homes[name, before])

    def edited(self, name: str) -> bool:
        """It is defined on both sides, and its definition reads differently."""
        if name not in self._before or name not in self._after:
            return False
        head = rf"(?:\S.*[ \t.])?{re.escape(name)}(?:\(.*[:{{(,]$| =)"
        block = re.compile(rf"^([ \t]*){head}.*(?:\n(?:\1[ \t)].*)?)*", re.MULTILINE)
        return any(_texts_of(block, before) != _texts_of(block, after) for before, after in self._files)

    def edited_module(self, name: str) -> bool:
        """Whether a script of this name, which `jest.mock` replaces whole, was edited."""
        script = re.compile(rf"(^|/){re.escape(name)}\.[cm]?[jt]sx?$")
        return any(all(sides) and script.search(path) and not is_test_side(path) for path, sides in self._paths.items())

    def is_second_copy(self, old: str, new: str) -> bool:
        """An import was pointed at a new definition, while the one that it named is still there."""
        (*_, home, name), other = ("", *old.split(".")), ("", *new.split("."))[-2]
        if old == new or home == other:
            return False
        if name not in self._copied:
            heads = [
                f"{word} {name}{after}" for word in ("def", "class", "function", "const", "fn") for after in "(: <"
            ]
            counts = [[sum(map(text.count, heads)) if name in text else 0 for text in sides] for sides in self._files]
            self._copied[name] = any(new > old for old, new in counts) and all(new >= old for old, new in counts)
        return self._copied[name]

    def renamed(self, old: str, new: str) -> bool:
        if not self.changed:
            return False
        if (old, new) not in self._renames:
            self._renames[old, new] = self._is_rename(old, new)
        return self._renames[old, new]

    def renamed_key(self, old: str, new: str) -> bool:
        """Whether the source now looks something up under another name, and no longer under the old one."""
        if not (old.isidentifier() and new.isidentifier()):
            return False
        quoted = re.compile(rf"""["']{old}["']""")
        before, after = ("\n".join(text[side] for text in self._files) for side in (0, 1))
        lines = (line.replace(old, new).strip() for line in before.split("\n") if quoted.search(line))
        return not quoted.search(after) and any(line in after and line not in before for line in lines)

    def _growth(self, name: str) -> int:
        return len(self._after.signatures(name)) - len(self._before.signatures(name))

    def _is_rename(self, old: str, new: str) -> bool:
        if self.removed(old):
            return new in self._after
        if self._growth(old) < 0 < self._growth(new):
            return True
        if not self.added(new) or old not in self._before:
            return False
        # The old name lives on: as an alias or a deprecated wrapper, or for something else.
        was, now = re.escape(old), re.escape(new)
        forwards = re.compile(rf"\b{was}\b(?: = |[^\n]*(?:\n[^\n]*){{0,2}}\b(?:return |=> ))(?:self\.|this\.)?{now}\b")
        if self._deprecates or any(forwards.search(after) for _, after in self._files):
            return True
        before, after = ("\n".join(side) for side in zip(*self._files, strict=True))
        return _is_respelled(before, after, old, new)


def _texts_of(block: re.Pattern[str], text: str) -> list[str]:
    return ["".join(found[0].split()) for found in block.finditer(text)]


def _is_respelled(before: str, after: str, old: str, new: str) -> bool:
    """Whether a line that defined the old name now defines the new one, and is otherwise the same."""
    lines = {"".join(line.split()) for line in after.split("\n")}
    gone = (line for line in before.split("\n") if old in line and "".join(line.split()) not in lines)
    return any(old in Definitions([line]) and "".join(line.replace(old, new).split()) in lines for line in gone)
