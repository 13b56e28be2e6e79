"""The model's predictions."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from querist.client import uploads
from querist.client.calls.base import FileOptions, SessionCalls
from querist.client.transfer import Location, Progress, lines, unwatched
from querist.errors import Invalid
from querist.schemas.models import ModelName
from querist.schemas.predictions import Drift, Prediction, Predictions
from querist.sessions.documents import Document, SparseVector


class PredictionCalls(SessionCalls):
    def predict(
        self,
        texts: Sequence[str] | Any | None = None,
        *,
        ids: Sequence[str] | None = None,
        vectors: Sequence[Sequence[float] | SparseVector] | None = None,
        model: ModelName | None = None,
        precision: float | None = None,
        keep: bool = False,
        wait: float = 0,
        explain: bool = False,
        fast: bool = False,
        progress: Progress = unwatched,
        **options: Unpack[FileOptions],
    ) -> Predictions:
        """One prediction for each text, id, vector or row of a data frame, in order.

        Long lists go in several requests. `options` say how to read a frame. With `fast`, only doubtful texts
        go through the encoders.
        """
        from querist.formats.frames import is_frame

        inputs = {"texts": texts, "ids": ids, "vectors": vectors}
        named = [(kind, items) for kind, items in inputs.items() if items is not None]
        if len(named) != 1 or isinstance(named[0][1], str):
            raise Invalid("Give one list: of texts, of ids or of vectors.")
        if options and not is_frame(texts):
            raise Invalid(f"`{next(iter(options))}` is not an option of `predict` for a list.")
        kind, items = self._inputs_of(texts, **options) if is_frame(texts) else named[0]
        request = {"precision": precision, "keep": keep or None, "wait": wait, "explain": explain}
        request["fast"] = fast or None
        batches = uploads.batches(items)
        whole = Predictions(**self._post("/predict", model=model, **request, **{kind: next(batches, [])}))
        for batch in batches:
            progress(len(whole.predictions), len(items))
            part = Predictions(**self._post("/predict", model=whole.model, **request, **{kind: batch}))
            whole.predictions += part.predictions
            whole.fresh &= part.fresh
            whole.kept += part.kept
        progress(len(items), len(items))
        return whole

    def file_documents(self, path: Location, **options: Unpack[FileOptions]) -> list[Document | None]:
        """A file's rows, read as the session's earlier files were. A row without text is None."""
        from querist.formats.reader import documents_by_row, open_file

        reading = self._read_options(options)
        return list(documents_by_row(open_file(path, reading), reading)[1])

    def predictions(self, model: ModelName | None = None) -> Iterator[Prediction]:
        """For the whole pool."""
        return map(Prediction.model_validate_json, lines(self.stream("predictions", model=model)))

    def drift(self) -> Drift:
        """How many of the served model's recent predictions were novel, or accepted."""
        return Drift(**self._get("/drift"))
