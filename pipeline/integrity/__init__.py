"""The test-integrity engine: what tests demanded before a change, and whether they still do."""
