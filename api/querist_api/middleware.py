"""What every request passes first: its id, its path prefix, CORS, its key, the limits and the timer."""

import hmac
import logging
import re
import secrets
from time import monotonic, perf_counter

from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from querist import limits
from querist.errors import QueristError, TooLarge, TooMany, Unauthorized
from querist.runtime.logs import request_id
from querist.runtime.metrics import REQUEST_SECONDS, REQUESTS
from querist.schemas.keys import Permissions
from querist.store.connection import RedisError, explain
from querist_api.access import Access, AccessEnded, current_access
from querist_api.errors import from_error, problem
from querist_api.services import Services

log = logging.getLogger(__name__)
ROOT = Permissions(role="admin", name="root")
GUARDED = re.compile(r"/v1/(?!sign-in$|sessions/[^/]+/label-studio/webhook$)|/metrics")
UPLOAD = re.compile(r"/v1/(sessions/[^/]+/documents|previews)")
RESTORE = "/v1/archives"
SAFE_ID = re.compile(rb"[\w.-]{1,64}")
METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"}
OPEN_BODY_BYTES = 4_096  # of a request without a key
EXPOSED_HEADERS = "Content-Disposition", "ETag", "Retry-After", "X-Request-Id"  # to scripts of other origins


class Middleware:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self.app, self.services = app, services
        self._root = services.settings.root_key().encode()
        self._second, self._requests = 0, dict[bytes, int]()
        self._prefix = services.settings.path_prefix
        self._next: ASGIApp = self._answer
        if origins := services.settings.origins():  # outside the key check: a preflight carries no key
            self._next = CORSMiddleware(
                self._answer, origins, sorted(METHODS), allow_headers=["*"], expose_headers=EXPOSED_HEADERS
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if self._prefix and scope["path"] == self._prefix:  # the page's relative URLs need the slash
            return await RedirectResponse(self._prefix + "/")(scope, receive, send)
        if self._prefix and scope["path"].startswith(self._prefix + "/"):  # the proxy did not strip it
            scope["path"] = scope["path"].removeprefix(self._prefix)
        return await self._next(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, headers, status = perf_counter(), dict(scope["headers"]), 0
        given = headers.get(b"x-request-id", b"")
        id = given if SAFE_ID.fullmatch(given) else secrets.token_hex(8).encode()
        request_id.set(id.decode())
        current_access.set(None)

        async def stamped(message: Message) -> None:
            nonlocal status
            # The reply to a DELETE holds no data, and the call may have ended the caller's own access.
            if scope["method"] != "DELETE" and (message.get("status") == 200 or message.get("more_body")):
                await _confirm_before_sending()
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
            if isinstance(error, AccessEnded):
                reply = from_error(error.refusal)
            elif isinstance(error, QueristError | RedisError):
                reply = from_error(error)
            elif isinstance(error, ClientDisconnect):
                reply = problem(400, "The body broke off.")
            else:
                log.exception("The request failed.")
                reply = problem(500, f"Querist failed. Its log has the cause, under request {id.decode()}.")
            if status:
                raise StreamFailed from None
            await reply(scope, receive, stamped)
        finally:
            self._record(scope, status, perf_counter() - started)

    async def _admit(self, scope: Scope, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        """Checks the key before any of the body is read."""
        most = OPEN_BODY_BYTES
        if GUARDED.match(scope["path"]):
            scope["permissions"] = await self._authenticate(scope, headers.get(b"authorization", b""))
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
            if message.get("body") and (access := current_access.get()):  # a body may come slowly
                await access.confirm()
            return message

        check(int(headers.get(b"content-length", 0)))
        return limited

    async def _authenticate(self, scope: Scope, header: bytes) -> Permissions:
        scheme, _, key = header.partition(b" ")
        if scheme.lower() != b"bearer" or not (key := key.strip()):
            raise Unauthorized("The API key is missing. Send the header `Authorization: Bearer KEY`.")
        self._count(key)
        if hmac.compare_digest(key, self._root):
            return ROOT
        current_access.set(access := Access(self.services.store, key.decode("latin-1"), scope))
        return await access.look_up()

    def _count(self, key: bytes) -> None:
        if (second := int(monotonic())) != self._second:
            self._second, self._requests = second, {}
        self._requests[key] = self._requests.get(key, 0) + 1
        if self._requests[key] > (most := self.services.settings.requests_per_second):
            raise TooMany(
                f"This key has made over {most:,} requests in a second. Slow down, or send batches."
            )

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """Count and log the request under its route's template, as its path may hold a document's id."""
        route = getattr(scope.get("route"), "path_format", "other")
        method = scope["method"] if scope["method"] in METHODS else "other"
        self.services.recorder.count(REQUESTS, method, route, str(status))
        self.services.recorder.observe(REQUEST_SECONDS, seconds, method, route)
        level = logging.INFO if status >= 400 and route != "/readyz" else logging.DEBUG
        if log.isEnabledFor(level):
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
            log.log(level, "Answered a request.", extra={"fields": fields})


async def _confirm_before_sending() -> None:
    if access := current_access.get():
        try:
            await access.confirm()
        except QueristError as refusal:
            raise AccessEnded(refusal) from None
        except RedisError as error:
            raise AccessEnded(explain(error)) from None


class StreamFailed(Exception):
    """A stream failed after it began. Dropping the connection keeps a part from passing for the whole."""
