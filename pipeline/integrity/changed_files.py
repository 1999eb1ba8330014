"""Sorts a change's files by the part that they play."""

from collections.abc import Iterator
from functools import cached_property

from pipeline.core.errors import PlanlockError
from pipeline.core.layout import is_test_side
from pipeline.core.text import count
from pipeline.integrity.harness.files import role_of
from pipeline.integrity.languages import is_other_code, language_of, suite_for
from pipeline.integrity.patterns import lazy
from pipeline.integrity.source_change import SourceChange
from pipeline.workspace.change import Change

MOST_FILES = 20_000
MOST_BYTES = 8_000_000  # of one file that is parsed
_MOST_HELD = 50_000_000
_INERT = lazy(r"(^|/)(\.|docs?/|[A-Z_]+$|go\.(mod|sum)$)|\.(md|rst|a?doc|txt|lock)$|-lock\.\w+$")


def _is_chore(path: str) -> bool:
    """A shell script that lives among the tests but is not named as one."""
    return path.endswith(".sh") and "test" not in path.rpartition("/")[2]


def _may_be_code(path: str) -> bool:
    """Anything that the tests may exercise, in whatever language: a template and a query count."""
    return not (is_test_side(path) or role_of(path) or _INERT.search(path))


class ChangedFiles:
    def __init__(self, change: Change) -> None:
        if len(change.files) > MOST_FILES:
            raise PlanlockError(
                f"the change touches {count(len(change.files), 'file')} and scan reads at most {MOST_FILES:,}; "
                "check --base, or scan it in parts"
            )
        self.change = change
        self.paths = [path for path, (old, new) in change.files.items() if not (old and new and old.blob == new.blob)]
        self._contents: dict[str, tuple[bytes | None, bytes | None]] = {}
        self._held = 0
        self.source = SourceChange(self._source_texts, change, changed=any(map(_may_be_code, self.paths)))

    def contents(self, path: str) -> tuple[bytes | None, bytes | None]:
        """Before and after. A link or a submodule has no content."""
        if path not in self._contents:
            if self._held > _MOST_HELD:
                self._contents, self._held = {}, 0
            self._contents[path] = self._read(path)
            self._held += sum(len(side or b"") for side in self._contents[path])
        return self._contents[path]

    def _read(self, path: str) -> tuple[bytes | None, bytes | None]:
        if path not in self.change.files:
            return (content := self.change.head.read(path)), content
        read = self.change.repository.read_object
        found = [read(entry.blob) if entry and entry.is_file else None for entry in self.change.files[path]]
        return found[0] and found[0][2], found[1] and found[1][2]

    def texts(self, path: str) -> tuple[str, str]:
        before, after = (
            (side or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n") for side in self.contents(path)
        )
        return before, after

    def is_gone(self, path: str) -> bool:
        return path in self.change.files and self.change.files[path].after is None

    def is_moved(self, path: str) -> bool:
        """Whether it is gone, and its exact content is now at another path among the tests."""
        old = self.change.files[path].before if self.is_gone(path) else None
        return old is not None and old.blob in self._arrivals

    @cached_property
    def _arrivals(self) -> set[str]:
        files = self.change.files.items()
        return {new.blob for path, (old, new) in files if new and not old and is_test_side(path)}

    @cached_property
    def source_code(self) -> list[str]:
        return [path for path in self.paths if language_of(path) and not is_test_side(path)]

    @property
    def new_source(self) -> list[str]:
        """Among these may be a plugin for the runner."""
        return [path for path in self.source_code if not self.change.files[path].before and path.endswith(".py")]

    @cached_property
    def test_code(self) -> list[str]:
        return [path for path in self.paths if self._holds_tests(path) and path not in self.unreadable]

    @cached_property
    def unreadable(self) -> dict[str, str]:
        """Test files that will not be parsed, with the reason."""
        reasons = {}
        for path in self.paths:
            if is_other_code(path) and is_test_side(path) and not role_of(path) and not _is_chore(path):
                reasons[path] = "scan does not read this language"
            elif self._holds_tests(path) and any(len(side or b"") > MOST_BYTES for side in self.contents(path)):
                reasons[path] = f"it is over {MOST_BYTES // 1_000_000} MB"
        return reasons

    def _holds_tests(self, path: str) -> bool:
        if (language := language_of(path)) is None:
            return False
        if is_test_side(path):
            return True
        return language.name == "rust" and any(
            suite_for(language).holds_tests(path, s or b"") for s in self.contents(path)
        )

    def _source_texts(self) -> Iterator[tuple[str, str]]:
        return map(self.texts, self.source_code)
