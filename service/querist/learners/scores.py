"""From a model's scores to probabilities and predictions."""

import numpy as np
from scipy.special import expit, logit

from querist.features.arrays import Floats, Mask


def probabilities(scores: Floats, multi_label: bool) -> Floats:
    if multi_label:
        return np.asarray(expit(scores))
    odds = np.array(scores.T, order="C")  # a class a row: NumPy is slow along a short last axis
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds.T


def as_scores(proba: Floats, multi_label: bool) -> Floats:
    """The inverse of `probabilities`, kept finite."""
    inside = np.clip(proba.astype(np.float64), 1e-30, 1 - 1e-9)
    return np.asarray(logit(inside) if multi_label else np.log(inside))


def decide(proba: Floats, multi_label: bool) -> Mask:
    """(n, classes): the predicted classes."""
    if multi_label:
        return proba >= 0.5
    chosen: Mask = proba.argmax(axis=1)[:, None] == range(proba.shape[1])
    return chosen
