"""Label saving and calibration error."""

from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np

from querist.features.arrays import Floats, Mask

CAP = 16  # on one ratio, so that a flat curve cannot carry the mean


def labels_to_keep(labels: Sequence[int], curve: Floats, score: float) -> float:
    """Labels from which the curve stays at `score`, interpolated; twice the budget if it ends below."""
    below = np.flatnonzero(curve < score)
    if not len(below):
        return labels[0]
    last = below[-1]
    if last == len(curve) - 1:
        return 2 * labels[-1]
    return float(np.interp(score, curve[last : last + 2], labels[last : last + 2]))


def saving(labels: Sequence[int], peer: Floats, curve: Floats) -> float:
    """How many times fewer labels keep what the peer keeps from 1/8, 1/4, 1/2 and all of the budget."""
    scores = [peer[labels.index(labels[-1] // part) :].min() for part in (8, 4, 2, 1)]
    ratios = [labels_to_keep(labels, peer, each) / labels_to_keep(labels, curve, each) for each in scores]
    return geometric_mean(min(ratio, CAP) for ratio in ratios)


def calibration_error(proba: Floats, targets: Mask) -> float:
    """Mean gap between the top probability and how often it is right, in ten bins of equal width."""
    confidence, right = proba.max(axis=1), targets[np.arange(len(proba)), proba.argmax(axis=1)]
    bins = np.minimum((10 * confidence).astype(np.int64), 9)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(proba))
