"""`planlock mcp`: the checks and the declared actions, and nothing else."""
