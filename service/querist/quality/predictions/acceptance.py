"""Acceptance thresholds: how sure the model must be for its predictions to reach a target precision.

Chosen queries are the hard ones, so the share of held-out labels that the model gets right says little about
new text. How often it is right *at a given confidence* carries over much better. So a Bayesian logistic
regression relates confidence to being right, and that curve is averaged over a uniform sample of the pool.

In a multi-label session each class has two curves and two thresholds: one for the predictions that name the
class, and one for those that leave it out. A prediction is accepted when it passes for every class.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, log_expit, logit, ndtri

from querist.features.arrays import NO_IDS, Arrays, Floats, Ids, Mask
from querist.quality.evidence.uncertain import Right, fit_right

LEVELS = 200  # thresholds that are tried, at even shares of the pool
SUREST = 30.0  # log-odds; beyond this, rounding decides
KNOTS = np.array([1, 2.5, 4, 6])  # log-odds at which the curve may bend
FLAT_FROM = 10  # and from which it rises no more
ROUNDING = 1e-3  # log-odds by which a threshold lies under the document that it comes from
RISK = 0.05  # the chance allowed that the accepted predictions fall short of the target
# The targets that a multi-label session has thresholds for. Any other is rounded up to one of them.
TARGETS = np.array([50, 60, 70, 75, 80, 85, *range(90, 100), 99.5, 99.9]) / 100
# The following were set by benchmarks/serving.py.
# Prior means and standard deviations, in log-odds. Wider ones trust the model less, so need more labels.
LEVEL = 0, 1.0
SLOPE = 1, 0.2
BEND = -0.08, 0.1  # at each knot: some labels are wrong or arguable however sure the model is
CHOSEN = -0.35, 0.15  # of the slope: a chosen query is harder than a random document of equal confidence
CHOSEN_UP_TO = 3  # log-odds, beyond which that gap grows no more
CHOSEN_RAMP = 200  # queries until the gap is whole: an early model chooses almost at random
PRIOR = np.array([LEVEL, SLOPE, *[BEND] * len(KNOTS), CHOSEN]).T
# Multi-label. The classes share one temperature, so a single class's slope can be far from 1. And a query is
# chosen for one of its classes, so it is not known to be harder for any given one.
CLASS_SLOPE, CLASS_CHOSEN = (1, 0.5), (0, 0.2)
CLASS_PRIOR = np.array([LEVEL, CLASS_SLOPE, *[BEND] * len(KNOTS), CLASS_CHOSEN]).T


def log_odds(proba: Floats, multi_label: bool) -> Floats:
    """The model's log-odds that each prediction is right. Multi-label: (rows, classes), that each applies."""
    proba = proba.astype(np.float64)
    # Summing the other classes keeps digits that one less the largest would lose.
    against = 1 - proba if multi_label else np.partition(proba, -1, axis=1)[:, :-1].sum(axis=1)
    least = np.exp(-SUREST)
    odds: Floats = np.log(np.maximum(1 - against, least) / np.maximum(against, least))
    return odds


@dataclass(frozen=True)
class Acceptance:
    """Thresholds from the strictest down. Without any, nothing is accepted."""

    # Log-odds. Multi-label: (thresholds, classes, 2), for leaving the class out and for naming it.
    thresholds: Floats = field(default_factory=lambda: np.empty(0))
    precisions: Floats = field(default_factory=lambda: np.empty(0))  # lower bounds, from each threshold up
    shares: Floats = field(default_factory=lambda: np.empty(0))  # of the pool, from each threshold up

    @classmethod
    def fit(cls, pool: Floats, held_out: Floats, right: Right, chosen: Mask, sampled: Ids = NO_IDS) -> Self:
        """`pool` and `held_out` are `log_odds`: of a uniform sample, and of labelled documents.

        The latter come oldest first. `right`, of the same shape, marks their correct predictions, and
        `chosen` the documents that a strategy picked. Those at the places `sampled` join the sample, where
        a chosen one stays as hard as it was: new texts have their share of such documents.
        """
        if not len(pool) + len(sampled) or not len(held_out):
            return cls()
        hardness: Floats = np.minimum(np.cumsum(chosen) / CHOSEN_RAMP, 1) * chosen
        labelled = _Documents(held_out, hardness)
        sample = _Documents(
            np.concatenate([pool, held_out[sampled]]), np.append(np.zeros(len(pool)), hardness[sampled])
        )
        if pool.ndim == 2:
            return cls(*_by_class(sample, labelled, right))
        size = len(sample.odds)
        curve = _Curve.fit(sample, labelled, right, PRIOR)
        thresholds, precisions, counts = curve.bounds(np.ones(size, np.bool_))
        return cls(thresholds, precisions, counts / size)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(**arrays)

    def arrays(self) -> Arrays:
        return dict(vars(self))

    def accepts(self, odds: Floats, precision: float) -> Mask:
        """Which predictions, given their `log_odds`, pass the lowest threshold that reaches `precision`."""
        lowest = self.thresholds[self.precisions >= precision].min(axis=0, initial=np.inf)
        if lowest.ndim:
            return _passes(odds, lowest)
        if odds.ndim == 2:  # a multi-label model file of format 2 has one threshold, for the whole set
            odds = logit(np.exp(log_expit(np.abs(odds)).sum(axis=1))).clip(max=SUREST)
        return np.asarray(odds >= lowest)

    def share(self, precision: float) -> float:
        """Of documents like the pool's, those that pass."""
        return float(self.shares[self.precisions >= precision].max(initial=0))


class _Documents(NamedTuple):
    odds: Floats
    hardness: Floats  # the share of the gap for chosen queries that applies to each

    def of_class(self, column: int, named: int) -> tuple[Ids, "_Documents"]:
        """The places of those that name the class, or leave it out, and the odds of that decision."""
        places = np.flatnonzero((self.odds[:, column] > 0) == named)
        return places, _Documents(np.abs(self.odds[places, column]), self.hardness[places])


@dataclass(frozen=True)
class _Curve:
    """The chance of being right, for a sample of the pool. Its arrays run from the surest document down."""

    order: Ids  # places in the sample
    odds: Floats
    chances: Floats
    slopes: Floats  # (documents, weights): of each chance
    covariance: Floats  # of the weights
    held_out: Floats  # log-odds of the labelled documents

    @classmethod
    def fit(cls, sample: _Documents, labelled: _Documents, right: Right, prior: Floats) -> Self:
        weights, covariance = fit_right(_design(*labelled).T, right, prior[0], prior[1])
        order = np.argsort(-sample.odds)
        design = _design(*sample)[order]
        chances = expit(design @ weights)
        slopes = design * (chances * (1 - chances))[:, None]
        return cls(order, sample.odds[order], chances, slopes, covariance, np.sort(labelled.odds)[::-1])

    def bounds(self, among: Mask, levels: int = LEVELS) -> tuple[Floats, Floats, Ids]:
        """Thresholds for this part of the sample, with the lower bound and the count of what passes each."""
        kept = among[self.order]
        odds = self.odds[kept]
        thresholds = np.unique(odds[np.linspace(len(odds) - 1, 0, levels).astype(np.int64)])[::-1] - ROUNDING
        counts = np.searchsorted(-odds, -thresholds, side="right")
        mean = (np.cumsum(self.chances[kept])[counts - 1] / counts).clip(1e-9, 1 - 1e-9)
        # The delta method, on the log-odds of the mean, whose posterior is close to normal.
        slopes = np.cumsum(self.slopes[kept], axis=0)[counts - 1] / (counts * mean * (1 - mean))[:, None]
        spread = np.sqrt((slopes @ self.covariance * slopes).sum(axis=1))
        # The curve may not promise more than the labels past a threshold could, were all of them right.
        support = np.searchsorted(-self.held_out, -thresholds, side="right")
        bounds = np.minimum(expit(logit(mean) + ndtri(RISK) * spread), support / (support + 1))
        return thresholds, bounds, counts

    def lowest_threshold(self, among: Mask, target: float) -> float:
        """Zero if this whole part of the sample reaches the target, and infinite if none of it does."""
        if not among.any():
            return np.inf
        if self.bounds(among, levels=1)[1][0] >= target:
            return 0.0
        thresholds, bounds, _ = self.bounds(among)
        return float(thresholds[bounds >= target].min(initial=np.inf))


def _by_class(sample: _Documents, labelled: _Documents, right: Right) -> tuple[Floats, Floats, Floats]:
    """The fields of a multi-label `Acceptance`.

    A document that one class rejects leaves the accepted ones of every class, which may lower another's
    precision. So thresholds are raised until each class reaches the target among the documents that remain.
    """
    pool = sample.odds
    thresholds, curves = np.zeros((pool.shape[1], 2)), {}
    for column, named in np.ndindex(thresholds.shape):
        (rows, documents), (places, evidence) = (each.of_class(column, named) for each in (sample, labelled))
        curves[column, named] = rows, _Curve.fit(documents, evidence, right[places, column], CLASS_PRIOR)
    found, shares, accepted = [], [], np.ones(len(pool), np.bool_)
    for target in TARGETS:
        before = len(pool) + 1
        while accepted.sum() < before:
            before = accepted.sum()
            for place, (rows, curve) in curves.items():
                thresholds[place] = np.maximum(
                    thresholds[place], curve.lowest_threshold(accepted[rows], target)
                )
            accepted = _passes(pool, thresholds)
        found.append(thresholds.copy())
        shares.append(accepted.mean())
    return np.array(found[::-1]), TARGETS[::-1].copy(), np.array(shares[::-1])


def _passes(odds: Floats, thresholds: Floats) -> Mask:
    return np.asarray((np.abs(odds) >= np.where(odds > 0, thresholds[:, 1], thresholds[:, 0])).all(axis=1))


def _design(odds: Floats, hardness: Floats) -> Floats:
    odds = np.minimum(odds, FLAT_FROM)
    gap = hardness * odds.clip(0, CHOSEN_UP_TO)
    return np.column_stack([np.ones(len(odds)), odds, np.maximum(odds[:, None] - KNOTS, 0), gap])
