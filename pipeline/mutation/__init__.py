"""Small faults planted on changed lines, to see whether the tests notice."""
