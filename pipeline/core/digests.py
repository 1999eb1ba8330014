import hashlib
import json


def digest(content: object) -> str:
    """SHA-256 of any JSON value, independent of key order."""
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
