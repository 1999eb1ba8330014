"""The parts of the mutation check: choosing lines, wording results, merging shards and strengthening tests."""
