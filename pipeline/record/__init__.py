"""What happened in a run, saved as it happens."""
