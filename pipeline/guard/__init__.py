"""Guards for the agents that people already use: git hooks, agent hooks and the MCP server."""
