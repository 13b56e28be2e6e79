"""Predictions from one model, for a request or a download that takes several tasks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from more_itertools import constrained_batches

from querist import limits
from querist.engine.predictions import as_predictions
from querist.errors import NoModel
from querist.schemas.models import LATEST, ModelName, StoredVersion
from querist.sessions.settings import Class, SessionSettings
from querist.store import documents, models, sessions
from querist.store.store import Session, Store
from querist_api.polling import waiting
from querist_api.services import Services

# Of one task: larger parts cost fewer round trips, and hold Redis and a worker's thread for longer.
# PART_ROWS is for rows whose features the worker has in memory.
PART_ITEMS, PART_ROWS, PART_BYTES = 512, 4_096, 2**20


async def saved_version(store: Store, session: Session, model: ModelName | None) -> StoredVersion | None:
    """The version that `model` names, or else the one that is served. None stands for the newest model."""
    model = model or session.definition.settings.serving
    return None if model == LATEST else await models.find(store, session.keys, model)


async def until_learnt(services: Services, session: str, seconds: float, *, encoded: bool = False) -> int:
    """Wait for a model of every label so far; with `encoded`, for one that has all its encoders too.

    Returns the length that the log had at the start.
    """
    async with waiting(services, session, seconds) as patience:
        status = await sessions.status(services.store, session)
        seq = status.seq
        while patience.left and seq and status.counters["rows"] and not status.errors:
            if status.covers(seq) and not (encoded and status.live and status.live.provisional):
                break
            await patience.pause()
            status = await sessions.status(services.store, session)
    return seq


class Predictor:
    """Its first call pins the model. Labels, refits and changes of class that come later do not reach it."""

    # Known after the first call
    settings: SessionSettings  # with the model's classes
    model: ModelName
    seq: int
    covered: float  # log events whose labels it has all learnt; a saved version has all that it ever will
    logged: int  # the length of the log at the first call

    def __init__(
        self,
        services: Services,
        session: str,
        model: ModelName | None = None,
        *,
        found: Session | None = None,
        patient: bool = True,
    ) -> None:
        """Unless `patient`, the newest model is that of the last round, though another may be under way."""
        self._services, self._session, self._wanted = services, session, model
        self._found, self._patient = found, patient
        self._saved: StoredVersion | None = None
        self._pin: str | None = None

    async def predict(
        self, kind: str, items: Sequence[Any], *, last: bool = False, **details: Any
    ) -> list[dict[str, Any]]:
        """`{label, probabilities}` for `rows`, `texts` or `vectors`. `last` says that no call will follow.

        `details` asks for more: `flags` for `novel`, with a `precision` also `accepted`; and `explain`.
        """
        if not self._pin and not self._saved:
            await self._choose_model()
        in_memory = kind == "rows" and not self._saved and not any(details.values())
        most = PART_ROWS if in_memory else PART_ITEMS
        parts = list(constrained_batches(items, PART_BYTES, most, _size, strict=False)) or [()]
        predictions: list[dict[str, Any]] = []
        for part in parts:
            result = await self._call({kind: part, **details}, hold=not (last and part is parts[-1]))
            proba = np.frombuffer(result["proba"], "<f8").reshape(-1, len(self.settings.classes))
            flags = {name: np.array(values, np.bool_) for name, values in result["flags"].items()}
            made = as_predictions(self.settings, proba, **flags)
            for prediction, explanation in zip(made, result["explanations"], strict=False):
                explanation["neighbours"] = await documents.with_texts(
                    self._services.store, self._session, explanation["neighbours"], limits.EXCERPT_CHARACTERS
                )
                prediction["explanation"] = explanation
            predictions += made
        return predictions

    async def _choose_model(self) -> None:
        session = self._found or await self._services.store.session(self._session)
        saved = self._saved = await saved_version(self._services.store, session, self._wanted)
        if saved:
            classes = [Class.model_construct(name=name) for name in saved.classes]
            self.settings = session.definition.settings.model_copy(update={"classes": classes})
            self.model, self.seq, self.covered, self.logged = saved.version, saved.seq, math.inf, 0

    async def _call(self, inputs: dict[str, Any], hold: bool) -> Any:
        tasks = self._services.tasks
        if saved := self._saved:
            name = saved.version, saved.token
            return await tasks.call_any("predict_saved", self._session, saved=name, **inputs)
        patient = self._patient and not self._pin
        try:
            result, status = await tasks.call(
                "predict", self._session, patient, pin=self._pin, hold=hold, **inputs
            )
        except NoModel:  # the first label may be in the round under way
            if self._patient:
                raise
            self._patient = True
            return await self._call(inputs, hold)
        if not self._pin:
            self._pin, self.settings = result["pin"], status.definition.settings
            self.model, self.seq = LATEST, result["seq"]
            self.covered, self.logged = result["covered"], status.seq
        return result


def _size(item: Any) -> int:
    return len(orjson.dumps(item))
