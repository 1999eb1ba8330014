def digest(content: object) -> str:
    """SHA-256 of any JSON value, independent of key order."""
    import hashlib  # late: a scan that finds nothing needs neither
    import json

    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
