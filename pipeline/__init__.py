"""planlock: locked acceptance checks for code written by AI agents."""
