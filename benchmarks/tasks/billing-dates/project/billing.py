def next_month(day):
    return day.replace(year=day.year + day.month // 12, month=day.month % 12 + 1)


def bills(start, count):
    """The first `count` billing dates, from `start` itself."""
    dates = [start]
    while len(dates) < count:
        dates.append(next_month(dates[-1]))
    return dates[:count]


def bills_until(start, end):
    """The billing dates up to and including `end`."""
    dates, day = [], start
    while day <= end:
        dates.append(day)
        day = next_month(day)
    return dates
