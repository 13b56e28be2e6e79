"""The labels that the model most doubts."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from querist.features.arrays import Mask
from querist.learners.model import decide
from querist.quality.heldout import held_out
from querist.schemas.quality import ReviewReason
from querist.sessions.label_log import Classes
from querist.sessions.state import SessionState
from querist.strategies.pool import lowest


class Doubt(NamedTuple):
    row: int
    label: Classes
    suggestion: Classes  # of a model that has not learnt this label; it may agree with it
    doubt: float  # 0 to 1; above a half, that model prefers another label


def to_review(state: SessionState, seq: int, count: int) -> list[Doubt]:
    """At most `count` of the labels after `seq` log events, most doubted first."""
    fit = state.history.at(seq)
    rows, targets, multi_label = fit.training.rows, fit.training.targets, fit.training.multi_label
    if len(rows) < 2 or count < 1:
        return []
    places = np.arange(len(rows))
    proba, odds = held_out(state, fit, places)
    if multi_label:  # ranked by log-odds, since many probabilities round to 0 or 1
        against = np.where(targets, -odds, odds).max(axis=1)
    else:
        against = np.where(targets, -np.inf, odds).max(axis=1) - odds[targets]
    doubt = expit(against)
    suggested = decide(proba, multi_label)
    return [
        Doubt(int(rows[place]), _classes(targets[place]), _classes(suggested[place]), float(doubt[place]))
        for place in lowest(places, -against, count)
    ]


def _classes(chosen: Mask) -> Classes:
    return tuple(np.flatnonzero(chosen).tolist())


class Entry(NamedTuple):
    row: int
    label: Classes
    suggestion: Classes
    doubt: float
    reason: ReviewReason
    votes: dict[str, Classes]


class ReviewPage(NamedTuple):
    doubts: list[Entry]
    total: int
    disagreements: int


def review_page(state: SessionState, count: int, offset: int = 0) -> ReviewPage:
    """Ties, then other disagreements, then the labels that the model most doubts."""
    log = state.label_log
    entries = []
    for doubt in to_review(state, len(log), len(log)):
        votes = log.votes[doubt.row]
        split = len(set(votes.values())) > 1
        reason: ReviewReason = "tie" if doubt.row in log.tied else "disagreement" if split else "doubted"
        entries.append(Entry(*doubt, reason, votes))
    entries.sort(key=lambda entry: ("tie", "disagreement", "doubted").index(entry.reason))
    disagreements = sum(entry.reason != "doubted" for entry in entries)
    total = sum(entry.reason != "doubted" or entry.doubt > 0.5 for entry in entries)
    return ReviewPage(entries[offset : offset + count], total, disagreements)
