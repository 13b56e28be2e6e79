"""The calls on the service as a whole."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from querist.client.calls.endpoints import EndpointCalls
from querist.client.calls.keys import KeyCalls
from querist.client.connection import Connection
from querist.client.session import ClassLike, Session
from querist.client.transfer import FileBody, Location, Progress, unwatched
from querist.errors import Unavailable
from querist.schemas.sessions import Status


class Client(EndpointCalls, KeyCalls):
    """A connection to the service, which threads may share.

    `url` defaults to `QUERIST_URL`, and `key` to `QUERIST_API_KEY` or, on loopback, the local service's key.
    A call that meets a connection error, a 429 or a 503 is tried again for `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 120,
        retry_seconds: float = 30,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.connection = Connection(url, key, timeout, retry_seconds, transport)
        self._call = self.connection.call

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    def create_session(self, id: str, classes: Sequence[ClassLike] = (), **settings: Any) -> Session:
        """Creating the same session again is harmless; another one under that id is a `Conflict`."""
        self._call("POST", "/v1/sessions", {"id": id, "classes": classes, **settings})
        return self.session(id)

    def session(self, id: str) -> Session:
        return Session(self.connection, id)

    def sessions(self) -> list[Status]:
        return [Status(**each) for each in self._call("GET", "/v1/sessions")["sessions"]]

    def restore(self, archive: Location, id: str | None = None, progress: Progress = unwatched) -> Session:
        """From a file that `Session.download("archive", ...)` wrote, under its own id unless one is given."""
        restored = self._call(
            "POST",
            "/v1/archives",
            params={"id": id},
            content=FileBody(Path(archive), progress),
            content_type="application/octet-stream",
            repeatable=False,
        )
        return self.session(restored["id"])

    def methods(self) -> dict[str, Any]:
        """The strategies, learners and features, with their parameters."""
        return dict(self._call("GET", "/v1/methods"))

    def is_ready(self) -> bool:
        """Whether the service can take requests, or comes to within `retry_seconds`."""
        try:
            b"".join(self.connection.stream("/readyz"))
        except Unavailable:
            return False
        return True

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return b"".join(self.connection.stream("/metrics")).decode()
