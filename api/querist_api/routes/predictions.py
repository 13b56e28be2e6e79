"""The model's predictions, and how many of them were novel or accepted."""

from collections.abc import AsyncIterator
from time import perf_counter
from typing import Any

import orjson
from fastapi import BackgroundTasks, Response
from fastapi.responses import StreamingResponse

from querist import limits
from querist.engine.prediction_task import Details, PredictRequest
from querist.errors import Forbidden, Invalid
from querist.formats.exports import PredictionFormat, prediction_export
from querist.runtime.metrics import PREDICT_SECONDS
from querist.schemas.models import LATEST, ModelName
from querist.schemas.predictions import Counts, Drift, Predict, Predictions
from querist.sessions.documents import Document
from querist.sessions.votes import HUMAN
from querist.store import documents, drift, kept, labelling, uploads
from querist.store.store import Session
from querist.store.weights import vote_weights
from querist_api.auth import Caller, Predicting, SessionId, Writer, make_router
from querist_api.predictor import Predictor, Provisional, ReadyWait, until_learnt, until_ready
from querist_api.streams import documented, download

router = make_router("/v1/sessions/{session}", "results")


@router.post("/predict", response_model=Predictions)
async def predict(
    session: SessionId, body: Predict, caller: Predicting, afterwards: BackgroundTasks
) -> Response:
    if caller.permissions.role == "predictor" and (body.explain or body.keep):
        raise Forbidden("`explain` shows stored documents and `keep` adds some, so both need a writer's key.")
    found, services = await caller.session(session), caller.services
    serving = found.definition.settings.serving
    request = await _request(caller, found, body)
    waits = body.wait and (body.model or serving) == LATEST
    awaited = await until_learnt(services, session, body.wait) if waits else None
    started = perf_counter()
    predictor = Predictor(services, found, body.model)
    predictions = (await predictor.predict(request)).as_dicts()
    size = "one" if len(predictions) == 1 else "many"
    services.recorder.observe(PREDICT_SECONDS, perf_counter() - started, size)
    if predictor.model == serving and predictions and not (request.rows or body.fast):
        afterwards.add_task(drift.count, caller.store, found.keys, _counts(predictions))
    learnt = predictor.covered >= (predictor.logged if awaited is None else awaited)
    reply = {
        "predictions": predictions,
        "fresh": learnt and not predictor.provisional,
        "model": predictor.model,
        "seq": predictor.seq,
        "kept": await _keep(caller, found, body, predictions) if body.keep else 0,
    }
    return Response(orjson.dumps(reply), media_type="application/json")


async def _request(caller: Caller, session: Session, body: Predict) -> PredictRequest:
    details = Details(precision=body.precision, explain=body.explain, fast=body.fast)
    if body.ids is not None:
        return PredictRequest(rows=await documents.rows_of(caller.store, session, body.ids), details=details)
    if session.definition.recipe.featurizer.vectors != (body.vectors is not None):
        raise Invalid(
            f"This session's model takes `ids` or `{'vectors' if body.vectors is None else 'texts'}`."
        )
    if body.vectors is None:
        return PredictRequest(texts=body.texts or [], details=details)
    await uploads.check_vectors(caller.store, session, body.vectors)
    return PredictRequest(vectors=body.vectors, details=details)


def _counts(predictions: list[dict[str, Any]]) -> Counts:
    return Counts(
        predictions=len(predictions),
        novel=sum(each["novel"] for each in predictions),
        targeted=sum("accepted" in each for each in predictions),
        accepted=sum(each.get("accepted", False) for each in predictions),
    )


async def _keep(caller: Caller, session: Session, body: Predict, predictions: list[dict[str, Any]]) -> int:
    """Add the novel and the unaccepted to the pool, and give their predictions an `id`."""
    given = [Document(text=text) for text in body.texts or ()] + [
        Document(vector=v) for v in body.vectors or ()
    ]
    doubtful = [
        (prediction, document)
        for prediction, document in zip(predictions, given, strict=True)
        if (prediction["novel"] or prediction.get("accepted") is False)
        and (body.vectors or document.text.strip())
    ]
    ids, added = await kept.keep(caller.store, session, [document for _, document in doubtful])
    for (prediction, _), id in zip(doubtful, ids, strict=True):
        prediction["id"] = id
    return added


@router.get("/drift")
async def get_drift(session: SessionId, caller: Writer) -> Drift:
    """How many of the served model's predictions for new texts were novel or accepted, hour by hour."""
    await caller.session(session)
    return (await drift.read(caller.store, [session]))[0]


@router.get(
    "/predictions", response_class=StreamingResponse, responses=documented("application/x-ndjson", "text/csv")
)
async def export_predictions(
    session: SessionId,
    caller: Writer,
    format: PredictionFormat = "jsonl",
    model: ModelName | None = None,
    wait: ReadyWait = limits.WAIT_SECONDS,
    provisional: Provisional = False,
) -> StreamingResponse:
    """For every pool document, from one model: by default, the one that is served as the download begins.

    In a search, a document that people have read has their label, unless `model` is given.
    """
    found = await caller.session(session)
    if (model or found.definition.settings.serving) == LATEST:
        await until_ready(caller.services, session, wait, insist=not provisional)
    predictor = await Predictor.pinned(caller.services, found, model)
    read = await _peoples_labels(caller, found) if found.definition.settings.find and not model else {}

    async def pages() -> AsyncIterator[list[dict[str, Any]]]:
        async for ids in documents.pool_ids(caller.store, found):
            predictions = (await predictor.predict(PredictRequest(rows=list(ids)))).as_dicts()
            listed = zip(ids.items(), predictions, strict=True)
            yield [{"id": id} | each | {"label": read.get(row, each["label"])} for (row, id), each in listed]

    export = prediction_export(format, predictor.settings.class_names)
    response = await download(f"{session}-predictions", export, pages())
    response.headers["Querist-Model"] = str(predictor.model)
    return response


async def _peoples_labels(caller: Caller, session: Session) -> dict[int, Any]:
    """By row. A search's model only ranks: it may give even a known find less than an even chance."""
    definition, votes = session.definition, await labelling.votes(caller.store, session)
    weights = await vote_weights(caller.store, session)
    verdicts = {row: each.verdict(definition.settings.multi_label, weights) for row, each in votes.items()}
    return {
        row: definition.name(each.classes) for row, each in verdicts.items() if each and each.origin in HUMAN
    }
