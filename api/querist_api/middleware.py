"""What every request passes first: its id, its key, the limits, and the clock."""

import hmac
import logging
import re
import secrets
from time import monotonic, perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from querist import limits
from querist.errors import QueristError, TooLarge, TooMany, Unauthorized
from querist.runtime.logs import request_id
from querist.runtime.metrics import REQUEST_SECONDS, REQUESTS
from querist.schemas.keys import Grant
from querist.store import api_keys
from querist.store.connection import RedisError
from querist_api.errors import from_error, problem
from querist_api.services import Services

log = logging.getLogger(__name__)
ROOT = Grant(role="admin", name="root")
GUARDED = re.compile(r"/v1/(?!sign-in$|sessions/[^/]+/label-studio/webhook$)|/metrics")
UPLOAD = re.compile(r"/v1/(sessions/[^/]+/documents|previews)")
RESTORE = "/v1/archives"
SAFE_ID = re.compile(rb"[\w.-]{1,64}")
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
OPEN_BODY_BYTES = 4_096  # of a request without a key


class Middleware:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.services = app, services
        self._root = services.settings.root_key().encode()
        self._second, self._requests = 0, dict[bytes, int]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, headers, status = perf_counter(), dict(scope["headers"]), 0
        given = headers.get(b"x-request-id", b"")
        id = given if SAFE_ID.fullmatch(given) else secrets.token_hex(8).encode()
        request_id.set(id.decode())

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", id),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self.app(scope, await self._admit(scope, headers, receive), stamped)
        except Exception as error:
            if isinstance(error, QueristError | RedisError):
                reply = from_error(error)
            elif isinstance(error, ClientDisconnect):
                reply = problem(400, "The body broke off.")
            else:
                log.exception("The request failed.")
                reply = problem(500, f"Querist failed. Its log has the cause, under request {id.decode()}.")
            if status:
                raise Broken from None
            await reply(scope, receive, stamped)
        finally:
            self._record(scope, status, perf_counter() - started)

    async def _admit(self, scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        """Checks the key before any of the body is read."""
        most = OPEN_BODY_BYTES
        if GUARDED.match(scope["path"]):
            scope["grant"] = await self._authenticate(headers.get(b"authorization", b""))
            most = limits.SMALL_BODY_BYTES
        if UPLOAD.fullmatch(scope["path"]):
            most = limits.BODY_BYTES
        elif scope["path"] == RESTORE:
            most = limits.ARCHIVE_BYTES
        else:  # all other bodies are JSON, whatever the client calls them
            scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())
        size = 0

        def check(size: int) -> None:
            if size > most:
                raise TooLarge(
                    f"The body is over {most:,} bytes. Send it in parts, as `querist import` does."
                )

        async def limited() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            check(size)
            return message

        check(int(headers.get(b"content-length", 0)))
        return limited

    async def _authenticate(self, header: bytes) -> Grant:
        scheme, _, key = header.partition(b" ")
        if scheme.lower() != b"bearer" or not (key := key.strip()):
            raise Unauthorized("The API key is missing. Send the header `Authorization: Bearer KEY`.")
        self._count(key)
        if hmac.compare_digest(key, self._root):
            return ROOT
        if grant := await api_keys.look_up(self.services.store, key.decode("latin-1")):
            return grant
        raise Unauthorized("This API key is unknown, or was revoked. Ask an admin for a new one.")

    def _count(self, key: bytes) -> None:
        if (second := int(monotonic())) != self._second:
            self._second, self._requests = second, {}
        self._requests[key] = self._requests.get(key, 0) + 1
        if self._requests[key] > (most := self.services.settings.requests_per_second):
            raise TooMany(
                f"This key has made over {most:,} requests in a second. Slow down, or send batches."
            )

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's template: a path may hold a document's id."""
        route = getattr(scope.get("route"), "path_format", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        self.services.recorder.count(REQUESTS, method, route, str(status))
        self.services.recorder.observe(REQUEST_SECONDS, seconds, method, route)
        level = logging.INFO if status >= 400 and route != "/readyz" else logging.DEBUG
        if log.isEnabledFor(level):
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
            log.log(level, "Answered a request.", extra={"fields": fields})


class Broken(Exception):
    """A stream failed after it began. Dropping the connection keeps a part from passing for the whole."""
