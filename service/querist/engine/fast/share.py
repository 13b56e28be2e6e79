"""How many texts a copy must pass on, so that it costs at most half a point of accuracy.

People's labels are too few to measure half a point directly. They are enough to fit two weights: how far to
believe the model, and how far its copy, which reads whole texts and is sometimes the better of the two. That
gives each pool document's chances of each class, and so the loss that is expected where the two disagree.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from querist.engine.fast.term_copy import margins
from querist.features.arrays import Floats, Ids, Mask
from querist.learners.newton import Laplace, fit_logistic
from querist.learners.scores import decide, probabilities

TOLERANCE = 0.005  # of accuracy
# Of each class's right predictions, on average over the classes. Accuracy alone would let a rare class go.
CLASS_TOLERANCE = 0.02
NEW_TEXTS = 1.25  # their loss beside the sample's, to which the features were fitted
DEVIATIONS = 2.0  # above the expected loss, which the tolerance must cover: fewer pass on less, at more risk
TIMID = 5.0  # the factor by which a learner that is not calibrated may well understate its log-odds
DRAWS = 32  # of the two weights
PARTS = 1, 0.75, 0.5, 0.25  # of the tolerance, which the copy is tried with; a middle step gets the rest
MIDDLE_COST = 1 / 3  # the first encoder's share of the time, as with the default ones


class Limits(NamedTuple):
    """For the copy, and then for its middle step if it has one."""

    margins: list[float]  # the smallest from which it may label a text
    doubtful: list[Mask]  # the rows that it passes on

    @property
    def cost(self) -> float:
        """The share of the encoders' time that is still spent."""
        return float(MIDDLE_COST * self.doubtful[0].mean() + (1 - MIDDLE_COST) * self.doubtful[-1].mean())


class _Step(NamedTuple):
    margins: Floats
    differ: Ids  # the rows where its label is not the model's, surest first
    losses: Floats  # (draws, 2, those rows): in accuracy and by class, each as a share of its tolerance


def fit_beliefs(scores: Floats, truth: Mask, multi_label: bool) -> Laplace:
    """The weights of the model's and the copy's `scores`, (2, rows, classes) on rows that neither learnt.

    A model's log-odds may be far too small, which would hide the loss. So its prior starts from a wider one.
    """
    alone = fit_logistic(scores[:1], truth, np.ones(1), np.full(1, TIMID), multi_label=multi_label)
    usual = max(float(alone.mean[0]), 1)
    return fit_logistic(
        scores, truth, np.array([usual, 0]), np.array([usual, 1]) / 2, multi_label=multi_label
    )


def cheapest_limits(
    scores: Floats, passed: Mask, beliefs: Laplace, multi_label: bool, rng: Generator
) -> Limits:
    """`scores` are the log-odds of the model, its copy and any middle step, (2 or 3, rows, classes).

    The rows are a uniform sample that none of them has learnt. `passed` go on to the model anyway.
    """
    draws = rng.multivariate_normal(*beliefs, DRAWS)
    steps = [_measure(own, scores[0], scores[1], beliefs.mean, draws, multi_label) for own in scores[1:]]
    tolerances = [[part, 1.0] for part in PARTS] if len(steps) > 1 else [[1.0]]
    return min((_limits(steps, passed, each) for each in tolerances), key=lambda each: each.cost)


def _measure(
    own: Floats, full: Floats, copy: Floats, mean: Floats, draws: Floats, multi_label: bool
) -> _Step:
    theirs, labels = (decide(probabilities(scores, multi_label), multi_label) for scores in (full, own))
    margin = margins(own, multi_label)
    differ = np.flatnonzero((theirs != labels).any(axis=1))
    differ = differ[np.argsort(-margin[differ], kind="stable")]
    right = (theirs * probabilities(mean[0] * full + mean[1] * copy, multi_label)).sum(axis=0)
    class_weights = 1 / (np.maximum(right, 1) * max(theirs.any(axis=0).sum(), 1))
    theirs, labels = theirs[differ], labels[differ]

    losses = []
    for first, second in draws:
        proba = probabilities(first * full[differ] + second * copy[differ], multi_label)
        accuracy = (_chance(proba, theirs, multi_label) - _chance(proba, labels, multi_label)) / len(full)
        by_class = (proba * theirs - proba * labels) @ class_weights
        losses.append([accuracy / TOLERANCE, by_class / CLASS_TOLERANCE])
    return _Step(margin, differ, NEW_TEXTS * np.array(losses))


def _limits(steps: list[_Step], passed: Mask, tolerances: list[float]) -> Limits:
    """Each step labels as many of the rows that are left as it can, before the total loss is too high."""
    limits, left, spent = Limits([], []), ~passed, steps[0].losses[..., :0]
    for step, tolerance in zip(steps, tolerances, strict=True):
        margin, losses = step.margins[step.differ][left[step.differ]], step.losses[..., left[step.differ]]
        too_high = _upper_bounds(np.append(spent, losses, axis=2))[spent.shape[2] :] > tolerance
        least = float(np.nextafter(margin[too_high.argmax()], np.inf)) if too_high.any() else 0.0
        left, spent = left & (step.margins < least), np.append(spent, losses[..., margin >= least], axis=2)
        limits.margins.append(least)
        limits.doubtful.append(left | passed)
    return limits


def _upper_bounds(losses: Floats) -> Floats:
    """Of the loss up to each row, which is uncertain by the weights and by the sample."""
    totals = np.cumsum(losses, axis=2)
    variance = totals.var(axis=0) + np.cumsum(np.square(losses).mean(axis=0), axis=1)
    return np.asarray((totals.mean(axis=0) + DEVIATIONS * np.sqrt(variance)).max(axis=0))


def _chance(proba: Floats, labels: Mask, multi_label: bool) -> Floats:
    """That each row's label is right."""
    return np.asarray(np.where(labels, proba, 1 - proba).prod(axis=1) if multi_label else proba[labels])
