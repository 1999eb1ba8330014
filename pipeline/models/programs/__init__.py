"""Vendors' own command-line programs as roles. Start at session.py."""
