"""The labels that deserve a second look: those that a change of classes put in doubt, those on which
people differ, then those that the model doubts.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from querist.features.arrays import Floats, Ids, Mask
from querist.learners.model import decide
from querist.quality.evidence import changes
from querist.quality.evidence.heldout import held_out
from querist.schemas.quality import ReviewReason
from querist.sessions.label_log import Classes, LabelLog
from querist.sessions.state import SessionState
from querist.sessions.timeline import Flag

REASONS: tuple[ReviewReason, ...] = "tie", "disagreement", "doubted", "changed"
# Log-odds against a label from which the model disputes it. Queries are hard cases, so at even odds the
# label is usually right and the model wrong. Lower finds more wrong labels among more right ones.
DISPUTED = np.log(9)


class Doubt(NamedTuple):
    row: int
    label: Classes
    suggestion: Classes  # of a model that has not learnt this label; it may agree with it
    doubt: float  # 0 to 1; above a half, that model prefers another label
    reason: ReviewReason
    votes: dict[str, Classes]  # by annotator


class ReviewPage(NamedTuple):
    doubts: list[Doubt]
    total: int  # all but the labels that the model only mildly doubts, which end the list
    disagreements: int  # ties included


def review_page(state: SessionState, count: int, offset: int = 0) -> ReviewPage:
    """A stretch of the list. It leaves out decided labels, and undisputed ones that a reviewer gave."""
    log = state.label_log
    seq = len(log)
    rows, targets = log.at(seq)
    suggested, against = _second_opinion(state, seq, rows, targets)
    kind = np.select([np.isin(rows, list(log.tied)), np.isin(rows, list(log.disputed))], [0, 1], 2)
    standing = log.standings.at(seq, state.size)
    decided = np.flatnonzero(standing.has(Flag.FINAL))
    settled = np.isin(rows, decided) | np.isin(rows, list(log.reviewed - log.disputed))
    listed = np.flatnonzero(((kind < 2) | np.isfinite(against)) & ~settled)
    # Disagreements keep the order of labelling, so that a new model does not move them between pages.
    listed = listed[np.lexsort((np.where(kind == 2, -against, 0)[listed], kind[listed]))]
    order = np.argsort(rows)
    changed = order[np.searchsorted(rows, changes.doubts(state, seq, standing).listed, sorter=order)]
    listed = np.append(changed, listed[~np.isin(listed, changed)])
    kind[changed[(kind[changed] == 2) | settled[changed]]] = 3
    doubts = [
        Doubt(
            row := int(rows[place]),
            _classes(targets[place]),
            _classes(suggested[place]),
            float(expit(against[place])),
            REASONS[kind[place]],
            _votes(log, row),
        )
        for place in listed[offset : offset + count]
    ]
    split = kind[listed] < 2
    return ReviewPage(
        doubts, int(((kind[listed] != 2) | (against[listed] > DISPUTED)).sum()), int(split.sum())
    )


def _second_opinion(state: SessionState, seq: int, rows: Ids, targets: Mask) -> tuple[Mask, Floats]:
    """Held-out predictions, and their log-odds against each label: minus infinity where there are none."""
    suggested, against = targets.copy(), np.full(len(rows), -np.inf)
    fit = state.history.at(seq)
    _, learnt, places = np.intersect1d(rows, fit.training.rows, assume_unique=True, return_indices=True)
    if len(places) > 1:
        proba, odds = held_out(state, fit, places)
        given, multi_label = targets[learnt], fit.training.multi_label
        suggested[learnt] = decide(proba, multi_label)
        if multi_label:  # log-odds, since many probabilities round to 0 or 1
            against[learnt] = np.where(given, -odds, odds).max(axis=1)
        else:
            against[learnt] = np.where(given, -np.inf, odds).max(axis=1) - odds[given]
    return suggested, against


def _votes(log: LabelLog, row: int) -> dict[str, Classes]:
    votes = log.documents.get(row)
    return votes.shown if votes else {}


def _classes(chosen: Mask) -> Classes:
    return tuple(np.flatnonzero(chosen).tolist())
