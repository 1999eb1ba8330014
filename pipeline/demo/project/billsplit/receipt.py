from billsplit.shares import split


def money(cents: int) -> str:
    return f"{'-' if cents < 0 else ''}{abs(cents) // 100}.{abs(cents) % 100:02}"


def receipt(cents: int, names: list[str]) -> list[str]:
    """A line for each person, in the order given."""
    return [f"{name}: {money(share)}" for name, share in zip(names, split(cents, len(names)), strict=True)]
