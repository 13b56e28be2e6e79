"""How many texts a copy must pass on, so that it costs at most half a point of accuracy.

People's labels are too few to measure half a point directly. They are enough to fit two weights: how far to
believe the model, and how far its copy, which reads whole texts and is sometimes the better of the two. That
gives each pool document's chances of each class, and so the loss that is expected where the two disagree.
"""

import numpy as np
from numpy.random import Generator

from querist.engine.fast.term_copy import margins
from querist.features.arrays import Floats, Mask
from querist.learners.newton import Laplace, fit_logistic
from querist.learners.scores import decide, probabilities

TOLERANCE = 0.005  # of accuracy
# Of each class's right predictions, on average over the classes. Accuracy alone would let a rare class go.
CLASS_TOLERANCE = 0.02
DEVIATIONS = 2.0  # above the expected loss, which the tolerance must cover: fewer pass on less, at more risk
DRAWS = 32  # of the two weights


def fit_beliefs(scores: Floats, truth: Mask, multi_label: bool) -> Laplace:
    """The weights of the model's and the copy's `scores`, (2, rows, classes) on rows that neither learnt."""
    return fit_logistic(scores, truth, np.array([1.0, 0.0]), np.array([0.5, 0.5]), multi_label=multi_label)


def least_margin(
    full: Floats, copy: Floats, passed: Mask, beliefs: Laplace, multi_label: bool, rng: Generator
) -> float:
    """The smallest margin from which the copy may label texts.

    `full` and `copy` are log-odds on a uniform sample that neither has learnt. `passed` go on anyway.
    """
    theirs, own = (decide(probabilities(scores, multi_label), multi_label) for scores in (full, copy))
    margin = margins(copy, multi_label)
    differ = np.flatnonzero((theirs != own).any(axis=1) & ~passed)
    differ = differ[np.argsort(-margin[differ], kind="stable")]
    right = (theirs * probabilities(beliefs.mean[0] * full + beliefs.mean[1] * copy, multi_label)).sum(axis=0)
    class_weights = 1 / (np.maximum(right, 1) * max(theirs.any(axis=0).sum(), 1))
    theirs, own = theirs[differ], own[differ]

    losses = []
    for first, second in rng.multivariate_normal(*beliefs, DRAWS):
        proba = probabilities(first * full[differ] + second * copy[differ], multi_label)
        accuracy = (_chance(proba, theirs, multi_label) - _chance(proba, own, multi_label)) / len(full)
        by_class = (proba * theirs - proba * own) @ class_weights
        losses.append([accuracy / TOLERANCE, by_class / CLASS_TOLERANCE])
    # If the copy labels the rows down to each of those: the loss, uncertain by the weights and by the sample.
    totals = np.cumsum(losses, axis=2)
    variance = totals.var(axis=0) + np.cumsum(np.square(losses).mean(axis=0), axis=1)
    too_high = (totals.mean(axis=0) + DEVIATIONS * np.sqrt(variance) > 1).any(axis=0)
    return float(np.nextafter(margin[differ[too_high.argmax()]], np.inf)) if too_high.any() else 0.0


def _chance(proba: Floats, labels: Mask, multi_label: bool) -> Floats:
    """That each row's label is right."""
    return np.asarray(np.where(labels, proba, 1 - proba).prod(axis=1) if multi_label else proba[labels])
