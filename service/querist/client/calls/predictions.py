"""The model's predictions."""

from collections.abc import Iterator, Sequence

from querist.client import uploads
from querist.client.calls.base import SessionCalls
from querist.client.transfer import Progress, lines, unwatched
from querist.errors import Invalid
from querist.schemas.predictions import Prediction, Predictions
from querist.sessions.documents import SparseVector


class PredictionCalls(SessionCalls):
    def predict(
        self,
        texts: Sequence[str] | None = None,
        *,
        ids: Sequence[str] | None = None,
        vectors: Sequence[Sequence[float] | SparseVector] | None = None,
        wait: float = 0,
        explain: bool = False,
        progress: Progress = unwatched,
    ) -> Predictions:
        """One prediction for each text, id or vector, in order. Long lists go in several requests."""
        inputs = {"texts": texts, "ids": ids, "vectors": vectors}
        named = [(kind, items) for kind, items in inputs.items() if items is not None]
        if len(named) != 1 or isinstance(named[0][1], str):
            raise Invalid("Give one list: of texts, of ids or of vectors.")
        [(kind, items)] = named
        whole = Predictions(predictions=[], fresh=True)
        for batch in uploads.batches(items):
            part = Predictions(**self._post("/predict", wait=wait, explain=explain, **{kind: batch}))
            whole.predictions += part.predictions
            whole.fresh &= part.fresh
            progress(len(whole.predictions), len(items))
        return whole

    def predictions(self) -> Iterator[Prediction]:
        """For the whole pool."""
        return map(Prediction.model_validate_json, lines(self.stream("predictions")))
