"""Predictions from one model, for a request or a download that takes several tasks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from querist import limits
from querist.engine.definition import Definition
from querist.engine.predictions import as_predictions
from querist.store import documents
from querist_api.services import Services

# Of one task: larger parts cost fewer round trips, and hold Redis and a worker's thread for longer.
PART_ITEMS, PART_ROWS, PART_BYTES = 512, 4_096, 2**20


class Predictor:
    """Its first call pins the model. Labels, refits and changes of class that come later do not reach it."""

    definition: Definition  # of that model

    def __init__(self, services: Services, session: str) -> None:
        self._services, self._session = services, session
        self._pin: str | None = None
        self.fresh = True

    async def predict(
        self, kind: str, items: Sequence[Any], explain: bool = False, *, last: bool = False
    ) -> list[dict[str, Any]]:
        """`{label, probabilities}` for `rows`, `texts` or `vectors`. `last` says that no call will follow."""
        parts = list(_parts(items, PART_ROWS if kind == "rows" and not explain else PART_ITEMS)) or [[]]
        predictions: list[dict[str, Any]] = []
        for part in parts:
            hold = not (last and part is parts[-1])
            inputs = {kind: part, "explain": explain}
            result, status = await self._services.tasks.call(
                "predict", self._session, pin=self._pin, hold=hold, **inputs
            )
            if not self._pin:
                self._pin, self.fresh, self.definition = result["pin"], result["fresh"], status.definition
            proba = np.frombuffer(result["proba"], "<f8").reshape(-1, len(self.definition.keys))
            made = as_predictions(self.definition.settings, proba)
            for prediction, explanation in zip(made, result["explanations"], strict=False):
                explanation["neighbours"] = await documents.with_texts(
                    self._services.store, self._session, explanation["neighbours"], limits.EXCERPT_CHARACTERS
                )
                prediction["explanation"] = explanation
            predictions += made
        return predictions


def _parts(items: Sequence[Any], most: int) -> Iterator[list[Any]]:
    part: list[Any] = []
    size = 0
    for item in items:
        part.append(item)
        size += len(orjson.dumps(item))
        if len(part) == most or size > PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part
