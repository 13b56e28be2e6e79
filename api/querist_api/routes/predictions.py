"""The model's predictions, and the model itself."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, Literal

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

from querist.errors import Conflict, Invalid
from querist.formats.export import prediction_format
from querist.schemas.predictions import Predict, Predictions
from querist.sessions.documents import SparseVector
from querist.store import documents, sessions, uploads
from querist.store.store import Session
from querist_api.auth import Caller, SessionId, Writer, make_router
from querist_api.polling import waiting
from querist_api.streams import attachment, documented, download

router = make_router("/v1/sessions/{session}", "results")
PART_ITEMS, PART_BYTES = 512, 2**20  # of one question to the worker


@router.post("/predict", response_model=Predictions)
async def predict(session: SessionId, body: Predict, caller: Writer) -> Response:
    found = await caller.session(session)
    kind, items = await _items(caller, found, body)
    if body.wait:
        await _until_learnt(caller, session, body.wait)
    predictions, reply = [], {"fresh": True, "seq": None}
    for part in _parts(items):
        arguments = {kind: part, "explain": body.explain, "seq": reply["seq"]}
        reply = orjson.loads(await caller.services.signals.ask(session, "predict", **arguments))
        predictions += reply["predictions"]
    return Response(
        orjson.dumps({"predictions": predictions, "fresh": reply["fresh"]}), media_type="application/json"
    )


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


def _parts(items: list[Any]) -> Iterator[list[Any]]:
    part: list[Any] = []
    size = 0
    for item in items:
        part.append(item)
        size += len(orjson.dumps(item))
        if len(part) == PART_ITEMS or size > PART_BYTES:
            yield part
            part, size = [], 0
    if part:
        yield part


@router.get(
    "/predictions", response_class=StreamingResponse, responses=documented("application/x-ndjson", "text/csv")
)
async def export_predictions(
    session: SessionId, caller: Writer, format: Literal["jsonl", "csv"] = "jsonl"
) -> StreamingResponse:
    """For every pool document, from the model as it is when the download begins."""
    found = await caller.session(session)

    async def pages() -> AsyncIterator[list[dict[str, Any]]]:
        ask = caller.services.signals.ask
        seq = orjson.loads(await ask(session, "predict", rows=[]))["seq"]
        async for ids in documents.pool_ids(caller.store, found):
            reply = orjson.loads(await ask(session, "predict", rows=list(ids), seq=seq))
            if (await caller.session(session)).definition.keys != found.definition.keys:
                raise Conflict("The classes changed during the download. Start it again.")
            yield [{"id": id} | each for id, each in zip(ids.values(), reply["predictions"], strict=True)]

    writer = prediction_format(format, found.definition.settings.class_names)
    return await download(f"{session}-predictions", writer, pages())


@router.get("/model", response_class=Response, responses=documented("application/octet-stream"))
async def export_model(session: SessionId, caller: Writer) -> Response:
    """A file for `querist.load_model`."""
    model = await caller.services.signals.ask(session, "model")
    return Response(
        model, media_type="application/octet-stream", headers=attachment(f"{session}-model.safetensors")
    )
