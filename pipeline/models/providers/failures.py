"""Sorts what goes wrong with a call: worth another try, worth a shorter conversation, or final."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from pipeline.core.errors import PlanlockError
from pipeline.core.text import one_line
from pipeline.models.conversation import Usage

if TYPE_CHECKING:
    import httpx2

LONGEST_WAIT = 120
REPLY_DEADLINE = ContextVar("reply_deadline", default=float("inf"))  # on the monotonic clock
_OVERFLOW = re.compile(r"context[ _](length|window|size)|prompt is too long|too many tokens", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing", re.IGNORECASE)
_ADVICE = {
    401: "check the key in the variable that the policy names",
    403: "check that the key may use this model",
    404: "check the endpoint and the model's name in the policy",
}


class CallError(PlanlockError):
    """Final: another try would end the same way."""

    usage: Usage | None = None  # where it is known what the failure cost


class TransientError(CallError):
    def __init__(self, message: str, wait: float | None = None, *, billed: bool = False) -> None:
        super().__init__(message)
        self.wait = wait
        self.billed = billed  # the vendor began to answer, so it has probably charged for the input


class ContextOverflowError(CallError):
    pass


@contextmanager
def sorted_failures(sdk: Any) -> Iterator[None]:
    import httpx2

    try:
        yield
    except sdk.APIStatusError as error:
        said = str(error.body or error.message)
        raise _from_status(error.status_code, said, error.response.headers.get("retry-after")) from None
    except (sdk.APIConnectionError, httpx2.RequestError) as error:
        raise TransientError(f"the connection failed ({one_line(str(error.__cause__ or error))})") from None
    except sdk.APIError as error:  # an error event in the middle of a stream
        raise from_stream(f"{error.message} {error.body}") from None
    except (ValueError, TypeError, LookupError, AttributeError, AssertionError, RuntimeError) as error:
        raise TransientError(f"the reply was not in this API's format ({one_line(repr(error))})", billed=True) from None


def require_stream(response: "httpx2.Response") -> None:
    if "text/event-stream" not in (kind := response.headers.get("content-type", "nothing")):
        raise CallError(f"the endpoint answered with {one_line(kind)}, not a model's reply; check it in the policy")


def require_in_time() -> None:
    if time.monotonic() > REPLY_DEADLINE.get():
        raise TransientError("the reply had not ended when the time ran out", 0, billed=True)


def closed_early() -> TransientError:
    return TransientError("the reply was cut off", billed=True)


def from_stream(message: str) -> CallError:
    return _from_status(200, message, None)


def from_program(title: str, message: str) -> CallError:
    """A program has made its own retries."""
    kind = ContextOverflowError if _OVERFLOW.search(message) else CallError
    return kind(f"{title} failed: {one_line(message, 300)}")


def _from_status(status: int, message: str, retry_after: str | None) -> CallError:
    said = f"{f'HTTP {status}' if status != 200 else 'an error in the reply'}: {one_line(message, 300)}"
    if status == 413 or (status in (200, 400) and _OVERFLOW.search(message)):
        return ContextOverflowError(said)
    if status == 402 or _NO_CREDIT.search(message):
        return CallError(f"{said}; add credit to the account")
    if 300 <= status < 400:
        return CallError(f"HTTP {status}: a redirect, which is never followed; put the real endpoint in the policy")
    if status not in (200, 408, 409, 429) and status < 500:
        return CallError(f"{said}; {_ADVICE[status]}" if status in _ADVICE else said)
    wait = float(retry_after) if retry_after and re.fullmatch(r"\d+(\.\d+)?", retry_after) else None
    if wait and wait > LONGEST_WAIT:
        return CallError(f"{said}; it asks for a wait of {wait / 60:.0f} minutes")
    return TransientError(said, wait, billed=status == 200)
