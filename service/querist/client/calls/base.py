"""What every call on a session needs."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from querist.client.connection import Connection, segment
from querist.client.transfer import Location, Progress, save, unwatched
from querist.errors import Conflict, Invalid
from querist.schemas.sessions import Status
from querist.schemas.uploads import Layouts

if TYPE_CHECKING:
    from querist.formats import ReadOptions

Download = Literal["table", "labels", "predictions", "model", "archive", "prisma"]
PAGE = 1_000  # items a request, in calls that page


class FileOptions(TypedDict, total=False):
    """How to read a file or a data frame; see `querist.formats.ReadOptions`."""

    text_column: str | Sequence[str] | None
    id_column: str | None
    label_column: str | Sequence[str] | None
    confidence_column: str | None
    sheet: str | Sequence[str] | None
    header: bool | None
    encoding: str | None
    ignore_labels: bool
    label_map: Mapping[str, str | None] | None


class SessionCalls:
    def __init__(self, connection: Connection, id: str) -> None:
        self.id = id
        self._connection = connection
        self._path = f"/v1/sessions/{segment(id)}"

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def status(self) -> Status:
        return Status(**self._get(""))

    def stream(self, what: Download, format: str | None = None, **params: Any) -> Iterator[bytes]:
        """The table and the predictions wait until the session is ready, unless `wait` limits that."""
        last = what not in ("table", "predictions") or "wait" in params
        patient = what == "table" and (format == "xlsx" or bool(params.get("accepted")))
        while True:
            try:
                yield from self._connection.stream(f"{self._path}/{what}", patient, format=format, **params)
                return
            except Conflict:  # which comes before the first piece
                if last:
                    raise
                while not (last := self._is_settled()) and not params.get("fast"):
                    time.sleep(1)  # each attempt has the service go through every document

    def _is_settled(self) -> bool:
        status = self.status()
        return status.ready or status.cannot_learn

    def download(
        self,
        what: Download,
        path: Location,
        format: str | None = None,
        progress: Progress = unwatched,
        **params: Any,
    ) -> Path:
        """Writes the file whole or not at all. `params` are those of the HTTP call, such as `weak=True`."""
        return save(self.stream(what, format, **params), path, progress)

    def _read_options(self, options: FileOptions) -> "ReadOptions":
        """With what the session tells: its classes, and the columns of its earlier files."""
        from querist.formats import ReadOptions

        status, remembered = self.status(), Layouts(**self._get("/layouts"))
        return ReadOptions(
            classes=status.class_names,
            sought=None if status.sought is None else status.class_names[status.sought],
            multi_label=status.multi_label,
            vectors=status.uses_vectors,
            layouts=remembered.layouts,
            former_classes=remembered.former_classes,
            text_optional=status.documents > 0,
            **options,
        )

    def _inputs_of(self, frame: Any, **options: Unpack[FileOptions]) -> tuple[str, list[Any]]:
        """What `predict` takes for a data frame: "texts" or "vectors", and one for each row."""
        from querist.formats.frames import read_frame
        from querist.formats.reader import documents_by_row

        reading = self._read_options(options)
        _, documents = documents_by_row(read_frame(frame, reading), reading)
        if not reading.vectors:
            return "texts", [each.text if each else "" for each in documents]
        if None in documents:
            raise Invalid(f"row {documents.index(None) + 1}: the vector is missing")
        return "vectors", [each.vector for each in documents if each]

    def _get(self, path: str, /, **params: Any) -> Any:
        return self._connection.call("GET", self._path + path, params=params)

    def _post(self, path: str, /, **body: Any) -> Any:
        return self._connection.call("POST", self._path + path, body)
