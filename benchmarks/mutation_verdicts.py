"""Check every verdict of `planlock mutate` against the plain oracle, on the last commit of existing clones.

    python -m benchmarks.mutation_verdicts CLONE...

Each clone needs a .venv with the project and its test dependencies.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

from tests.support.oracle import disagreements


def main() -> int:
    wrong = 0
    for clone in (Path(path).resolve() for path in sys.argv[1:]):
        command = [Path(sys.executable).with_name("planlock"), "mutate", "--base", "HEAD~", "--format", "json"]
        report = json.loads(subprocess.run(command, cwd=clone, stdout=subprocess.PIPE).stdout)
        differing = disagreements(clone, None, report)
        outcomes = dict(Counter(mutant["outcome"] for mutant in report["mutants"]))
        print(f"{clone.name}: {outcomes}, {len(differing)} disagree {report['error'] or ''}", flush=True)
        for mutant in differing:
            print(f"{mutant['outcome']} by {mutant['killed_by']}\n{mutant['patch']}")
        wrong += len(differing)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
