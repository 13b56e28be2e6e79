"""Two models on the same documents: where they differ, and how each does on the audits."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from querist.engine.definition import Definition
from querist.engine.serving import ServedModel
from querist.features.arrays import Floats, Ids, Mask
from querist.quality.evidence.audits import audit_order
from querist.quality.evidence.sample import Samples
from querist.quality.evidence.scores import all_right
from querist.schemas.models import AuditScore, Change, Comparison, ModelName
from querist.sessions.settings import fold
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag

CHANGES = 10  # kinds of difference that are listed


class Contender(NamedTuple):
    name: ModelName
    model: ServedModel
    keys: Sequence[int]  # of its classes, which may since have changed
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

    keys = [*definition.keys, *definition.retired]  # a version may still predict a class that is gone
    truth = np.pad(truth, ((0, 0), (0, len(definition.retired))))
    predictions, scores = [], []
    for contender, (own, classes) in zip(contenders, found, strict=True):
        today = np.eye(len(keys), dtype=np.bool_)[
            [keys.index(_heir(definition, key)) for key in contender.keys]
        ]
        classes = classes[np.isin(own, rows)]
        right = int(all_right(_unseen(contender.model, rows[audited], classes[audited]) @ today, truth).sum())
        accuracy = right / len(truth) if len(truth) else None
        predictions.append(classes @ today)
        scores.append(AuditScore(model=contender.name, right=right, accuracy=accuracy))

    differing = np.flatnonzero(~all_right(*predictions))
    pairs = Counter(
        tuple(",".join(map(str, compress(keys, each[i]))) for each in predictions) for i in differing
    )
    return Comparison(
        documents=len(rows),
        differ=len(differing) / max(len(rows), 1),
        changes=[
            Change(labels=tuple(map(definition.logged_name, pair)), documents=count)
            for pair, count in pairs.most_common(CHANGES)
        ],
        audits=len(truth),
        models=scores,
    )


def carried_over(definition: Definition, keys: Sequence[int]) -> Floats:
    """(keys, classes): how the probability of each of a saved version's classes falls to today's.

    The parts of a split class share it evenly. That of a removed class goes to all, or with several labels a
    document, to none.
    """
    shares = np.zeros((len(keys), len(definition.keys)), np.float32)
    for row, key in zip(shares, keys, strict=True):
        heirs = definition.successors(key) or (() if definition.settings.multi_label else range(len(row)))
        row[list(heirs)] = 1 / max(len(heirs), 1)
    return shares


def _heir(definition: Definition, key: int) -> int:
    """The key that a version's class is compared under. A retired one goes by its name, if a class has it."""
    key = definition.merged.get(key, key)
    present = dict(zip(map(fold, definition.settings.class_names), definition.keys, strict=True))
    return present.get(fold(retired.name), key) if (retired := definition.retired.get(key)) else key


def _unseen(model: ServedModel, rows: Ids, classes: Mask) -> Mask:
    """`classes`, with those of the rows that the model has learnt replaced by held-out predictions."""
    learnt, held_out = model.held_out()
    _, here, there = np.intersect1d(rows, learnt, return_indices=True)
    classes = classes.copy()
    classes[here] = held_out[there]
    return classes
