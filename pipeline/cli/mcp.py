from pathlib import Path

from pipeline.cli import options
from pipeline.workspace.project import Project


@options.python
@options.policy
def mcp(python: str | None, policy: Path | None) -> int:
    """Serve this repository's checks and declared actions to an agent, over MCP on stdin and stdout."""
    from pipeline.guard.mcp.server import serve

    serve(Project(Path.cwd()).repository, python, policy)
    return 0
