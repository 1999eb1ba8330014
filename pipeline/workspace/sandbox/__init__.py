"""Runs repository code with no keys, no network and no view of the home folder. Start at runner.py."""
