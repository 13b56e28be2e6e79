"""The labelled table of a session in memory, by the model that is served, and its rows for a download."""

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
TINY = 1e-9  # in place of a probability of zero, which could not be divided by
_lock = Lock()


def served_table(context: Context, snapshot: Snapshot, saved: versions.Saved | None) -> LabelledTable | None:
    """By that saved version, or else by the newest model. None without a model or classes to choose from."""
    if not saved or not snapshot.definition.settings.has_choice:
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
    proba = np.zeros((len(rows), len(snapshot.definition.keys)), np.float32)
    inside, unread = (rows >= 0) & (rows < table.size), ~np.isin(rows, request.read)
    if request.read:
        read = np.frombuffer(request.proba, "<f4").reshape(len(request.read), -1)
        version = request.saved and _SavedModel(context, snapshot, request.saved)
        proba[~unread] = version.carried_over(rows[~unread], read) if version else read
    known = unread.copy()
    if not request.saved:
        known &= inside
        known[known] = snapshot.state.table.has(rows[known])
    if known.any():
        proba[known] = table.model.proba(rows[known])
    if (late := unread & ~known).any():
        proba[late] = snapshot.features.proba(snapshot.fit, rows[late])
    labels, accepted = decide(proba, snapshot.definition.settings.multi_label), np.zeros(len(rows), np.bool_)
    outcomes = table.outcomes(rows[inside], proba[inside])
    labels[inside], proba[inside] = outcomes.labels, outcomes.proba
    if request.precision is not None:
        accepted[inside] = Precision(table).accepts(rows[inside], outcomes, request.precision)
    return TableReply(
        labels=labels.tobytes(),
        proba=proba.astype("<f4").tobytes(),
        accepted=accepted.tobytes(),
    )


class _SavedModel:
    """A saved version's probabilities of today's classes, held out for the rows that it learnt.

    It cannot tell the parts of a split class apart, nor where a removed one belongs. The newest model does.
    """

    def __init__(self, context: Context, snapshot: Snapshot, saved: versions.Saved) -> None:
        self._context, self._session, self._state = context, snapshot.session, snapshot.state
        self._newest = snapshot.labelled.model if snapshot.labelled else None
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
        return self.carried_over(rows, np.array([known[row] for row in rows.tolist()]))

    def _predict(self, rows: Ids) -> Floats:
        classifier = self._model.classifier
        found, inputs = read_inputs(self._context, self._session, rows.tolist(), classifier.encoders)
        proba = np.zeros((len(rows), len(self._today)), np.float32)
        proba[np.isin(rows, found)] = self._model.fit.proba(classifier.transform.transform(inputs))
        return proba

    def carried_over(self, rows: Ids, proba: Floats) -> Floats:
        """From the version's own probabilities of these rows."""
        (learnt, held_out), multi_label = self._model.held_out(), self._model.fit.training.multi_label
        proba = proba.copy()
        _, here, there = np.intersect1d(rows, learnt, return_indices=True)
        others = (1 - HELD_OUT) / (1 if multi_label else len(self._today) - 1)
        proba[here] = np.where(held_out[there], HELD_OUT, others)
        shares = np.ones((len(rows), self._today.shape[1]), np.float32)
        if self._newest and (np.count_nonzero(self._today, axis=1) > 1).any():
            featured = rows >= 0
            featured[featured] = self._state.table.has(rows[featured])
            if featured.any():
                shares[featured] = np.maximum(self._newest.proba(rows[featured]), TINY)
        divided = proba / np.maximum(shares @ self._today.T, TINY**2)
        return np.asarray(np.minimum(shares * (divided @ self._today), 1))
