"""`planlock ci`: the checks on a pull request, as three jobs and one comment. Start at jobs.py."""
