"""Reads a shell command, without running it, as the programs that it would start."""
