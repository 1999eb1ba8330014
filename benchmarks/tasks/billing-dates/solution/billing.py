from calendar import monthrange
from itertools import count as counting
from itertools import islice, takewhile


def _dates(start):
    for months in counting(start.year * 12 + start.month - 1):
        year, month = months // 12, months % 12 + 1
        yield start.replace(year, month, min(start.day, monthrange(year, month)[1]))


def bills(start, count):
    """The first `count` billing dates, from `start` itself."""
    return list(islice(_dates(start), count))


def bills_until(start, end):
    """The billing dates up to and including `end`."""
    return list(takewhile(lambda day: day <= end, _dates(start)))
