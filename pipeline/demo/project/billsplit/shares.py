def split(cents: int, people: int) -> list[int]:
    """What each person pays. A negative amount is a refund."""
    if people < 1:
        raise ValueError("a bill needs at least one person")
    return [cents // people] * people
