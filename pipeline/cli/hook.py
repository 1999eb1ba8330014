import sys

from pipeline.cli.parsing import Parameter
from pipeline.guard.agents import AGENTS
from pipeline.guard.hook import answer


@Parameter("agent", choices=list(AGENTS), required=True)
def hook(agent: str) -> int:
    """Answer the event that AGENT gives on stdin. `planlock hooks install --agent` has it call this."""
    result = answer(AGENTS[agent], sys.stdin.buffer.read())
    print(result.output, end="")
    print(result.blocks, end="\n" * bool(result.blocks), file=sys.stderr)
    return 2 if result.blocks else 0
