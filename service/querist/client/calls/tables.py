"""Tables with a label on every row."""

import secrets
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import orjson

from querist import limits
from querist.client.calls.base import FileOptions
from querist.client.calls.predictions import PredictionCalls
from querist.client.polling import polling
from querist.client.transfer import Location, Progress, lines, save, unwatched
from querist.errors import Forbidden
from querist.schemas.downloads import Download
from querist.schemas.predictions import Predictions
from querist.sessions.uploads import comparable

if TYPE_CHECKING:
    from querist.formats.table import Outcome
    from querist.sessions.documents import Document


class TableCalls(PredictionCalls):
    def table(self, precision: float | None = None, **params: Any) -> Iterator[dict[str, Any]]:
        """Every document in upload order, as the row that it was, with its label and who gave it.

        `precision` adds `querist_accepted`. `params` are those of the HTTP call, such as `fast=True`.
        """
        return map(orjson.loads, lines(self.stream("table", "jsonl", precision=precision, **params)))

    def save_table(
        self,
        path: Location,
        format: str | None = None,
        watch: Callable[[Download], object] = lambda _: None,
        **params: Any,
    ) -> Download:
        """Writes the table whole or not at all. Another thread tells `watch` how far it has come.

        With `fast=True`, the result has the table's `accuracy`, and how many rows the copy labelled.
        """
        id = secrets.token_hex(16)

        def progress() -> Download:
            return Download(**self._get(f"/downloads/{id}"))

        with polling(lambda: watch(progress())):
            self.download("table", path, format, download=id, **params)
        return progress()

    def predict_file(
        self,
        path: Location,
        output: Location,
        progress: Progress = unwatched,
        predict: Callable[..., Predictions] | None = None,
        **options: Unpack[FileOptions],
    ) -> int:
        """Writes the file's rows with a label each, in the format that `output` names. Returns their number.

        A row that is a labelled document of the session gets that label, and any other the model's.
        It waits until the model has its encoders.
        """
        from querist.formats.reader import documents_by_row, open_file
        from querist.formats.table import Outcome, file_with_labels
        from querist.formats.writers import format_of

        format, reading = format_of(Path(output)), self._read_options(options)
        records, documents = documents_by_row(open_file(path, reading), reading)
        known = self._known_labels(reading.vectors)
        outcomes = [each and known(each) for each in documents]
        open_rows = [row for row, each in enumerate(documents) if each and not outcomes[row]]
        kind, field = ("vectors", "vector") if reading.vectors else ("texts", "text")
        inputs: dict[str, Any] = {kind: [getattr(documents[row], field) for row in open_rows]}
        predict = predict or self.predict
        nothing: dict[str, Any] = {kind: []}
        while open_rows and not predict(**nothing, wait=limits.WAIT_SECONDS).fresh and self._is_preparing():
            time.sleep(0.5)
        reply = predict(**inputs, wait=limits.WAIT_SECONDS, progress=progress)
        for row, prediction in zip(open_rows, reply.predictions, strict=True):
            if prediction.accepted is not False:  # with a target precision, the other rows stay blank
                outcomes[row] = Outcome.predicted(prediction.label, prediction.probabilities)
        save(file_with_labels(records, [each or Outcome() for each in outcomes], format), output)
        return len(outcomes)

    def _is_preparing(self) -> bool:
        """Whether better features are on their way, as far as this key may know."""
        try:
            return not self._is_settled()
        except Forbidden:
            return False

    def _known_labels(self, vectors: bool) -> Callable[["Document"], "Outcome | None"]:
        """Finds a document's label by its id and text, or by a text that has only one label."""
        from querist.formats.table import Outcome

        by_id: dict[tuple[str | None, str], Outcome] = {}
        by_text: dict[str, Outcome | None] = {}
        try:
            labelled = list(lines(self.stream("labels")))
        except Forbidden:  # a predictor's key, so every row gets the model's label
            labelled = []
        for each in map(orjson.loads, labelled):
            text, outcome = comparable(each["text"]), Outcome.given(each["label"], each["origin"])
            by_id[each["id"], text] = outcome
            if not vectors:
                earlier = by_text.get(text, outcome)
                by_text[text] = earlier if earlier and earlier.label == outcome.label else None

        def find(document: "Document") -> Outcome | None:
            text = comparable(document.text)
            return by_id.get((document.id, text)) or by_text.get(text)

        return find
