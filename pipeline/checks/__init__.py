"""The checks: each turns a change into a report."""
