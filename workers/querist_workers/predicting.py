"""What the newest model and the History say of documents, and the model file."""

from typing import Any

import numpy as np

from querist.engine.model_file import Classifier
from querist.engine.pipeline import as_inputs
from querist.engine.predictions import as_predictions
from querist.errors import Conflict
from querist.features.matrix import Features
from querist.features.similar import nearest
from querist.learners.model import decide
from querist.quality.explain import explain as explain_prediction
from querist.sessions.history import DEPTH
from querist.store import downloads
from querist.store.records import parse_vector
from querist_workers.context import Context
from querist_workers.snapshot import Snapshot

MOST_LIKE = 1_000  # documents that `like` lists


def predict(
    context: Context,
    snapshot: Snapshot,
    texts: list[str] | None = None,
    vectors: list[Any] | None = None,
    rows: list[int] | None = None,
    explain: bool = False,
) -> dict[str, Any]:
    """`proba` is (n, classes) in 64-bit floats; explanations name their neighbours by row."""
    warm, fit, explanations = snapshot.features, snapshot.fit, []
    context.saw_texts |= bool(texts)
    if rows is not None and not explain:
        proba = warm.proba(fit, np.array(rows, np.int64))
    else:
        if rows is not None:
            stored = context.store.documents(snapshot.session, rows)
            if len(stored) < len(set(rows)):
                raise Conflict("One of these documents was deleted just now. Leave it out.")
            texts, vectors = ([stored[row][field] for row in rows] for field in ("text", "vector"))
        texts = texts or [""] * len(vectors or ())
        features = warm.space.transform(as_inputs(texts, [*map(parse_vector, vectors or ())], warm.encoders))
        proba = fit.proba(features)
        explanations = [
            _explanation(snapshot, text, features[i : i + 1]) for i, text in enumerate(texts) if explain
        ]
    packed = proba.astype("<f8").tobytes()
    return {"proba": packed, "explanations": explanations, "fresh": snapshot.fresh, "pin": snapshot.pin}


def _explanation(snapshot: Snapshot, text: str, features: Features) -> dict[str, Any]:
    training, name = snapshot.fit.training, snapshot.definition.name
    terms, neighbours = explain_prediction(snapshot.fit, snapshot.features.space, text, features)
    return {
        "terms": [{"term": term, "weight": weight} for term, weight in terms],
        "neighbours": [
            {
                "row": row,
                "label": name(tuple(np.flatnonzero(training.targets[training.rows == row]).tolist())),
                "similarity": similarity,
            }
            for row, similarity in neighbours
        ],
    }


def past_predictions(snapshot: Snapshot, row: int) -> list[dict[str, Any]]:
    _, features = snapshot.features.compute([row])
    return [
        {"labels": len(fit.training.rows)} | prediction
        for fit in snapshot.state.history.recent(snapshot.seq, DEPTH)
        if len(fit.training.rows)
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
    warm = snapshot.features
    classifier = Classifier(snapshot.definition.effective, warm.space, snapshot.fit.model, None)
    return downloads.put(context.store, classifier.to_bytes())
