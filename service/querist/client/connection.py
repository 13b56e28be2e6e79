"""HTTP with a key, retries and Querist's errors."""

import ipaddress
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any
from urllib.parse import quote

import httpx
import orjson
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from querist.errors import Invalid, QueristError, Unavailable
from querist.schemas.problems import from_status

DEFAULT_URL = "http://127.0.0.1:8000"
PATIENT_SECONDS = 6 * 3_600
_BACKOFF = wait_exponential(multiplier=0.05, max=4) + wait_random(0, 0.05)  # seconds
_REFUSED_FOR_NOW = {429, 503}
_LOST_BY_A_PROXY = {502, 504}
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class _Retryable(Exception):
    """A failure that may pass, and the seconds that the service asked us to wait."""

    def __init__(self, error: QueristError, retry_after: float = 0) -> None:
        self.error, self.retry_after = error, retry_after


class Connection:
    def __init__(
        self,
        url: str | None,
        key: str | None,
        timeout: float,
        retry_seconds: float,
        transport: httpx.BaseTransport | None,
    ) -> None:
        self.url = _parse(url or os.environ.get("QUERIST_URL") or DEFAULT_URL)
        self.retry_seconds = retry_seconds
        local = _is_loopback(self.url.host)
        key = (key or os.environ.get("QUERIST_API_KEY") or (_stored_key() if local else "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise Invalid("The API key has characters that no key has. Copy it again.")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=5),
            transport=transport,
            trust_env=not local,  # a proxy named in the environment must not see a local key
        )

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        method: str,
        path: str,
        body: Mapping[str, Any] | None = None,
        *,
        params: Mapping[str, Any] | None = None,
        content: bytes | Iterable[bytes] | None = None,
        content_type: str = "application/json",
        repeatable: bool = True,
    ) -> Any:
        """The JSON reply. Fields and parameters that are None are left out, as the service has defaults.

        A call that is not `repeatable` is tried again only if the service cannot have acted on it.
        """
        if body is not None:
            content = to_json(given(body))
        headers = {} if method == "GET" else {"Idempotency-Key": uuid.uuid4().hex}
        if content is not None:
            headers["Content-Type"] = content_type
        request = self._http.build_request(
            method, path, params=given(params), content=content, headers=headers
        )
        response = self._send(request, repeatable=repeatable)
        try:
            return orjson.loads(response.content) if response.content and response.is_success else None
        except orjson.JSONDecodeError:
            raise QueristError(f"{self.address} does not answer as Querist does. Check the URL.") from None

    def stream(self, path: str, patient: bool = False, /, **params: Any) -> Iterator[bytes]:
        """A download, piece by piece. One that breaks off raises instead of ending early.

        With `patient`, the first bytes may take hours, as those of a large workbook do.
        """
        timeout = httpx.Timeout(PATIENT_SECONDS, connect=5) if patient else self._http.timeout
        request = self._http.build_request("GET", path, params=given(params), timeout=timeout)
        with closing(self._send(request, stream=True)) as response:
            try:
                yield from response.iter_bytes()
            except httpx.RequestError as error:
                raise Unavailable(f"The download broke off ({error}). Try again.") from error

    def _send(self, request: httpx.Request, repeatable: bool = True, stream: bool = False) -> httpx.Response:
        maybe_done = False  # an earlier attempt may have taken effect

        def attempt() -> httpx.Response:
            nonlocal maybe_done
            try:
                response = self._http.send(request, stream=stream)
                status = response.status_code
                if response.is_success or (maybe_done and (request.method, status) == ("DELETE", 404)):
                    return response
                response.read()
            except httpx.RequestError as error:
                maybe_done |= not isinstance(error, _NOT_SENT)
                raise _Retryable(self._no_answer(error)) from error
            if status not in _REFUSED_FOR_NOW | _LOST_BY_A_PROXY:
                raise _error_of(response)
            maybe_done |= status in _LOST_BY_A_PROXY
            raise _Retryable(_error_of(response), _retry_after(response))

        retrying = Retrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, _Retryable) and (repeatable or not maybe_done)
            ),
            wait=_pause,
            stop=stop_before_delay(self.retry_seconds),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except _Retryable as last:
            raise last.error from None

    def _no_answer(self, error: httpx.RequestError) -> Unavailable:
        return Unavailable(
            f"No answer from Querist at {self.address} ({str(error) or type(error).__name__}). "
            "Start it with `querist serve`, or set QUERIST_URL."
        )

    @property
    def address(self) -> str:
        """The service's URL, without any password."""
        return str(self.url.copy_with(userinfo=b""))


def _pause(state: RetryCallState) -> float:
    failure = state.outcome and state.outcome.exception()
    return max(_BACKOFF(state), failure.retry_after if isinstance(failure, _Retryable) else 0)


def given(fields: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (fields or {}).items() if value is not None}


def segment(name: str) -> str:
    """Any string as one step of a path. Dots are escaped too, or `..` would climb it."""
    if not name:
        raise Invalid("An id cannot be empty.")
    return quote(name, safe="", errors="replace").replace(".", "%2E")


def to_json(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)
    except TypeError as error:
        raise Invalid(f"The request cannot be written as JSON: {error}") from error


def _plain(value: Any) -> Any:
    return value.model_dump(exclude_unset=True) if hasattr(value, "model_dump") else list(value)


def _parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise Invalid(f"{url!r} is not the URL of a service. Write it like {DEFAULT_URL}.")
    return parsed


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _stored_key() -> str:
    from querist.runtime.settings import load_settings  # slow to import, and seldom needed

    try:
        return load_settings().stored_key() or ""
    except PermissionError:  # the service runs as someone else
        return ""


def _error_of(response: httpx.Response) -> QueristError:
    try:
        detail = str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        detail = (
            f"{response.url.host} answered {response.status_code} {response.reason_phrase}. Check the URL."
        )
    if response.status_code == 401:
        detail += " The client takes its key from QUERIST_API_KEY."
    return from_status(response.status_code, detail)


def _retry_after(response: httpx.Response) -> float:
    seconds = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0.0
