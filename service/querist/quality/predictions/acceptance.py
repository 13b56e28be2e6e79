"""Acceptance thresholds: how sure the model must be for its predictions to reach a target precision.

Chosen queries are the hard ones, so the share of held-out labels that the model gets right says little about
new text. How often it is right *at a given confidence* carries over much better. So a Bayesian logistic
regression relates confidence to being right, and that curve is averaged over a uniform sample of the pool.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import expit, logit, ndtri

from querist.features.arrays import Arrays, Floats, Mask

LEVELS = 200  # thresholds that are tried, at even shares of the pool
SUREST = 30.0  # log-odds; beyond this, rounding decides
KNOTS = np.array([1, 2.5, 4, 6])  # log-odds at which the curve may bend
FLAT_FROM = 10  # and from which it rises no more
# The following were set by benchmarks/serving.py.
# Labels, and the chance allowed that a threshold falls short; less accepts fewer. With few labels, held-out
# predictions flatter the model, whose temperature and weights were fitted to those same labels.
RISK = (60, 200, 600), (0.02, 0.1, 0.2)
# Prior means and standard deviations, in log-odds. Wider ones trust the model less, so need more labels.
LEVEL = 0, 1.0
SLOPE = 1, 0.2
BEND = -0.08, 0.1  # at each knot: some labels are wrong or arguable however sure the model is
CHOSEN = -0.35, 0.15  # of the slope: a chosen query is harder than a random document of equal confidence
CHOSEN_UP_TO = 3  # log-odds, beyond which that gap grows no more
CHOSEN_RAMP = 200  # queries until the gap is whole: an early model chooses almost at random
PRIOR = np.array([LEVEL, SLOPE, *[BEND] * len(KNOTS), CHOSEN]).T


def log_odds(proba: Floats, multi_label: bool) -> Floats:
    """The model's log-odds that each of its predictions is right."""
    proba = proba.astype(np.float64)
    if multi_label:
        wrong = -np.expm1(np.log1p(-np.minimum(proba, 1 - proba)).sum(axis=1))
    else:  # summing the others keeps digits that one less the largest would lose
        wrong = np.partition(proba, -1, axis=1)[:, :-1].sum(axis=1)
    least = np.exp(-SUREST)
    odds: Floats = np.log(np.maximum(1 - wrong, least) / np.maximum(wrong, least))
    return odds


@dataclass(frozen=True)
class Acceptance:
    """Thresholds from the strictest down. Without any, nothing is accepted."""

    thresholds: Floats = field(default_factory=lambda: np.empty(0))  # log-odds
    precisions: Floats = field(default_factory=lambda: np.empty(0))  # lower bounds, from each threshold up
    shares: Floats = field(default_factory=lambda: np.empty(0))  # of the pool, from each threshold up

    @classmethod
    def fit(cls, pool: Floats, held_out: Floats, right: Mask, chosen: Mask) -> Self:
        """`pool` and `held_out` are `log_odds`: of a uniform sample, and of labelled documents.

        The latter come oldest first. `right` marks their correct predictions, and `chosen` the documents
        that a strategy picked.
        """
        if not len(pool) or not len(held_out):
            return cls()
        weights, covariance = _posterior(_design(held_out, chosen), right)
        pool = np.sort(pool)[::-1]
        thresholds = np.unique(pool[np.linspace(0, len(pool) - 1, LEVELS).astype(np.int64)])[::-1]
        thresholds -= 1e-3  # so that rounding cannot decide for the document that a threshold comes from
        counts = np.searchsorted(-pool, -thresholds, side="right")
        design = _design(pool, np.zeros(len(pool), np.bool_))
        chance = expit(design @ weights)
        mean = (np.cumsum(chance)[counts - 1] / counts).clip(1e-9, 1 - 1e-9)
        # The delta method, on the log-odds of the mean, whose posterior is close to normal.
        slopes = np.cumsum(design * (chance * (1 - chance))[:, None], axis=0)[counts - 1]
        slopes /= (counts * mean * (1 - mean))[:, None]
        spread = np.sqrt(np.einsum("ta,ab,tb->t", slopes, covariance, slopes))
        bounds = expit(logit(mean) + ndtri(np.interp(len(held_out), *RISK)) * spread)
        # The curve may not promise more than the labels past a threshold could, were all of them right.
        support = np.searchsorted(np.sort(-held_out), -thresholds, side="right")
        return cls(thresholds, np.minimum(bounds, support / (support + 1)), counts / len(pool))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(**arrays)

    def arrays(self) -> Arrays:
        return dict(vars(self))

    def accepts(self, odds: Floats, precision: float) -> Mask:
        """Which predictions, given their `log_odds`, pass the lowest threshold that reaches `precision`."""
        return np.asarray(odds >= self.thresholds[self.precisions >= precision].min(initial=np.inf))

    def share(self, precision: float) -> float:
        """Of documents like the pool's, those that pass."""
        return float(self.shares[self.precisions >= precision].max(initial=0))


def _design(odds: Floats, chosen: Mask) -> Floats:
    odds = np.minimum(odds, FLAT_FROM)
    gap = chosen * np.minimum(np.cumsum(chosen) / CHOSEN_RAMP, 1) * odds.clip(0, CHOSEN_UP_TO)
    return np.column_stack([np.ones(len(odds)), odds, np.maximum(odds[:, None] - KNOTS, 0), gap])


def _posterior(design: Floats, right: Mask) -> tuple[Floats, Floats]:
    """Laplace's approximation: the mean and covariance of the weights, by Newton's method from zero."""
    prior, firmness = PRIOR[0], np.diag(PRIOR[1] ** -2)
    weights: Floats = np.zeros(len(prior))
    for _ in range(50):
        chance = expit(design @ weights)
        curvature = design.T @ (design * (chance * (1 - chance))[:, None]) + firmness
        step = np.linalg.solve(curvature, design.T @ (right - chance) - firmness @ (weights - prior))
        weights = weights + step / max(1, np.abs(design @ step).max() / 4)  # damped, so it cannot overshoot
        if np.abs(step).max() < 1e-6:
            break
    return weights, np.linalg.inv(curvature)
