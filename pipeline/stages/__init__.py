"""The stages of a run. Start at flow.py."""
