"""Shows how the time and memory of `planlock scan` grow with the change and with the repository.

uv run python benchmarks/scan_scale.py
"""

import tempfile
from pathlib import Path

from scan_tools import commit, git, measure, scan_command

Files = dict[str, str]


def tests(first: int, count: int) -> str:
    """Five lines each."""
    cases = (
        f"def test_{n}():\n    got = fee({n})\n    assert got == {n % 97}\n\n\n" for n in range(first, first + count)
    )
    return "from fees import fee\n\n\n" + "".join(cases)


def show(title: str, before: Files, after: Files, *, checked_out: bool = False) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        base, head = commit(folder, before), commit(folder, after)
        if checked_out:
            git(folder, "reset", "-q", "--hard")
            git(folder, "status")
        cost = min(measure(scan_command(base, None if checked_out else head), folder) for _ in range(2))
    print(f"{title:62} wall {cost.wall:6.2f} s   CPU {cost.cpu:6.2f} s   {cost.megabytes:4.0f} MB", flush=True)


def main() -> None:
    for size in (1250, 2500, 5000):
        before = {f"tests/p{n % 50}/test_{n}.py": tests(n * 5, 5) for n in range(size)}
        after = {path: text.replace("got ==", "got >=", 1) for path, text in before.items()}
        show(f"{size:,} test files, one check weakened in each", before, after)
    for lines in (12_500, 25_000, 50_000):
        text = tests(0, lines // 5)
        after = {"tests/test_big.py": text.replace("got ==", "got >=")}
        show(f"one file of {lines:,} lines, every check weakened", {"tests/test_big.py": text}, after)
    others = {f"src/p{n % 300}/m{n}.py": f"VALUE = {n}\n" for n in range(100_000)}
    before, after = others | {"tests/test_one.py": tests(0, 20)}, {"tests/test_one.py": tests(0, 19)}
    show("one test file among 100,000 files, between commits", before, after)
    show("one test file among 100,000 files, in the working tree", before, after, checked_out=True)


if __name__ == "__main__":
    main()
