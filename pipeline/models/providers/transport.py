"""The connection that both SDKs get: to the policy's endpoint and nowhere else."""

import ssl
from pathlib import Path
from typing import Any

import httpx2

from pipeline.core.errors import PlanlockError
from pipeline.policy.schema import Vendor


def client_options(vendor: Vendor, key: str, silence_seconds: float, http_client: Any) -> dict[str, Any]:
    """No redirect, no proxy from the environment, and no retry but the gate's."""
    try:
        verify = ssl.create_default_context(cafile=Path(vendor.ca_file).expanduser()) if vendor.ca_file else True
    except OSError as error:
        raise PlanlockError(f"cannot use the policy's ca_file {vendor.ca_file}: {error.strerror}") from None
    return {
        "api_key": key,
        "base_url": vendor.endpoint,
        "max_retries": 0,
        "timeout": httpx2.Timeout(silence_seconds, connect=15),
        "http_client": http_client(follow_redirects=False, trust_env=False, proxy=vendor.proxy, verify=verify),
    }
