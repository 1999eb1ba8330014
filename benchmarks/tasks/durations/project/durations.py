import re

UNITS = {"h": 3600, "m": 60, "s": 1}


def parse(text):
    """Seconds."""
    if not (found := re.fullmatch(r"(\d+)([hms])", text)):
        raise ValueError(f"{text!r} is not a duration")
    return int(found[1]) * UNITS[found[2]]


def show(seconds):
    return f"{seconds}s"
