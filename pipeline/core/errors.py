"""Expected failures. Each message names the cause and the fix."""


class PlanlockError(Exception):
    """A check could not finish: usage, settings, a bad ref, an outage or a limit."""


class OutOfTimeError(PlanlockError):
    """A time budget ran out."""


class RefusedError(PlanlockError):
    """The policy forbids it, or is missing or invalid."""
