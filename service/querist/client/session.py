"""The calls on one session."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from querist.client import replies, uploads
from querist.client.connection import Connection, segment
from querist.client.transfer import Location, Progress, lines, save, unwatched
from querist.documents import Label, SparseVector
from querist.errors import Invalid, QueristError
from querist.spec import Choice, Class, Stop

if TYPE_CHECKING:
    from querist.formats import ReadFile

ClassLike = str | Mapping[str, str] | Class
Method = str | Mapping[str, Any] | Choice
Download = Literal["labels", "predictions", "model", "archive"]

_PAGE = 1_000
_POLL_SECONDS = 0.1


class SessionSettings(TypedDict, total=False):
    strategy: Method
    learner: Method
    features: Method
    seed: int
    multi_label: bool
    instructions: str
    lease_seconds: float
    overlap: int
    audit_share: float
    extra_audits: int
    stop: Mapping[str, Any] | Stop


class FileOptions(TypedDict, total=False):
    text_column: str | None
    id_column: str | None
    label_column: str | None
    ignore_labels: bool
    encoding: str | None


class Session:
    """A handle: it holds no state, and making one sends nothing."""

    def __init__(self, connection: Connection, id: str) -> None:
        self.id = id
        self._connection = connection
        self._path = f"/v1/sessions/{segment(id)}"

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def status(self) -> replies.Status:
        return replies.Status(**self._get(""))

    def update(
        self,
        *,
        classes: Sequence[ClassLike] | None = None,
        rename: Mapping[str, str] | None = None,
        merge: Mapping[str, str] | None = None,
        **settings: Unpack[SessionSettings],
    ) -> replies.Status:
        body = {"classes": classes, "rename": rename, "merge": merge, **settings}
        return replies.Status(**self._connection.call("PATCH", self._path, body))

    def delete(self) -> None:
        self._connection.call("DELETE", self._path)

    def wait_until_ready(self, timeout: float = math.inf, progress: Progress = unwatched) -> replies.Status:
        """Raises the session's error if its work fails, or `TimeoutError` after `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while not (status := self.status()).ready:
            if {"features", "round"}.intersection(status.failing):
                raise QueristError(status.error)
            if status.progress:
                progress(status.progress.done, status.progress.total)
            if time.monotonic() > deadline:
                raise TimeoutError(f"Session {self.id!r} is not ready after {timeout} seconds.")
            time.sleep(_POLL_SECONDS)
        return status

    # Documents

    def add(self, documents: Iterable[uploads.NewDocument], progress: Progress = unwatched) -> replies.Added:
        """Checks them all, then sends chunks. After an interruption, the same call adds what is missing."""
        from querist.formats import ReadFile

        listed = uploads.as_documents(documents)
        return self.add_file(ReadFile(listed, list(range(1, len(listed) + 1))), progress)

    def upload(
        self, path: Location, progress: Progress = unwatched, **options: Unpack[FileOptions]
    ) -> replies.Added:
        """Reads a file of any size and adds its documents."""
        from querist.formats import ReadOptions, read_file

        status = self.status()
        how = ReadOptions(multi_label=status.multi_label, vectors=status.uses_vectors, **options)
        return self.add_file(read_file(path, how), progress)

    def add_file(self, file: "ReadFile", progress: Progress = unwatched) -> replies.Added:
        """Adds a file that `querist.formats` has read."""
        status = self.status()
        uploads.check(file, status.class_names, status.multi_label)
        total, sent = replies.Added(empty=file.empty), 0
        for count, body in uploads.chunks(file.documents):
            try:
                reply = replies.Added(
                    **self._connection.call("POST", self._path + "/documents", content=body)
                )
            except QueristError as error:
                raise uploads.explained(error, file.rows, sent) from None
            total.added += reply.added
            total.unchanged += reply.unchanged
            total.empty += reply.empty
            sent += count
            progress(sent, len(file.documents))
        return total

    def documents(self, search: str | None = None) -> Iterator[replies.StoredDocument]:
        """All documents, or those of the pool that contain every word of `search`."""
        after = None
        while True:
            page = self._get("/documents", search=search, after=after, limit=_PAGE)
            yield from (replies.StoredDocument(**each) for each in page["documents"])
            if (after := page["next"]) is None:
                return

    def document(self, id: str) -> replies.StoredDocument:
        return replies.StoredDocument(**self._get(f"/documents/{segment(id)}"))

    def delete_document(self, id: str) -> None:
        self._connection.call("DELETE", f"{self._path}/documents/{segment(id)}")

    def history(self, id: str) -> list[replies.PastPrediction]:
        reply = self._get(f"/documents/{segment(id)}/history")
        return [replies.PastPrediction(**each) for each in reply["history"]]

    # Labelling

    def queries(self, annotator: str, count: int = 1, wait: float = 0) -> replies.Queries:
        return replies.Queries(**self._post("/queries", annotator=annotator, count=count, wait=wait))

    def label(self, annotator: str, labels: Mapping[str, Label]) -> int:
        """`labels` maps document ids to labels. Returns how many were accepted, like `skip` and `retract`."""
        return self._answer(annotator, [{"id": id, "label": label} for id, label in labels.items()])

    def skip(self, annotator: str, *ids: str) -> int:
        return self._answer(annotator, [{"id": id, "skip": True} for id in ids])

    def retract(self, annotator: str, *ids: str) -> int:
        return self._answer(annotator, [{"id": id, "retract": True} for id in ids])

    def release(self, annotator: str, ids: Sequence[str] | None = None) -> int:
        """Hands back those leases, or all of the annotator's."""
        return int(self._post("/releases", annotator=annotator, ids=ids)["released"])

    def labels(self) -> Iterator[replies.Labelled]:
        return map(replies.Labelled.model_validate_json, lines(self.stream("labels")))

    def events(self, after: int = 0) -> Iterator[replies.Event]:
        """The label log to its present end. To follow it, call again with the last event's `cursor`."""
        while events := self._get("/events", after=after, limit=_PAGE)["events"]:
            yield from (replies.Event(**each) for each in events)
            after = events[-1]["cursor"]

    def annotators(self) -> replies.Team:
        return replies.Team(**self._get("/annotators"))

    # Results

    def predict(
        self,
        texts: Sequence[str] | None = None,
        *,
        ids: Sequence[str] | None = None,
        vectors: Sequence[Sequence[float] | SparseVector] | None = None,
        wait: float = 0,
        explain: bool = False,
        progress: Progress = unwatched,
    ) -> replies.Predictions:
        """One prediction for each text, id or vector, in order. Long lists go in several requests."""
        inputs = {"texts": texts, "ids": ids, "vectors": vectors}
        named = [(kind, items) for kind, items in inputs.items() if items is not None]
        if len(named) != 1 or isinstance(named[0][1], str):
            raise Invalid("Give one list: of texts, of ids or of vectors.")
        [(kind, items)] = named
        whole = replies.Predictions(predictions=[], fresh=True)
        for batch in uploads.batches(items):
            part = replies.Predictions(**self._post("/predict", wait=wait, explain=explain, **{kind: batch}))
            whole.predictions += part.predictions
            whole.fresh &= part.fresh
            progress(len(whole.predictions), len(items))
        return whole

    def predictions(self) -> Iterator[replies.Prediction]:
        """For the whole pool."""
        return map(replies.Prediction.model_validate_json, lines(self.stream("predictions")))

    def quality(self) -> replies.Quality:
        return replies.Quality(**self._get("/quality"))

    def review(self, count: int | None = None) -> list[replies.Doubt]:
        return [replies.Doubt(**each) for each in self._get("/review", count=count)["review"]]

    def stream(self, what: Download, format: str | None = None) -> Iterator[bytes]:
        return self._connection.stream(f"{self._path}/{what}", format=format)

    def download(
        self, what: Download, path: Location, format: str | None = None, progress: Progress = unwatched
    ) -> Path:
        """Writes the file whole or not at all."""
        return save(self.stream(what, format), path, progress)

    # Label Studio; docs/label-studio.md has the fields

    def connect_label_studio(self, **settings: Any) -> dict[str, Any]:
        return dict(self._connection.call("PUT", self._path + "/label-studio", settings))

    def label_studio(self) -> dict[str, Any]:
        return dict(self._get("/label-studio"))

    def disconnect_label_studio(self) -> None:
        self._connection.call("DELETE", self._path + "/label-studio")

    def _answer(self, annotator: str, answers: list[dict[str, Any]]) -> int:
        return int(self._post("/labels", annotator=annotator, labels=answers)["accepted"]) if answers else 0

    def _get(self, path: str, /, **params: Any) -> Any:
        return self._connection.call("GET", self._path + path, params=params)

    def _post(self, path: str, /, **body: Any) -> Any:
        return self._connection.call("POST", self._path + path, body)
