"""The connection that both SDKs get: to the policy's endpoint and nowhere else."""

import ssl
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx2

from pipeline.core.errors import PlanlockError
from pipeline.models.providers.failures import require_in_time
from pipeline.policy.schema import Vendor


class _Timed(httpx2.SyncByteStream):
    """Keep-alives are not silence, so a read timeout alone could wait for ever."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            require_in_time()
            yield chunk

    def close(self) -> None:
        self._stream.close()


def _time(response: httpx2.Response) -> None:
    response.stream = _Timed(response.stream)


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
        "http_client": http_client(
            follow_redirects=False,
            trust_env=False,
            proxy=vendor.proxy,
            verify=verify,
            event_hooks={"response": [_time]},
        ),
    }
