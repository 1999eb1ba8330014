"""git's own options, which come before its subcommand."""

from collections.abc import Sequence

from pipeline.guard.shell.calls import Arguments, parse


def subcommand_of(words: Sequence[str]) -> tuple[Arguments, list[str]]:
    """git's options, and the subcommand with its arguments."""
    valued = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env")
    given = parse(words, valued, options_first=True)
    return given, given.operands
