"""A forge's REST API: paging, redirects, rate limits and refusals. The token goes to one origin only."""

import time
from typing import Any

import httpx2
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from pipeline.core.errors import PlanlockError
from pipeline.core.text import one_line

_MOST_WAITING = 300  # seconds in all, for rate limits
_MOST_PAGES = 100
_MOST_REDIRECTS = 5


class ForgeError(PlanlockError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class DeniedError(ForgeError):
    """The token may not do this. Forges also answer 404 for what it may not see."""


class RejectedError(ForgeError):
    """The forge will not take this content."""


class OutageError(ForgeError):
    """No usable answer came, so a write may or may not have happened."""


class _LimitedError(ForgeError):
    wait: float | None = None


def through_outages() -> Retrying:
    """For a read, or for work that looks at what is there before it writes."""
    outage = retry_if_exception_type(OutageError)
    return Retrying(retry=outage, stop=stop_after_attempt(3), wait=wait_exponential(multiplier=0.5), reraise=True)


class Api:
    def __init__(self, url: str, headers: dict[str, str]) -> None:
        self.url = url.rstrip("/")
        self._client = httpx2.Client(headers={"User-Agent": "planlock", **headers}, timeout=30)
        self._waited = 0.0

    def get(self, path: str, **query: str | int) -> Any:
        return _content(through_outages()(self._request, "GET", httpx2.URL(self.url + path, params=query)))

    def every(self, path: str, **query: str | int) -> list[Any]:
        """All pages of a list. Gitea calls the page size `limit`."""
        rows: list[Any] = []
        url = httpx2.URL(self.url + path, params=query if "limit" in query else {**query, "per_page": 100})
        for _ in range(_MOST_PAGES):
            response = through_outages()(self._request, "GET", url)
            rows += _content(response) or []
            if following := response.links.get("next"):
                url = url.join(following["url"])
            elif number := response.headers.get("x-next-page"):
                url = url.copy_set_param("page", number)
            elif "limit" in query and _content(response) and len(rows) < int(response.headers.get("x-total-count", 0)):
                url = url.copy_set_param("page", int(url.params.get("page", 1)) + 1)
            else:
                return rows
        raise ForgeError(f"{path} has over {_MOST_PAGES} pages; open a new pull request")

    def send(self, method: str, path: str, /, **content: object) -> Any:
        """Never repeated after an outage, since it may have worked."""
        return _content(self._request(method, httpx2.URL(path if "://" in path else self.url + path), content))

    def _request(self, method: str, url: httpx2.URL, content: object = None) -> httpx2.Response:
        limited = retry_if_exception_type(_LimitedError)
        retrying = Retrying(retry=limited, stop=stop_after_attempt(6), wait=self._pause, reraise=True)
        return retrying(self._attempt, method, url, content)

    def _pause(self, state: RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, _LimitedError)
        seconds = 60.0 * state.attempt_number if error.wait is None else error.wait
        self._waited += seconds
        if self._waited > _MOST_WAITING:
            raise ForgeError(f"{error}; it asks for a wait of {seconds:.0f} s, so rerun this job later", error.status)
        return seconds

    def _attempt(self, method: str, url: httpx2.URL, content: object) -> httpx2.Response:
        home = httpx2.URL(self.url)
        for _ in range(_MOST_REDIRECTS):
            if (url.scheme, url.netloc) != (home.scheme, home.netloc):
                raise ForgeError(
                    f"the forge points to {url.scheme}://{url.netloc.decode()}, where the token may not go"
                )
            try:
                response = self._client.request(method, url, json=content)
            except httpx2.RequestError as error:
                raise OutageError(f"no answer from {home.host} to {method} {url.path}: {error}") from None
            if not response.has_redirect_location:
                break
            url = url.join(response.headers["location"])
        if not response.is_success:
            raise _refusal(response)
        return response


def _content(response: httpx2.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        raise ForgeError(f"{response.url.host} did not answer with JSON; check the API's URL") from None


def _refusal(response: httpx2.Response) -> ForgeError:
    status, headers, request = response.status_code, response.headers, response.request
    message = f"the forge answered {status} to {request.method} {request.url.path}: {one_line(response.text, 300)}"
    is_used_up = "0" in (headers.get("x-ratelimit-remaining"), headers.get("ratelimit-remaining"))
    if status == 429 or (status == 403 and (is_used_up or "retry-after" in headers or "rate limit" in response.text)):
        limit = _LimitedError(f"the forge's rate limit is reached ({request.method} {request.url.path})", status)
        reset = headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset", "")
        if headers.get("retry-after", "").isdigit():
            limit.wait = float(headers["retry-after"])
        elif is_used_up and reset.isdigit():
            limit.wait = max(int(reset) - time.time(), 0) + 1
        return limit
    kinds = {403: DeniedError, 404: DeniedError, 400: RejectedError, 413: RejectedError, 422: RejectedError}
    return kinds.get(status, OutageError if status >= 500 else ForgeError)(message, status)
