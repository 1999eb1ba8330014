import sys

import click

from pipeline.guard.agents import AGENTS
from pipeline.guard.hook import answer


@click.command()
@click.argument("agent", type=click.Choice(list(AGENTS)))
def hook(agent: str) -> int:
    """Answer the event that AGENT gives on stdin. `planlock hooks install --agent` has it call this."""
    result = answer(AGENTS[agent], sys.stdin.buffer.read())
    click.echo(result.output, nl=False)
    click.echo(result.blocks.encode(errors="replace"), nl=bool(result.blocks), err=True)
    return 2 if result.blocks else 0
