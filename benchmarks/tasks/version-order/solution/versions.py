def _key(version):
    release, _, candidate = version.partition("-rc")
    parts = [int(part) for part in release.split(".")]
    while parts and parts[-1] == 0:
        parts.pop()
    return parts, int(candidate) if candidate else float("inf")


def in_order(versions):
    """Oldest first."""
    return sorted(versions, key=_key)


def newest(versions):
    return in_order(versions)[-1]
