"""The model's predictions, and the model itself."""

from collections.abc import AsyncIterator
from typing import Any, Literal

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

from querist.errors import Invalid
from querist.formats.export import prediction_format
from querist.schemas.predictions import Predict, Predictions
from querist.sessions.documents import SparseVector
from querist.store import documents, downloads, sessions, uploads
from querist.store.store import Session
from querist_api.auth import Caller, SessionId, Writer, make_router
from querist_api.polling import waiting
from querist_api.predictor import Predictor
from querist_api.streams import attachment, documented, download

router = make_router("/v1/sessions/{session}", "results")


@router.post("/predict", response_model=Predictions)
async def predict(session: SessionId, body: Predict, caller: Writer) -> Response:
    found = await caller.session(session)
    kind, items = await _items(caller, found, body)
    if body.wait:
        await _until_learnt(caller, session, body.wait)
    predictor = Predictor(caller.services, session)
    predictions = await predictor.predict(kind, items, body.explain, last=True) if items else []
    reply = {"predictions": predictions, "fresh": predictor.fresh}
    return Response(orjson.dumps(reply), media_type="application/json")


async def _items(caller: Caller, session: Session, body: Predict) -> tuple[str, list[Any]]:
    if body.ids is not None:
        return "rows", await documents.rows_of(caller.store, session, body.ids)
    if session.definition.recipe.featurizer.vectors != (body.vectors is not None):
        raise Invalid(
            f"This session's model takes `ids` or `{'vectors' if body.vectors is None else 'texts'}`."
        )
    if body.vectors is None:
        return "texts", body.texts or []
    await uploads.check_vectors(caller.store, session, body.vectors)
    return "vectors", [each.model_dump() if isinstance(each, SparseVector) else each for each in body.vectors]


async def _until_learnt(caller: Caller, session: str, seconds: float) -> None:
    async with waiting(caller.services, session, seconds) as patience:
        status = await sessions.status(caller.store, session)
        seq = status.seq
        while patience.left and status.counters["labelled"] and not status.covers(seq) and not status.errors:
            await patience.pause()
            status = await sessions.status(caller.store, session)


@router.get(
    "/predictions", response_class=StreamingResponse, responses=documented("application/x-ndjson", "text/csv")
)
async def export_predictions(
    session: SessionId, caller: Writer, format: Literal["jsonl", "csv"] = "jsonl"
) -> StreamingResponse:
    """For every pool document, from the model as it is when the download begins."""
    found = await caller.session(session)
    predictor = Predictor(caller.services, session)
    await predictor.predict("rows", [])

    async def pages() -> AsyncIterator[list[dict[str, Any]]]:
        async for ids in documents.pool_ids(caller.store, found):
            predictions = await predictor.predict("rows", list(ids))
            yield [{"id": id} | each for id, each in zip(ids.values(), predictions, strict=True)]

    writer = prediction_format(format, predictor.definition.settings.class_names)
    return await download(f"{session}-predictions", writer, pages())


@router.get("/model", response_class=Response, responses=documented("application/octet-stream"))
async def export_model(session: SessionId, caller: Writer) -> Response:
    """A file for `querist.load_model`."""
    made = await caller.services.tasks.call("export_model", session)
    model = await downloads.take(caller.store, *made.value)
    return Response(
        model, media_type="application/octet-stream", headers=attachment(f"{session}-model.safetensors")
    )
