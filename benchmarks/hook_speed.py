"""A pre-tool decision's time, as a whole process. The commands are only text for the guard.

python benchmarks/hook_speed.py CHECKOUT
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

CALLS = [
    ("Read", {"file_path": "README.md"}),
    ("Edit", {"file_path": "src/a.py", "old_string": "a", "new_string": "b"}),
    ("Edit", {"file_path": "pyproject.toml", "old_string": "a", "new_string": "b"}),
    ("Bash", {"command": "git status && python -m pytest -q 2>&1 | tail -5"}),
    ("Bash", {"command": "rm -rf build dist/*; find . -name '*.pyc' -delete"}),
    ("Bash", {"command": "grep -rn 'def main' ."}),
    ("Bash", {"command": 'cd "$dir"; find .. -exec rm -rf {} +'}),
]


def main(checkout: str) -> None:
    command = [Path(sys.executable).with_name("planlock"), "hook", "claude"]
    for tool, given in CALLS:
        event = json.dumps({"hook_event_name": "PreToolUse", "cwd": checkout, "tool_name": tool, "tool_input": given})
        times = []
        for _ in range(21):
            started = time.perf_counter()
            code = subprocess.run(command, input=event, text=True, capture_output=True).returncode
            times.append(1000 * (time.perf_counter() - started))
        print(f"first {times[0]:4.0f} ms, median {statistics.median(times):4.0f} ms, exit {code}: {tool} {given}")


if __name__ == "__main__":
    main(sys.argv[1])
