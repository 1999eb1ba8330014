"""Thin readers: each lowers one language's syntax to the shared tree, and knows nothing about tests."""
