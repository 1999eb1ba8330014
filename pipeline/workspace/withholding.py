"""Which files hold `never_send` content, under whatever name. Models' tools and test copies both lack them."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from pipeline.core.patterns import anchored, matcher
from pipeline.workspace.change import Change
from pipeline.workspace.trees import LINK, SUBMODULE, Tree

_SHORTEST_CONTENT = 4  # an empty file, or "{}", is no one's secret
_SHORTEST_LINE = 8
_LEAST_SHARED = 24  # characters, in whole lines
_LARGEST_COMPARED = 5_000_000  # a larger file is recognised only as an exact copy


class Withholding:
    def __init__(self, never_send: tuple[str, ...], base: Tree, history: str | None = None) -> None:
        """`history` is a range of commits, in which a withheld file may have come and gone."""
        self.patterns = never_send
        self.names = matcher(never_send)
        self._repository, self._base, self._history = base.repository, base, history
        self._by_tree: dict[str, dict[str, str]] = {}

    @classmethod
    def of_change(cls, never_send: tuple[str, ...], change: Change) -> "Withholding":
        return cls(never_send, change.base, f"{change.base_commit}..{change.head_commit}")

    def paths_in(self, tree: Tree) -> dict[str, str]:
        """Each with the withheld file that it is or came from. A submodule is another repository, so it is too."""
        if tree.id not in self._by_tree:
            entries = tree.entries if tree.read(".gitmodules") is not None else {}
            submodules = {path: path for path, entry in entries.items() if entry.mode == SUBMODULE}
            self._by_tree[tree.id] = submodules | (self._find(tree) if self.patterns else {})
        return self._by_tree[tree.id]

    def without(self, tree: Tree) -> Tree:
        return tree.edited(dict.fromkeys(self.paths_in(tree)))

    def hides_untracked(self, path: str) -> bool:
        """For a file of the checkout that no tree holds, such as a build output."""
        file = self._repository.root / path
        is_comparable = self.patterns and file.is_file() and file.stat().st_size <= _LARGEST_COMPARED
        return self.names(path) or bool(is_comparable and self._known.origin_of(file.read_bytes()))

    def _find(self, tree: Tree) -> dict[str, str]:
        named, own = self._named_in(tree), _Secrets()
        for path, origin in named.items():
            if (entry := tree.entries[path]).is_file and entry.blob not in self._known.blobs:
                own.add(origin, entry.blob, tree.read(path) or b"")
        blobs = self._known.blobs | own.blobs
        found = {path: blobs[entry.blob] for path, entry in tree.entries.items() if entry.blob in blobs}
        for path in Change(self._base, tree).files if blobs else ():
            versions = filter(None, (tree.read(path), self._base.read(path)))  # a diff shows both
            origins = (secrets.origin_of(content) for content in versions for secrets in (self._known, own))
            if source := next(filter(None, origins), None):
                found[path] = source
        return found | named

    def _named_in(self, tree: Tree) -> dict[str, str]:
        """With what a link of such a name leads to."""
        named = {path: path for path in tree.entries if self.names(path)}
        for link in (path for path, entry in tree.entries.items() if entry.mode == LINK):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(link), tree.text(link)))
            behind = (path for path in tree.entries if path == target or path.startswith(f"{target}/"))
            named |= {path: alias for path in behind if self.names(alias := link + path[len(target) :])}
        return named

    @cached_property
    def _known(self) -> "_Secrets":
        secrets = _Secrets()
        for blob, path in dict(self._blobs_elsewhere()).items():
            if (found := self._repository.read_object(blob)) and found[1] == "blob":
                secrets.add(path, blob, found[2])
        untracked = self._untracked()
        blobs = self._repository.run("hash-object", "--stdin-paths", stdin="\n".join(untracked).encode()).split()
        for path, name in zip(untracked, blobs, strict=True):
            with (self._repository.root / path).open("rb") as file:
                secrets.add(path, name.decode(), file.read(_LARGEST_COMPARED + 1))
        return secrets

    def _blobs_elsewhere(self) -> Iterator[tuple[str, str]]:
        """Withheld files of the base, the default branch and the history."""
        default = self._repository.default_branch
        for tree in (self._base, *([Tree.of_commit(self._repository, default)] if default else [])):
            named = self._named_in(tree).items()
            yield from ((tree.entries[path].blob, origin) for path, origin in named if tree.entries[path].is_file)
        options = ("log", "-z", "-m", "--raw", "--no-abbrev", "--no-renames", "--format=")
        fields = self._repository.fields(*options, self._history, "--") if self._history else []
        changes = zip(fields[::2], fields[1::2], strict=True)
        yield from ((facts.split()[3], path) for facts, path in changes if self.names(path))

    def _untracked(self) -> list[str]:
        """Such as `.env`, which no tree holds but a change may copy."""
        if self._repository.bare:
            return []
        patterns = [f"--exclude={anchored(pattern)}" for pattern in self.patterns]
        paths = self._repository.fields("-c", "core.ignoreCase=true", "ls-files", "-zoi", *patterns)
        own = (path for path in paths if "/site-packages/" not in path and "node_modules/" not in path)
        return [path for path in own if path.isprintable() and (self._repository.root / path).is_file()]


class _Secrets:
    def __init__(self) -> None:
        self.blobs: dict[str, str] = {}
        self._contents: list[tuple[str, bytes]] = []

    def add(self, path: str, blob: str, content: bytes) -> None:
        if len(content.strip()) >= _SHORTEST_CONTENT:
            self.blobs[blob] = path
            self._contents += [(path, content)] if len(content) <= _LARGEST_COMPARED else []

    def origin_of(self, content: bytes) -> str | None:
        """The secret that makes up half of this text's lines, or half of whose lines are in it."""
        lines = _telling_lines(content)
        shared: Counter[int] = Counter()
        for line in lines:
            shared.update(dict.fromkeys(self._index[0].get(line, ()), len(line)))
        for number, size in shared.most_common():
            if size >= _LEAST_SHARED and 2 * size >= min(sum(map(len, lines)), self._index[1][number]):
                return self._contents[number][0]
        return next((path for path, secret in self._contents if secret == content), None)

    @cached_property
    def _index(self) -> tuple[dict[bytes, list[int]], list[int]]:
        """Which secrets hold each line, and how much each holds."""
        holders: dict[bytes, list[int]] = defaultdict(list)
        sizes = []
        for number, (_, content) in enumerate(self._contents):
            sizes.append(sum(map(len, lines := _telling_lines(content))))
            for line in lines:
                holders[line].append(number)
        return holders, sizes


def _telling_lines(content: bytes) -> set[bytes]:
    lines = (line.strip() for line in content.splitlines())
    return {line for line in lines if len(line) >= _SHORTEST_LINE and not line.startswith((b"import ", b"from ", b"#"))}
