import re

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse(text):
    """Seconds."""
    found = re.fullmatch(" *".join(rf"(?:(\d+){unit})?" for unit in UNITS), text)
    if not (found and any(found.groups())):
        raise ValueError(f"{text!r} is not a duration")
    return sum(int(number or 0) * size for number, size in zip(found.groups(), UNITS.values(), strict=True))


def show(seconds):
    parts = []
    for unit, size in UNITS.items():
        number, seconds = divmod(seconds, size)
        parts += [f"{number}{unit}"] if number else []
    return "".join(parts) or "0s"
