"""Two models on the same documents: where they differ, and how each does on the audits."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from querist.engine.definition import Definition
from querist.engine.serving import ServedModel
from querist.features.arrays import Ids, Mask
from querist.quality.evidence.audits import audit_order
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.scores import all_right
from querist.schemas.models import AuditScore, Change, Comparison, ModelName
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag

CHANGES = 10  # kinds of difference that are listed


class Contender(NamedTuple):
    name: ModelName
    model: ServedModel
    keys: Sequence[int]  # of its classes, which may since have been renamed or merged
    predict: Callable[[Ids], tuple[Ids, Mask]]  # those of the rows that still exist, and their classes


def compare(
    state: SessionState, seq: int, definition: Definition, contenders: Sequence[Contender], most: int
) -> Comparison:
    """Compare on at most `most` random pool documents. Audits that a model has learnt are scored held out."""
    samples = Samples.at(state, seq)
    deleted = samples.standing.has(Flag.DELETED)
    order = audit_order(state, most + int(deleted.sum()))
    order = order[order < len(deleted)]
    rows = np.sort(order[~deleted[order]][:most])  # the audit sample is a prefix of the same order
    found = [each.predict(rows) for each in contenders]
    rows = np.intersect1d(found[0][0], found[1][0])
    labelled, targets = state.label_log.at(seq)
    _, audited, places = np.intersect1d(rows, labelled, return_indices=True)
    in_sample = np.isin(rows[audited], samples.audited)
    audited, truth = audited[in_sample], targets[places[in_sample]]

    predictions, scores = [], []
    for contender, (own, classes) in zip(contenders, found, strict=True):
        today = carried_over(definition, contender.keys)
        classes = classes[np.isin(own, rows)]
        right = int(all_right(_unseen(contender.model, rows[audited], classes[audited]) @ today, truth).sum())
        accuracy = right / len(truth) if len(truth) else None
        predictions.append(classes @ today)
        scores.append(AuditScore(model=contender.name, right=right, accuracy=accuracy))

    differing = np.flatnonzero(~all_right(*predictions))
    pairs = Counter(tuple(tuple(np.flatnonzero(each[i]).tolist()) for each in predictions) for i in differing)
    return Comparison(
        documents=len(rows),
        differ=len(differing) / max(len(rows), 1),
        changes=[
            Change(labels=tuple(map(definition.name, pair)), documents=count)
            for pair, count in pairs.most_common(CHANGES)
        ],
        audits=len(truth),
        models=scores,
    )


def carried_over(definition: Definition, keys: Sequence[int]) -> Mask:
    """(keys, classes): today's class for each of a saved version's."""
    return np.eye(len(definition.keys), dtype=np.bool_)[[definition.decode(str(key))[0] for key in keys]]


def _unseen(model: ServedModel, rows: Ids, classes: Mask) -> Mask:
    """`classes`, with those of the rows that the model has learnt replaced by held-out predictions."""
    learnt, held_out = model.held_out()
    _, here, there = np.intersect1d(rows, learnt, return_indices=True)
    classes = classes.copy()
    classes[here] = held_out[there]
    return classes
