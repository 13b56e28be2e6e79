"""One request to an OpenAI-compatible server, and what its failures mean."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import lru_cache
from time import time
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from querist.errors import Unavailable, needs

if TYPE_CHECKING:
    from openai import APIStatusError, OpenAI

CONNECT_SECONDS = 5
LONGEST_PAUSE = 86_400  # seconds, whatever `Retry-After` says

Cause = Literal[
    "unreachable",
    "wrong_key",
    "wrong_address",
    "rate_limited",
    "overloaded",
    "server_error",
    "timeout",
    "too_long",
    "rejected",
]
EXPLANATIONS: dict[Cause, str] = {
    "unreachable": "cannot be reached. Check that it runs, and that the workers can reach its address.",
    "wrong_key": "refuses the key. Register it again with a valid `api_key`.",
    "wrong_address": "does not answer as an OpenAI-compatible server with this model, and redirects are not "
    "followed. Check its `model`, and its `url`, which usually ends in /v1.",
    "rate_limited": "asks for a pause: its rate limit or its quota is reached.",
    "overloaded": "is overloaded or still starting.",
    "server_error": "failed on a request. See its logs.",
    "timeout": "took too long to answer.",
    "too_long": "finds a text too long for its model.",
    "rejected": "rejected a request. Check its `model`, and see its logs.",
}
_BY_STATUS: dict[int, Cause] = {
    **dict.fromkeys((401, 403), "wrong_key"),
    **dict.fromkeys((404, 405, 501), "wrong_address"),
    **dict.fromkeys((402, 429), "rate_limited"),
    **dict.fromkeys((408, 502, 503, 504, 529), "overloaded"),
    413: "too_long",
}
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too (long|large)|maximum (input|model) length")
Shape = TypeVar("Shape", bound=BaseModel)


class CallFailed(Unavailable):
    """Its message leaves out the server's own words, which may quote a key or a document."""

    cause: Cause = "unreachable"
    pause: float = 0  # seconds, from `Retry-After`
    said: str = ""  # the server's words, in lower case; never shown or logged


@dataclass(frozen=True)
class Server:
    name: str
    url: str
    model: str
    key: str = field(default="", repr=False)

    def post(self, path: str, body: dict[str, Any], shape: type[Shape], seconds: float) -> Shape:
        """One attempt. Whoever pays for the call decides on another."""
        with needs("`pip install openai`"):
            import openai  # takes most of a second

        options: openai.RequestOptions = {"timeout": openai.Timeout(seconds, connect=CONNECT_SECONDS)}
        try:
            reply = _client(self).post(
                path, body=body | {"model": self.model}, cast_to=bytes, options=options
            )
            return shape.model_validate_json(reply)
        except openai.APIStatusError as error:
            raise self._refusal(error) from None
        except openai.APIConnectionError as error:
            unanswered = type(error.__cause__).__name__ == "ReadTimeout"
            raise self.failure("timeout" if unanswered else "unreachable") from None
        except ValidationError:
            raise self.failure("wrong_address") from None

    def failure(self, cause: Cause, status: int | None = None) -> CallFailed:
        place = host_of(self.url) + (f", HTTP {status}" if status else "")
        failure = CallFailed(f"The endpoint {self.name!r} ({place}) {EXPLANATIONS[cause]}")
        failure.cause = cause
        return failure

    def _refusal(self, error: "APIStatusError") -> CallFailed:
        status, said = error.status_code, error.response.text[:10_000].lower()
        by_kind: Cause = "wrong_address" if status < 400 else "rejected" if status < 500 else "server_error"
        cause = _BY_STATUS.get(status) or ("too_long" if _TOO_LONG.search(said) else by_kind)
        failure = self.failure(cause, status)
        failure.said, failure.pause = said, _pause(error.response.headers.get("retry-after", ""))
        return failure


def host_of(url: str) -> str:
    return urlsplit(url).netloc


def _pause(retry_after: str) -> float:
    """The header gives seconds or a date."""
    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time()):
        with suppress(ValueError):
            return min(max(0, read(retry_after)), LONGEST_PAUSE)
    return 0


@lru_cache(maxsize=32)
def _client(server: Server) -> "OpenAI":
    """It takes no proxy, key or account from the environment, so texts go to the named host alone."""
    import ssl

    import openai

    http = openai.DefaultHttpxClient(
        follow_redirects=False, trust_env=False, verify=ssl.create_default_context()
    )
    return openai.OpenAI(
        base_url=server.url,
        api_key=server.key or "none",  # the library demands one
        max_retries=0,
        http_client=http,
        default_headers=dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit),  # type: ignore[arg-type]
    )
