"""What the API may ask of the worker that has a session warm."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from querist.engine.model_file import Classifier
from querist.engine.pipeline import as_inputs
from querist.engine.predictions import as_predictions
from querist.errors import Conflict, QueristError
from querist.features.matrix import Features
from querist.quality.explain import explain as explain_prediction
from querist.quality.review import to_review
from querist.schemas.problems import status_of
from querist.sessions.history import DEPTH
from querist.store.connection import RedisError
from querist.store.ownership import Ownership
from querist.store.records import parse_vector
from querist_workers.assessor import report
from querist_workers.view import NO_MODEL, View

log = logging.getLogger(__name__)


def answer(view: View | None, ownership: Ownership, message: bytes) -> None:
    asked = orjson.loads(message)
    try:
        if not view:
            raise Conflict(NO_MODEL)
        result = QUESTIONS[asked["question"]](view, ownership, **asked["arguments"])
        status, body = 200, result if isinstance(result, bytes) else orjson.dumps(result)
    except QueristError as error:
        status, body = status_of(error), str(error).encode()
    except Exception as error:
        log.exception("Session %s: %s could not be answered.", ownership.session, asked["question"])
        status = 503 if isinstance(error, RedisError) else 500
        body = f"The worker failed with {type(error).__name__}. See its logs.".encode()
    with suppress(RedisError):
        ownership.reply(asked["call"], asked["to"], status, body)


def predict(
    view: View,
    ownership: Ownership,
    texts: list[str] | None = None,
    vectors: list[Any] | None = None,
    rows: list[int] | None = None,
    explain: bool = False,
    seq: int | None = None,
) -> dict[str, Any]:
    """`seq` pins the model, for a request that comes in several parts."""
    view = view if seq is None else replace(view, seq=seq)
    epoch, fit, settings = view.warm.epoch, view.fit, view.warm.definition.settings
    if rows is not None and not explain:
        predictions = as_predictions(settings, epoch.proba(fit, np.array(rows, np.int64)))
        return {"predictions": predictions, "fresh": view.fresh, "seq": view.seq}

    if rows is not None:
        stored = ownership.fleet.documents(ownership.session, rows)
        if len(stored) < len(set(rows)):
            raise Conflict("One of these documents was deleted just now. Leave it out.")
        texts, vectors = ([stored[row][field] for row in rows] for field in ("text", "vector"))
    texts = texts or [""] * len(vectors or ())
    features = epoch.space.transform(
        as_inputs(texts, [parse_vector(each) for each in vectors or ()], epoch.encoder)
    )
    predictions = as_predictions(settings, fit.proba(features))
    for index, prediction in enumerate(predictions if explain else ()):
        prediction["explanation"] = _explanation(view, ownership, texts[index], features[index : index + 1])
    return {"predictions": predictions, "fresh": view.fresh, "seq": view.seq}


def _explanation(view: View, ownership: Ownership, text: str, features: Features) -> dict[str, Any]:
    training, name = view.fit.training, view.warm.definition.name
    terms, neighbours = explain_prediction(view.fit, view.warm.epoch.space, text, features)
    labels = {
        row: tuple(np.flatnonzero(training.targets[training.rows == row]).tolist()) for row, _ in neighbours
    }
    entries = {row: {"label": name(labels[row]), "similarity": similarity} for row, similarity in neighbours}
    return {
        "terms": [{"term": term, "weight": weight} for term, weight in terms],
        "neighbours": _with_documents(ownership, entries),
    }


def history(view: View, _: Ownership, row: int) -> list[dict[str, Any]]:
    epoch = view.warm.epoch
    _found, features = epoch.transform([row])
    return [
        {"labels": len(fit.training.rows)} | prediction
        for fit in view.warm.state.history.recent(view.seq, DEPTH)
        if len(fit.training.rows)
        for prediction in as_predictions(view.warm.definition.settings, fit.proba(features))
    ]


def review(view: View, ownership: Ownership, count: int) -> list[dict[str, Any]]:
    state, name = view.warm.state, view.warm.definition.name
    tied = state.label_log.tied.copy()
    doubts = to_review(state, view.seq, len(view.fit.training.rows) if tied else count)
    entries = {
        doubt.row: {
            "label": name(doubt.label),
            "suggestion": name(doubt.suggestion),
            "doubt": doubt.doubt,
            "reason": "tie" if doubt.row in tied else "doubted",
        }
        for doubt in sorted(doubts, key=lambda doubt: doubt.row not in tied)[:count]
    }
    return _with_documents(ownership, entries)


def model(view: View, _: Ownership) -> bytes:
    epoch = view.warm.epoch
    return Classifier(view.warm.definition.settings, epoch.space, view.fit.model, epoch.encoder).to_bytes()


def _with_documents(ownership: Ownership, entries: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
    documents = ownership.fleet.documents(ownership.session, list(entries))
    return [{"id": each["id"], "text": each["text"]} | entries[row] for row, each in documents.items()]


QUESTIONS: dict[str, Callable[..., Any]] = {
    "predict": predict,
    "history": history,
    "review": review,
    "quality": report,
    "model": model,
}
