"""Saving versions of the model, loading them, and comparing two models."""

from datetime import UTC, datetime
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache

from querist.engine import comparison
from querist.engine.serving import ServedModel
from querist.engine.versions import freeze, thaw
from querist.errors import Conflict
from querist.features.arrays import Ids, Mask
from querist.features.encoder_spec import EncoderSpec
from querist.learners.model import decide
from querist.quality.assess import assess
from querist.quality.evidence.heldout import refit
from querist.runtime.celery_app import NotWarm
from querist.schemas.models import LATEST, StoredVersion
from querist.store import endpoints, models
from querist.store.sessions import Once
from querist.store.store import Stale
from querist_workers.context import Context
from querist_workers.inputs import read_inputs
from querist_workers.snapshot import Snapshot

Saved = tuple[int, str]  # a version's number and token

# The stored size of the versions that are kept in memory. Loaded, they take about five times as much.
LOADED_BYTES = 256 * 2**20
# Pool documents that two models are compared on; fewer if a version's own encoders must read them first.
COMPARED, COMPARED_ENCODED = 10_000, 1_000

_loaded: LRUCache[tuple[str, Saved], tuple[StoredVersion, ServedModel]] = LRUCache(
    LOADED_BYTES, getsizeof=lambda each: min(each[0].size, LOADED_BYTES)
)
_lock = Lock()


def load(context: Context, session: str, saved: Saved) -> tuple[StoredVersion, ServedModel]:
    key = session, (saved[0], saved[1])
    with _lock:
        found = _loaded.get(key)
    if not found:
        record, content = models.load(context.store, session, *saved)
        found = record, thaw(content[: record.bytes], content[record.bytes :])
        endpoints.check_consent(context.store, session, found[1].classifier.encoders)
        with _lock:
            _loaded[key] = found
    return found


def save(
    context: Context, snapshot: Snapshot, once: Once, name: str | None, seq: int | None, before: str | None
) -> int:
    """Save the model of the first `seq` log events, or the newest. Returns the version's number."""
    request = context.store, snapshot.session, snapshot.version, once
    try:
        if version := models.already_saved(*request):
            return version
        seq = snapshot.seq if seq is None else min(seq, snapshot.seq)
        model = _model_at(snapshot, seq)
        file, labels = freeze(model)
        record = StoredVersion(
            version=0,
            name=name,
            created=datetime.now(UTC),
            before=datetime.fromisoformat(before) if before else None,
            seq=model.fit.seq,
            labels=len(model.fit.training.rows),
            classes=model.classifier.classes,
            encoders=[EncoderSpec.parse(each).source for each in model.classifier.encoders],
            bytes=len(file),
            quality=assess(snapshot.state, seq, snapshot.test_set()),
            class_keys=snapshot.definition.keys,
            token=once[0],
            size=len(file) + len(labels),
        )
        return models.save(*request, record, file + labels)
    except Stale:
        raise NotWarm from None


def _model_at(snapshot: Snapshot, seq: int) -> ServedModel:
    """The model of the first `seq` log events, with today's settings and without deleted documents."""
    if seq == snapshot.seq:
        return snapshot.served()
    state = snapshot.state
    fit = state.history.at(seq)
    remaining = np.flatnonzero(~np.isin(fit.training.rows, list(state.label_log.deleted.copy())))
    if len(remaining) < len(fit.training.rows):
        fit = refit(state, fit, remaining)
    if not fit.trained:
        raise Conflict("No document had a label at that point, so there was no model. Choose a later one.")
    return snapshot.served(fit)


def compare(context: Context, snapshot: Snapshot, pair: list[Saved | None]) -> dict[str, Any]:
    """Compare two saved versions. In `pair`, None stands for the newest model."""
    contenders = [_contender(context, snapshot, saved) for saved in pair]
    encoded = all(
        set(each.model.classifier.encoders) <= set(snapshot.features.encoders) for each in contenders
    )
    most = COMPARED if encoded else COMPARED_ENCODED
    return comparison.compare(
        snapshot.state, snapshot.seq, snapshot.definition, contenders, most
    ).model_dump()


def _contender(context: Context, snapshot: Snapshot, saved: Saved | None) -> comparison.Contender:
    if saved:
        record, model = load(context, snapshot.session, saved)
        classes = partial(_classes, context, snapshot.session, model)
        return comparison.Contender(record.version, model, record.class_keys, classes)
    model = snapshot.served()
    return comparison.Contender(
        LATEST,
        model,
        snapshot.definition.keys,
        lambda rows: (rows, decide(snapshot.features.proba(model.fit, rows), model.fit.training.multi_label)),
    )


def _classes(context: Context, session: str, model: ServedModel, rows: Ids) -> tuple[Ids, Mask]:
    found, classes = [], []
    for part in np.array_split(rows, len(rows) // 1000 + 1):  # so that long texts do not fill the memory
        existing, inputs = read_inputs(context, session, part.tolist(), model.classifier.encoders)
        proba = model.fit.proba(model.classifier.transform.transform(inputs))
        found.append(existing)
        classes.append(decide(proba, model.fit.training.multi_label))
    return np.concatenate(found), np.concatenate(classes)
