"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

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
