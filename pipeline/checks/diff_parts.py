"""Splits a diff into parts that each fit one question. Nothing is cut."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

GENERATED = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "npm-shrinkwrap.json", "*.lock.json", "go.sum"),
    *("pylock*.toml", "*.lock.hcl", "*.min.js", "*.min.css", "*.js.map", "*.css.map"),
    *("*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*.pb.go", "*.generated.*", "*_generated.go", "__generated__/"),
)


class Part(NamedTuple):
    paths: tuple[str, ...]
    text: str


def split(diffs: Mapping[str, str], room: int) -> list[Part]:
    """A file stays whole where it can."""
    parts: list[Part] = []
    for path, diff in diffs.items():
        for piece in _pieces(path, diff, room):
            if parts and len(parts[-1].text) + len(piece) <= room:
                parts[-1] = Part((*parts[-1].paths, path), parts[-1].text + piece)
            else:
                parts.append(Part((path,), piece))
    return parts


def _pieces(path: str, diff: str, room: int) -> Iterator[str]:
    """Each ends with a hunk if one ends in its second half, and otherwise with a line."""
    start, heading = 0, ""
    while len(diff) - start > room:
        middle, limit = start + room // 2, start + room
        end = diff.rfind("\n@@ ", middle, limit) + 1 or diff.rfind("\n", middle, limit) + 1 or limit
        yield f"{heading}{diff[start:end]}\n[The rest of this diff is reviewed separately.]\n"
        start, heading = end, f"[The diff of {path}, continued.]\n"
    yield heading + diff[start:]
