def in_order(versions):
    """Oldest first."""
    return sorted(versions)


def newest(versions):
    return max(versions)
