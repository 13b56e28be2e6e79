"""The part of a long download that needs the rows' texts. Bulk workers do it, to spare the rounds."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from querist.engine.fast.table import fast_accuracy
from querist.engine.model_file import Classifier
from querist.engine.prediction_task import Opening, ReadReply, ReadRequest, TableRequest
from querist.errors import NoModel
from querist.features.arrays import NO_IDS
from querist.runtime.celery_app import NotWarm
from querist.sessions.timeline import Flag
from querist.store import downloads
from querist_workers import versions
from querist_workers.context import Context
from querist_workers.inputs import read_by_copy, read_inputs
from querist_workers.snapshot import Snapshot
from querist_workers.tables import served_table

FEW = 512  # rows that the round worker reads itself, all with the encoders


def open_table(
    context: Context, snapshot: Snapshot, request: TableRequest, fast: bool, final: bool
) -> Opening:
    """Settle which rows the bulk workers read, and with what. With `final`, first features will not do."""
    if final and snapshot.features.provisional:
        raise NotWarm
    if not (table := served_table(context, snapshot, request.saved)):
        raise NoModel
    late = ~(snapshot.state.table.has(np.arange(table.size)) | table.standing.has(Flag.DELETED))
    unread = late | bool(request.saved)  # a version has features of its own
    unread &= unread.sum() > FEW
    model = None
    if unread.any():
        model = (
            versions.load(context, snapshot.session, request.saved)[1] if request.saved else snapshot.served()
        )
    copy = model.classifier.term_copy() if model and fast else None
    copied, token = late & bool(copy), None
    if model and not request.saved:
        bare = replace(model.classifier, novelty=None, term_copy=lambda: copy)
        token, _ = downloads.put(context.store, bare.to_bytes(), downloads.MODEL_SECONDS)

    accuracy = None
    if fast:
        fitted = model.fitted_copy() if model and copy else None
        accuracy = fast_accuracy(table, copied, fitted, partial(read_by_copy, context, snapshot.session))
    unread_bits, copied_bits = (np.packbits(each).tobytes() for each in (unread, copied))
    return Opening(pin=snapshot.pin, unread=unread_bits, copied=copied_bits, model=token, accuracy=accuracy)


def read_rows(context: Context, session: str, request: ReadRequest) -> ReadReply:
    """A deleted row gets probabilities of 0."""
    if request.saved:
        classifier = versions.load(context, session, request.saved)[1].classifier
    else:
        classifier = _classifier(context, str(request.model))

    rows, copied = np.array(request.rows, np.int64), NO_IDS
    proba = np.zeros((len(rows), len(classifier.classes)), "<f4")
    if copy := classifier.term_copy():
        found, reading = read_by_copy(context, session, copy, rows[np.isin(rows, request.copied)])
        proba[np.isin(rows, found)], copied = reading.proba, found[~reading.doubtful]
    found, inputs = read_inputs(context, session, rows[~np.isin(rows, copied)].tolist(), classifier.encoders)
    if len(found):
        scores = classifier.model.scores(classifier.transform.transform(inputs))
        proba[np.isin(rows, found)] = classifier.model.probabilities(scores)
    return ReadReply(proba=proba.tobytes(), copied=copied.tolist())


@lru_cache(maxsize=2)
def _classifier(context: Context, token: str) -> Classifier:
    return Classifier.from_bytes(downloads.read(context.store, token))
