"""A lock is a commit: making one, finding them, and seeing that they hold."""
