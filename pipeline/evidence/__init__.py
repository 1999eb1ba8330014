"""A run's record as evidence: one page to read, and an audit of its files."""
