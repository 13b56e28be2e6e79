"""What a model and the History say of documents, and the model file."""

from typing import Any

import numpy as np

from querist.engine.pipeline import as_inputs
from querist.engine.predictions import as_labels, as_predictions
from querist.engine.serving import ServedModel
from querist.errors import Conflict
from querist.features.arrays import Floats, Mask
from querist.features.matrix import Features
from querist.features.similar import nearest
from querist.learners.model import decide
from querist.quality.predictions.explain import explain as explain_prediction
from querist.sessions.history import DEPTH
from querist.store import downloads
from querist.store.records import parse_vector
from querist_workers.context import Context
from querist_workers.inputs import read_inputs
from querist_workers.snapshot import Snapshot

MOST_LIKE = 1_000  # documents that `like` lists


def predict_latest(context: Context, snapshot: Snapshot, **request: Any) -> dict[str, Any]:
    """As `predict`, with what names the model. Predictions of rows use the features in memory."""
    rows = request.get("rows")
    if rows is not None and not request.get("flags"):
        result = _result(snapshot.features.proba(snapshot.fit, np.array(rows, np.int64)), {}, [])
    else:
        table = snapshot.features.table
        known = (
            table.take(np.array(rows))
            if rows and min(rows) >= 0 and table.has(np.array(rows)).all()
            else None
        )
        result = predict(context, snapshot.session, snapshot.served(), features=known, **request)
    return result | {"pin": snapshot.pin, "seq": snapshot.fit.seq, "covered": snapshot.covered}


def predict(
    context: Context,
    session: str,
    model: ServedModel,
    texts: list[str] | None = None,
    vectors: list[Any] | None = None,
    rows: list[int] | None = None,
    flags: bool = False,
    precision: float | None = None,
    explain: bool = False,
    features: Features | None = None,
) -> dict[str, Any]:
    """`features` are those of the `rows`, if they are at hand."""
    classifier = model.classifier
    context.saw_texts |= bool(texts)
    if rows is not None and not flags:  # a download, which a deletion must not break off
        found, inputs = read_inputs(context, session, rows, classifier.encoders)
        proba: Floats = np.zeros((len(rows), len(classifier.classes)))
        proba[np.isin(rows, found)] = model.fit.proba(classifier.transform.transform(inputs))
        return _result(proba, {}, [])
    if rows is None:
        texts = texts or [""] * len(vectors or ())
        inputs = as_inputs(texts, [*map(parse_vector, vectors or ())], classifier.encoders)
    else:
        found, inputs = read_inputs(context, session, sorted(set(rows)), classifier.encoders)
        if len(found) < len(set(rows)):
            raise Conflict("One of these documents was deleted just now. Leave it out.")
        inputs = inputs.take(np.searchsorted(found, rows))
    if features is None:
        features = classifier.transform.transform(inputs)
    proba, marks = classifier.classify(inputs, features, precision)
    explained = enumerate(inputs.texts if explain else ())
    return _result(proba, marks, [_explanation(model, text, features[i : i + 1]) for i, text in explained])


def _result(proba: Floats, flags: dict[str, Mask], explanations: list[dict[str, Any]]) -> dict[str, Any]:
    """`proba` becomes (n, classes) 64-bit floats; explanations name their neighbours by row."""
    listed = {name: flag.tolist() for name, flag in flags.items()}
    return {"proba": proba.astype("<f8").tobytes(), "flags": listed, "explanations": explanations}


def _explanation(model: ServedModel, text: str, features: Features) -> dict[str, Any]:
    training, classifier = model.fit.training, model.classifier
    terms, neighbours = explain_prediction(model.fit, classifier.transform, text, features)
    targets = training.targets[[np.flatnonzero(training.rows == row)[0] for row, _ in neighbours]]
    return {
        "terms": [{"term": term, "weight": weight} for term, weight in terms],
        "neighbours": [
            {"row": row, "label": label, "similarity": similarity}
            for (row, similarity), label in zip(
                neighbours, as_labels(classifier.settings, targets), strict=True
            )
        ],
    }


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
