"""The read-only tools that every role gets. Each answers a page at a time, so no repository is too large."""

import posixpath
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from pydantic import Field

from pipeline.core.text import count, did_you_mean
from pipeline.models.conversation import Shape, ToolSpec
from pipeline.models.snapshot import Snapshot
from pipeline.workspace.git import GitError

_LONGEST_LINE = 2000
_DIFF_CONTEXT = 15  # lines: enough to show most functions whole
_MOST_LISTED = 300
_MOST_MATCHES = 100


class ToolError(Exception):
    """The model misused a tool; it is told why, and goes on."""


@dataclass(frozen=True)
class Tool(ToolSpec):
    run: Callable[[Any], str]


class ListFiles(Shape):
    path: str = Field(description='A folder ("." for the top), or a pattern such as "*/test_fee*.py".')


class ReadFile(Shape):
    path: str
    first_line: int | None = Field(None, description="Null for the start.")
    last_line: int | None = Field(None, description="Null for as much as fits.")


class Search(Shape):
    pattern: str = Field(description="A POSIX extended regular expression, matched against each line.")
    path: str | None = Field(None, description='A file, a folder or a pattern such as "*.py". Null for everywhere.')


class ShowDiff(Shape):
    path: str | None = Field(None, description="Null lists the changed files.")
    first_line: int | None = Field(None, description="Where to go on in a long diff. Null for the start.")


def clean_path(path: str) -> str:
    plain = posixpath.normpath(path.strip() or ".")
    parts = plain.split("/")
    if plain.startswith("/") or ".." in parts or ".git" in map(str.lower, parts) or not plain.isprintable():
        raise ToolError(f"{path!r} is not a path in the repository; give one relative to its top")
    return plain


class Reader:
    def __init__(self, snapshot: Snapshot, redact: Callable[[str], str], page: int) -> None:
        """`page` is the most characters in one result."""
        self.snapshot = snapshot
        self._redact = redact  # before paging, which could split a secret
        self.page = page

    def tools(self) -> list[Tool]:
        return [
            Tool("list_files", "List a folder, or the files that match a pattern.", ListFiles, self._list),
            Tool("read_file", "Read a text file, with line numbers.", ReadFile, self._read),
            Tool("search", "Find the lines that match a pattern.", Search, self._search),
            Tool("show_diff", "Show what has changed since the base.", ShowDiff, self._diff),
        ]

    def listing(self, place: str) -> str:
        paths = [path for path in self.snapshot.head.entries if _within(path, place)]
        if len(paths) > _MOST_LISTED and not _is_pattern(place):
            depth = 0 if place == "." else place.count("/") + 1
            groups = Counter("/".join(path.split("/")[: depth + 1]) for path in paths)
            paths = [p if p in self.snapshot.head.entries else f"{p}/ ({count(n, 'file')})" for p, n in groups.items()]
        return self._fitted(paths, _MOST_LISTED, "narrow it with a folder or a pattern") or "There is nothing there."

    def text_of(self, path: str) -> str:
        if (content := self.snapshot.head.read(path)) is None:
            if self.snapshot.withholds(path):
                raise ToolError(f"{path} is withheld by the repository's policy, or is a link; work without it")
            namesakes = [other for other in self.snapshot.head.entries if other.endswith(posixpath.basename(path))]
            raise ToolError(f"there is no file {path}{did_you_mean(path, namesakes[:200])}")
        if b"\0" in content[:8000]:
            raise ToolError(f"{path} is a binary file of {len(content):,} bytes")
        return content.decode(errors="surrogateescape")

    def diff_of(self, path: str) -> str:
        change = self.snapshot.change
        if any(b"\0" in (tree.read(path) or b"")[:8000] for tree in (change.base, change.head)):
            return f"{path} is a binary file, and it changed.\n"
        self.snapshot.shown.add(path)
        return self._redact(change.diff(path, _DIFF_CONTEXT))

    def _list(self, arguments: ListFiles) -> str:
        return self.listing(clean_path(arguments.path))

    def _read(self, arguments: ReadFile) -> str:
        path = clean_path(arguments.path)
        lines = self._redact(self.text_of(path)).replace("\r\n", "\n").removesuffix("\n").split("\n")
        self.snapshot.shown.add(path)
        numbered = [f"{number}\t{line}" for number, line in enumerate(lines, 1)]
        return self._paged(numbered, arguments.first_line, arguments.last_line)

    def _search(self, arguments: Search) -> str:
        tree, place = self.snapshot.head, clean_path(arguments.path or ".")
        options = ("-nzIE", "--no-color", "--no-column", "--no-textconv", f"--max-count={_MOST_MATCHES + 1}")
        scope = () if _is_pattern(place) else (place,)
        try:
            found = tree.repository.run("grep", *options, "-e", arguments.pattern, tree.id, "--", *scope, ok=(0, 1))
        except (GitError, ValueError) as error:
            raise ToolError(f"that pattern is not valid ({error}); escape ( ) [ ] and other operators") from None
        rows = [row.removeprefix(f"{tree.id}:").split("\0", 2) for row in found.decode(errors="replace").split("\n")]
        hits = [row for row in rows if len(row) == 3 and _within(row[0], place)]
        self.snapshot.shown.update(path for path, _, _ in hits[:_MOST_MATCHES])
        # From the redacted file: alone, a line from the middle of a private key looks harmless.
        redacted = cache(lambda path: self._redact(tree.text(path)).split("\n"))
        lines = [f"{path}:{n}: {redacted(path)[int(n) - 1].rstrip()[:240]}" for path, n, _ in hits[:_MOST_MATCHES]]
        return self._fitted(lines + [""] * (len(hits) - len(lines)), _MOST_MATCHES, "narrow the search") or "No match."

    def _diff(self, arguments: ShowDiff) -> str:
        files = self.snapshot.change.files
        if arguments.path is None:
            kinds = {(False, True): "added", (True, False): "deleted", (True, True): "changed"}
            rows = [f"{kinds[bool(old), bool(new)]} {path}" for path, (old, new) in files.items()]
            return self._paged(rows, arguments.first_line, None) if rows else "Nothing has changed."
        if (path := clean_path(arguments.path)) not in files:
            raise ToolError(f"{path} has not changed")
        return self._paged(self.diff_of(path).split("\n"), arguments.first_line, None)

    def _paged(self, lines: list[str], first: int | None, last: int | None) -> str:
        start = max(first or 1, 1)
        if start > len(lines):
            raise ToolError(f"there are only {count(len(lines), 'line')}")
        page = self._first_page(lines[start - 1 : max(last, start) if last else None])
        following = start + len(page)
        more = [f"[{len(lines):,} lines in all; the next is {following}]"] if following <= len(lines) else []
        return "\n".join(page + more)

    def _fitted(self, lines: list[str], most: int, advice: str) -> str:
        page = self._first_page(lines[:most])
        return "\n".join(page + ([f"[at least {len(lines) - len(page):,} more; {advice}]"] * (len(page) < len(lines))))

    def _first_page(self, lines: list[str]) -> list[str]:
        page: list[str] = []
        room = self.page
        for line in lines:
            shown = line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [the line goes on]"
            if (room := room - len(shown) - 1) < 0 and page:
                break
            page.append(shown)
        return page


def _is_pattern(place: str) -> bool:
    return "*" in place or "?" in place


def _within(path: str, place: str) -> bool:
    if _is_pattern(place):
        return any(fnmatchcase(path, form) for form in (place, f"*/{place}", place.replace("**/", "")))
    return place in (".", path) or path.startswith(f"{place}/")
