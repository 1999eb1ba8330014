"""Options that several commands share."""

import re
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import click

from pipeline.core.errors import PlanlockError

Function = TypeVar("Function", bound=Callable[..., object])
FORMATS = ("text", "json", "markdown", "sarif")

output_format = click.option(
    "--format", type=click.Choice(FORMATS), default="text", expose_value=False, help="How to print the result."
)
base = click.option("--base", metavar="REV", help="Where the change starts. Default: the default branch.")
python = click.option("--python", metavar="PATH", help="The project's interpreter. Default: its virtual environment.")
policy = click.option("--policy", type=click.Path(path_type=Path), metavar="FILE", help="Your own vendor policy.")
budget = click.option("--budget", type=click.FloatRange(min=0), metavar="USD", help="The most to spend in all.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask for approval of the plan.")
until = click.option("--until", type=click.Choice(["plan", "lock", "verify"]), help="Pause after this stage.")
single_maker = click.option("--single-maker", is_flag=True, help="If no other maker is allowed, let one review itself.")
approve = click.option("--approve", metavar="PACKAGE", multiple=True, help="Allow this new dependency. Repeatable.")
in_toto = click.option(
    "--in-toto", type=click.Path(path_type=Path), metavar="FILE", help="Write a test-result statement there."
)


def change(command: Function) -> Function:
    """--base, --head and --staged."""
    command = click.option("--staged", is_flag=True, help="Check only what is staged.")(command)
    command = click.option("--head", metavar="REV", help="Where it ends. Default: the working tree.")(command)
    return base(command)


def sitting(command: Function) -> Function:
    """What `run` and `resume` both take."""
    for option in reversed((until, yes, approve, single_maker, budget, python, policy)):
        command = option(command)
    return command


def share(shard: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)/(\d+)", shard)) or not 1 <= int(found[1]) <= int(found[2]):
        raise PlanlockError(f"--shard is K/N with K from 1 to N, such as 2/4, and not {shard!r}")
    return int(found[1]), int(found[2])


def chosen_format() -> str:
    """Read from the raw arguments, so that even a usage error comes in the format that was asked for."""
    words = [part for word in sys.argv[1:] for part in (word.split("=", 1) if word.startswith("--format=") else [word])]
    asked = [value for flag, value in pairwise(words) if flag == "--format" and value in FORMATS]
    return asked[-1] if asked else "text"
