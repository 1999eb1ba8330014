"""Options that several commands share, and the kinds of their values."""

import re
import sys
from itertools import pairwise
from pathlib import Path

from pipeline.cli.parsing import Function, Parameter

FORMATS = ("text", "json", "markdown", "sarif")


def existing_file(word: str) -> Path:
    if not Path(word).exists() or Path(word).is_dir():
        raise ValueError("a file that exists")
    return Path(word)


def count(word: str) -> int:
    if not re.fullmatch("[1-9][0-9]?|100", word):
        raise ValueError("a whole number from 1 to 100")
    return int(word)


def share(word: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)/(\d+)", word)) or not 1 <= int(found[1]) <= int(found[2]):
        raise ValueError("K/N with K from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def _dollars(word: str) -> float:
    if not re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", word):
        raise ValueError("a number of dollars, such as 2.50")
    return float(word)


output_format = Parameter("--format", help="How to print the result.", choices=FORMATS, into=None)
base = Parameter("--base", "REV", "Where the change starts. Default: the default branch.")
python = Parameter("--python", "PATH", "The project's interpreter. Default: its virtual environment.")
policy = Parameter("--policy", "FILE", "Your own vendor policy.", Path)
budget = Parameter("--budget", "USD", "The most to spend in all.", _dollars)
in_toto = Parameter("--in-toto", "FILE", "Write a test-result statement there.", Path)
run = Parameter("run", required=True)


def change(command: Function) -> Function:
    head = Parameter("--head", "REV", "Where it ends. Default: the working tree.")
    return base(head(Parameter("--staged", help="Check only what is staged.")(command)))


def sitting(command: Function) -> Function:
    """What `run` and `resume` both take."""
    own = (
        Parameter("--until", help="Pause after this stage.", choices=("plan", "lock", "verify")),
        Parameter("--yes", help="Do not ask for approval of the plan.", short="-y"),
        Parameter("--approve", "PACKAGE", "Allow this new dependency.", many=True),
        Parameter("--single-maker", help="If no other maker is allowed, let one review itself."),
    )
    for option in reversed((*own, budget, python, policy)):
        command = option(command)
    return command


def chosen_format() -> str:
    """Read from the raw arguments, so that even a usage error comes in the format that was asked for."""
    words = [part for word in sys.argv[1:] for part in (word.split("=", 1) if word.startswith("--format=") else [word])]
    asked = [value for flag, value in pairwise(words) if flag == "--format" and value in FORMATS]
    return asked[-1] if asked else "text"
