"""Times `planlock scan` beside checkwash, whole process, on real commits and on a one-line change.

    uv run python benchmarks/scan_speed.py --click PATH --peer PATH [--commits FILE --clones DIR]

--click is a clone of pallets/click and --peer is checkwash's program, installed outside this environment.
FILE has a JSON object a line with "repo" (owner/name) and "commit"; DIR has a clone of each, named owner+name.
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import median

from scan_tools import Cost, commit, measure, scan_command


def side_by_side(peer: Path, folder: Path, base: str, head: str, repeats: int) -> list[Cost]:
    """The best of a few turns each, taken alternately so that both meet the same load."""
    commands = scan_command(base, head), [str(peer), "check", f"{base}..{head}", "--format", "json"]
    turns = [[measure(command, folder) for command in commands] for _ in range(repeats)]
    return [min(costs) for costs in zip(*turns, strict=True)]


def show(title: str, rows: list[list[Cost]]) -> None:
    ours, theirs = ([median(values) for values in zip(*costs, strict=True)] for costs in zip(*rows, strict=True))
    print(
        f"{title:32} wall {ours[0]:6.3f} s against {theirs[0]:6.3f} s ({theirs[0] / ours[0]:4.1f}x)   "
        f"CPU {ours[1]:6.3f} s against {theirs[1]:6.3f} s ({theirs[1] / ours[1]:4.1f}x)",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--click", type=Path, required=True)
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--commits", type=Path)
    parser.add_argument("--clones", type=Path, default=Path())
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        test = "from fees import fee\n\n\ndef test_fee():\n    assert fee(1005) == 10\n"
        base = commit(Path(name), {"fees.py": "def fee(cents):\n    return cents // 100\n", "tests/test_fees.py": test})
        head = commit(Path(name), {"tests/test_fees.py": test.replace("== 10", "> 0")})
        show("one-line change", [side_by_side(args.peer, Path(name), base, head, 15)])
    show("click 8.1.8..8.3.0", [side_by_side(args.peer, args.click, "8.1.8", "8.3.0", 2)])
    if args.commits:
        rows = [json.loads(line) for line in args.commits.read_text().splitlines()]
        places = [(args.clones / row["repo"].replace("/", "+"), f"{row['commit']}^", row["commit"]) for row in rows]
        show(f"median of {len(rows)} real commits", [side_by_side(args.peer, *place, 1) for place in places])


if __name__ == "__main__":
    main()
