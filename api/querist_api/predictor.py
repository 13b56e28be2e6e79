"""Predictions from one model, for a request or a download that takes several tasks."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Annotated, Any, Self

import numpy as np
import orjson
from fastapi import Query
from more_itertools import constrained_batches

from querist import limits
from querist.engine.prediction_task import Explanation, LatestReply, Pin, PredictReply, PredictRequest
from querist.engine.predictions import as_predictions
from querist.errors import Conflict, NoModel
from querist.features.arrays import Floats, Mask
from querist.schemas.models import LATEST, ModelName, StoredVersion
from querist.sessions.settings import Class, SessionSettings
from querist.store import documents, models, sessions
from querist.store.store import Session, Store
from querist_api.polling import waiting
from querist_api.services import Services

# The most that one task gets. Larger parts cost fewer round trips, and hold a worker's thread for longer.
# PART_ROWS is for rows whose features the worker has in memory.
PART_ITEMS, PART_ROWS, PART_BYTES = 512, 4_096, 2**20


ReadyWait = Annotated[float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait until ready")]
Provisional = Annotated[bool, Query(description="Take the labels of a session that is not ready yet")]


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
        while patience.left and seq and status.counters["rows"] and not status.failure:
            if status.covers(seq) and not (encoded and status.live and status.live.provisional):
                break
            await patience.pause()
            status = await sessions.status(services.store, session)
    return seq


async def until_ready(
    services: Services, session: str, seconds: float, *, insist: bool = True, fast: bool = False
) -> None:
    """Wait for a model of every label so far; with `insist`, for its final features too, or else refuse.

    The first features do without the encoders, and predict much worse. With `fast`, the final features
    need not have reached every row.
    """

    def ready() -> bool:
        return status.ready or bool(fast and status.live and not status.live.provisional)

    async with waiting(services, session, seconds) as patience:
        status = await sessions.status(services.store, session)
        while insist and patience.left and not ready() and not status.failure:
            await patience.pause()
            status = await sessions.status(services.store, session)
    if insist and not ready():
        stage, done, total = status.progress or ("learning", status.counters["rows"], status.counters["rows"])
        cause = status.failure or f"It is still {stage}: {done:,} of {total:,} documents are done."
        raise Conflict(
            f"The model has not read the documents yet, so its labels would be worse. {cause} "
            "Try again later, or take its labels as they are with `provisional`."
        )
    await until_learnt(services, session, limits.WAIT_SECONDS)


@dataclass(frozen=True)
class Predicted:
    """What one model says of each item of a request."""

    settings: SessionSettings  # with the model's classes
    proba: Floats  # (items, classes)
    flags: dict[str, Mask]  # `novel` and `accepted`, if they were asked for
    explanations: list[dict[str, Any]]  # as `schemas.predictions.Explanation`, if they were asked for

    def as_dicts(self) -> list[dict[str, Any]]:
        """Each in the form of `schemas.predictions.Prediction`."""
        predictions = as_predictions(self.settings, self.proba, **self.flags)
        for prediction, explanation in zip(predictions, self.explanations, strict=False):
            prediction["explanation"] = explanation
        return predictions


class Predictor:
    """Predicts with one model: labels, refits and changes of class after its first call do not reach it.

    A download gets one from `Predictor.pinned`. A single request calls `predict` on a new one, which does not
    wait for a round that is under way.
    """

    # Known after the first call
    settings: SessionSettings  # with the model's classes
    model: ModelName
    seq: int
    covered: float  # log events whose labels it has all learnt; infinite for a saved version
    provisional = False  # whether its features are the first ones, which lack an encoder
    logged: int  # the length of the log at the first call

    def __init__(self, services: Services, session: Session, model: ModelName | None = None) -> None:
        """Without a `model`, it uses the one that the session serves."""
        self._services, self._session, self._wanted = services, session, model
        self._saved: StoredVersion | None = None
        self._pin: Pin | None = None
        self._for_download = False

    @classmethod
    async def pinned(cls, services: Services, session: Session, model: ModelName | None = None) -> Self:
        """Wait for a round under way, and have the worker keep the model between calls. Raises NoModel."""
        predictor = cls(services, session, model)
        predictor._for_download = True
        await predictor.predict(PredictRequest())
        return predictor

    async def predict(self, request: PredictRequest) -> Predicted:
        if not self._pin and not self._saved:
            await self._choose_model()
        parts = self._parts(request)
        replies = [await self._call(part, self._for_download or part is not parts[-1]) for part in parts]
        proba = np.frombuffer(b"".join(reply.proba for reply in replies), "<f8")
        flags = {
            name: np.array([flag for reply in replies for flag in reply.flags[name]], np.bool_)
            for name in replies[0].flags
        }
        explanations = [await self._with_texts(each) for reply in replies for each in reply.explanations]
        return Predicted(self.settings, proba.reshape(-1, len(self.settings.classes)), flags, explanations)

    async def _choose_model(self) -> None:
        saved = self._saved = await saved_version(self._services.store, self._session, self._wanted)
        if saved:
            classes = [Class.model_construct(name=name) for name in saved.classes]
            self.settings = self._session.definition.settings.model_copy(update={"classes": classes})
            self.model, self.seq, self.covered, self.logged = saved.version, saved.seq, math.inf, 0

    def _parts(self, request: PredictRequest) -> list[PredictRequest]:
        in_memory = request.rows and not request.details and not self._saved
        most = PART_ROWS if in_memory else PART_ITEMS
        sizes = map(len, constrained_batches(request.items, PART_BYTES, most, _size, strict=False))
        return [request.part(*span) for span in pairwise(accumulate(sizes, initial=0))] or [request]

    async def _call(self, request: PredictRequest, hold: bool) -> PredictReply:
        """`hold` has the worker keep the model for a further call."""
        if not (saved := self._saved):
            return await self._call_latest(request, hold, patient=self._for_download and not self._pin)
        reply = await self._services.tasks.call_any(
            "predict_saved",
            self._session.id,
            saved=(saved.version, saved.token),
            request=request.model_dump(),
        )
        return PredictReply.model_validate(reply)

    async def _call_latest(self, request: PredictRequest, hold: bool, *, patient: bool) -> PredictReply:
        arguments = {
            "request": request.model_dump(),
            "pin": self._pin and self._pin.model_dump(),
            "hold": hold,
        }
        try:
            value, status = await self._services.tasks.call("predict", self._session.id, patient, **arguments)
        except NoModel:  # the first label may be in the round under way
            if patient:
                raise
            return await self._call_latest(request, hold, patient=True)
        reply = LatestReply.model_validate(value)
        if not self._pin:
            self._pin, self.settings = reply.pin, status.definition.settings
            self.model, self.seq, self.covered, self.logged = LATEST, reply.seq, reply.covered, status.seq
            self.provisional = reply.provisional
        return reply.predicted

    async def _with_texts(self, explanation: Explanation) -> dict[str, Any]:
        neighbours = [each.model_dump() for each in explanation.neighbours]
        return {
            "terms": [{"term": term, "weight": weight} for term, weight in explanation.terms],
            "neighbours": await documents.with_texts(
                self._services.store, self._session.id, neighbours, limits.EXCERPT_CHARACTERS
            ),
        }


def _size(item: object) -> int:
    return len(orjson.dumps(item, default=dict))
