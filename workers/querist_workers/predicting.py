"""What a model and the History say of documents, and the model file."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from querist.engine.pipeline import as_inputs
from querist.engine.prediction_task import Explanation, LatestReply, Neighbour, PredictReply, PredictRequest
from querist.engine.predictions import as_labels, as_predictions
from querist.engine.serving import ServedModel
from querist.errors import Conflict
from querist.features.arrays import Floats, Mask
from querist.features.matrix import Features
from querist.features.similar import nearest
from querist.learners.model import decide
from querist.quality.predictions.explain import explain
from querist.sessions.history import DEPTH
from querist.store import downloads
from querist_workers.context import Context
from querist_workers.inputs import read_inputs
from querist_workers.snapshot import Snapshot

MOST_LIKE = 1_000  # documents that `like` lists


def predict_latest(context: Context, snapshot: Snapshot, request: PredictRequest) -> LatestReply:
    """Predict with the snapshot's model. Stored rows use the features that are in memory."""
    rows, table = np.array(request.rows, np.int64), snapshot.features.table
    if not (request.details or request.texts or request.vectors):
        predicted = _reply(snapshot.features.proba(snapshot.fit, rows))
    else:
        known = table.take(rows) if len(rows) and rows.min() >= 0 and table.has(rows).all() else None
        predicted = predict(context, snapshot.session, snapshot.served(), request, known)
    return LatestReply(
        predicted=predicted,
        pin=snapshot.pin,
        seq=snapshot.fit.seq,
        covered=snapshot.covered,
        provisional=snapshot.features.provisional,
    )


def predict(
    context: Context,
    session: str,
    model: ServedModel,
    request: PredictRequest,
    features: Features | None = None,
) -> PredictReply:
    """`features` are those of the request's rows, if the caller has them."""
    classifier, details = model.classifier, request.details
    if request.texts and details and details.fast:
        return _reply(*classifier.classify_fast(request.texts))
    if request.texts or request.vectors:
        inputs = as_inputs(request.texts or [""] * len(request.vectors), request.vectors, classifier.encoders)
        exists = np.ones(len(request.items), np.bool_)
    else:
        found, inputs = read_inputs(context, session, sorted(set(request.rows)), classifier.encoders)
        exists = np.isin(request.rows, found)
        if details and not exists.all():
            raise Conflict("One of these documents was deleted just now. Leave it out.")
        inputs = inputs.take(np.searchsorted(found, np.array(request.rows)[exists]))
    if features is None:
        features = classifier.transform.transform(inputs)
    if not details:
        proba: Floats = np.zeros((len(exists), len(classifier.classes)))
        proba[exists] = model.fit.proba(features)
        return _reply(proba)
    proba, flags = classifier.classify(inputs, features, details.precision)
    explained = enumerate(inputs.texts if details.explain else ())
    return _reply(proba, flags, [_explanation(model, text, features[i : i + 1]) for i, text in explained])


def _reply(
    proba: Floats, flags: dict[str, Mask] | None = None, explanations: Sequence[Explanation] = ()
) -> PredictReply:
    listed = {name: flag.tolist() for name, flag in (flags or {}).items()}
    return PredictReply(proba=proba.astype("<f8").tobytes(), flags=listed, explanations=list(explanations))


def _explanation(model: ServedModel, text: str, features: Features) -> Explanation:
    training, classifier = model.fit.training, model.classifier
    terms, similar = explain(model.fit, classifier.transform, text, features)
    targets = training.targets[[np.flatnonzero(training.rows == row)[0] for row, _ in similar]]
    neighbours = [
        Neighbour(row=row, label=label, similarity=similarity)
        for (row, similarity), label in zip(similar, as_labels(classifier.settings, targets), strict=True)
    ]
    return Explanation(terms=terms, neighbours=neighbours)


def past_predictions(snapshot: Snapshot, row: int) -> list[dict[str, Any]]:
    _, features = snapshot.features.compute([row])
    return [
        {"labels": len(fit.training.rows)} | prediction
        for fit in snapshot.state.history.recent(snapshot.seq, DEPTH)
        if fit.trained
        for prediction in as_predictions(snapshot.definition.settings, fit.proba(features))
    ]


def select_rows(snapshot: Snapshot, like: int | None, predicted: str | None, only_unlabelled: bool) -> bytes:
    """As 32-bit integers, the pool rows that are predicted to have a class, or are nearest to a row.

    The prediction for a labelled row gives its label away, so `only_unlabelled` leaves those out.
    """
    table, rows = snapshot.features.table, snapshot.features.table.rows
    if predicted:
        fit, position = snapshot.fit, snapshot.definition.position(predicted)
        rows = rows[decide(table.apply(fit.proba, rows), fit.training.multi_label)[:, position]]
        rows = np.setdiff1d(rows, fit.training.rows) if only_unlabelled else rows
    if like is not None:
        _, example = snapshot.features.compute([like])
        rows = nearest(table, rows[rows != like], example, MOST_LIKE)
    return rows.astype("<i4").tobytes()


def export_model(context: Context, snapshot: Snapshot) -> tuple[str, int]:
    return downloads.put(context.store, snapshot.served().classifier.to_bytes())
