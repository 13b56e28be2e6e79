"""What every call on a session needs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from querist.client.connection import Connection, segment
from querist.client.transfer import Location, Progress, save, unwatched
from querist.schemas.sessions import Status

Download = Literal["labels", "predictions", "model", "archive"]
PAGE = 1_000  # items a request, in calls that page


class SessionCalls:
    def __init__(self, connection: Connection, id: str) -> None:
        self.id = id
        self._connection = connection
        self._path = f"/v1/sessions/{segment(id)}"

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def status(self) -> Status:
        return Status(**self._get(""))

    def stream(self, what: Download, format: str | None = None) -> Iterator[bytes]:
        return self._connection.stream(f"{self._path}/{what}", format=format)

    def download(
        self, what: Download, path: Location, format: str | None = None, progress: Progress = unwatched
    ) -> Path:
        """Writes the file whole or not at all."""
        return save(self.stream(what, format), path, progress)

    def _get(self, path: str, /, **params: Any) -> Any:
        return self._connection.call("GET", self._path + path, params=params)

    def _post(self, path: str, /, **body: Any) -> Any:
        return self._connection.call("POST", self._path + path, body)
