"""The labelled table of a session in memory, by the model that is served, and its rows for a download."""

from dataclasses import replace
from threading import Lock

import numpy as np
from cachetools import LRUCache

from querist.engine.comparison import carried_over
from querist.engine.prediction_task import TableReply, TableRequest
from querist.errors import NoModel
from querist.features.arrays import Floats, Ids
from querist.learners.model import decide
from querist.quality.table.labelled import LabelledTable, TableModel
from querist.quality.table.precision import Precision
from querist_workers import versions
from querist_workers.context import Context
from querist_workers.inputs import read_inputs
from querist_workers.snapshot import Snapshot

REMEMBERED = 8_192  # predictions of a saved version, which cover the rows that quality figures read
PART = 1_000  # rows that a saved version reads at a time, so that long texts do not fill the memory
HELD_OUT = 0.8  # the probability of a saved version's held-out prediction, of which it keeps only the label
_lock = Lock()


def served_table(context: Context, snapshot: Snapshot, saved: versions.Saved | None) -> LabelledTable | None:
    """By that saved version, or else by the newest model. None if there is no model."""
    if not saved:
        return snapshot.labelled
    key = saved[0], saved[1]
    if key not in snapshot.by_version:
        model = _SavedModel(context, snapshot, key)
        table = LabelledTable(snapshot.state, snapshot.seq, snapshot.state.size, TableModel(key[0], model))
        snapshot.by_version[key] = table
    return snapshot.by_version[key]


def label_rows(context: Context, snapshot: Snapshot, request: TableRequest) -> TableReply:
    """Test documents, and rows that the table does not have yet, get the model's prediction."""
    table, rows = served_table(context, snapshot, request.saved), np.array(request.rows, np.int64)
    if not table:
        raise NoModel
    inside = (rows >= 0) & (rows < table.size)
    if not request.saved:
        late = rows[inside][~snapshot.state.table.has(rows[inside])]
        table = replace(table, model=_with_late_rows(snapshot, table.model, late)) if len(late) else table
    proba = np.zeros((len(rows), len(snapshot.definition.keys)), np.float32)
    if not inside.all():
        outside = rows[~inside]
        proba[~inside] = (
            table.model.proba(outside) if request.saved else snapshot.features.proba(snapshot.fit, outside)
        )
    labels, accepted = decide(proba, snapshot.definition.settings.multi_label), np.zeros(len(rows), np.bool_)
    outcomes = table.outcomes(rows[inside])
    labels[inside], proba[inside] = outcomes.labels, outcomes.proba
    if request.precision is not None:
        accepted[inside] = Precision(table).accepts(rows[inside], outcomes, request.precision)
    return TableReply(
        pin=snapshot.pin,
        labels=labels.tobytes(),
        proba=proba.astype("<f4").tobytes(),
        accepted=accepted.tobytes(),
    )


def _with_late_rows(snapshot: Snapshot, model: TableModel, late: Ids) -> TableModel:
    """The model, able to predict these rows too, which the bulk workers have not reached."""

    def proba(rows: Ids) -> Floats:
        missing, found = np.isin(rows, late), np.empty((len(rows), len(snapshot.definition.keys)))
        found[missing] = snapshot.features.proba(snapshot.fit, rows[missing])
        if not missing.all():
            found[~missing] = model.proba(rows[~missing])
        return found

    return TableModel(model.name, proba)


class _SavedModel:
    """A saved version's probabilities of today's classes, held out for the rows that it learnt."""

    def __init__(self, context: Context, snapshot: Snapshot, saved: versions.Saved) -> None:
        self._context, self._session = context, snapshot.session
        record, self._model = versions.load(context, snapshot.session, saved)
        self._today = carried_over(snapshot.definition, record.class_keys)
        self._known: LRUCache[int, Floats] = snapshot.state.cache.setdefault(
            f"version {saved}", LRUCache(REMEMBERED)
        )

    def __call__(self, rows: Ids) -> Floats:
        with _lock:
            known = {row: self._known[row] for row in rows.tolist() if row in self._known}
        new = np.setdiff1d(rows, list(known))
        for part in np.split(new, range(PART, len(new), PART)) if len(new) else ():
            known |= zip(part.tolist(), self._predict(part), strict=True)
        with _lock:
            self._known.update(known)
        return np.array([known[row] for row in rows.tolist()])

    def _predict(self, rows: Ids) -> Floats:
        classifier, multi_label = self._model.classifier, self._model.fit.training.multi_label
        found, inputs = read_inputs(self._context, self._session, rows.tolist(), classifier.encoders)
        proba = np.zeros((len(rows), len(self._today)), np.float32)
        proba[np.isin(rows, found)] = self._model.fit.proba(classifier.transform.transform(inputs))
        learnt, held_out = self._model.held_out()
        _, here, there = np.intersect1d(rows, learnt, return_indices=True)
        others = (1 - HELD_OUT) / (1 if multi_label else len(self._today) - 1)
        proba[here] = np.where(held_out[there], HELD_OUT, others)
        return np.asarray(np.minimum(proba @ self._today, 1))
