"""Looks for the classes that have far fewer labels than their share."""

import numpy as np

from querist.arrays import Floats, Ids
from querist.features.matrix import Features
from querist.learners.model import Training

GOLDEN = 0.6180339887  # its multiples spread evenly between whole numbers
MOST = 0.8  # of the queries
PATIENCE = 200  # labels, from which the share of such queries falls: the class may be used up
NAME_WEIGHT = 3  # labels that a class's name is worth


def sought(training: Training, features: Features, scores: Floats, count: int) -> dict[int, int]:
    """The places among the first `count` queries that go to a rare class, each with its likeliest row."""
    labels, classes = len(training.rows), max(training.targets.shape[1], 2)
    found = training.targets.sum(axis=0)
    recognisable = (found > 0) | (training.names is not None)
    rare: Ids = np.flatnonzero(recognisable & (found + 0.5 < labels / (classes * min(classes, 10))))
    if not len(rare):
        return {}
    share = MOST * min(1, 2 * len(rare) / classes) * min(1, PATIENCE / labels)
    leads = scores[:, rare] - (0 if training.multi_label else scores.mean(axis=1, keepdims=True))
    promise = leads / (leads.std(axis=0) + 1e-9) * (found[rare] > 0)
    if training.names is not None:
        promise += NAME_WEIGHT / (1 + found[rare]) * features.dot(training.names[rare])
    picks = {}
    for place in range(min(count, len(features))):
        if (turn := (labels + place) * GOLDEN % 1 / share) < 1:
            picks[place] = int(promise[:, int(turn * len(rare))].argmax())
            promise[picks[place]] = -np.inf
    return picks
