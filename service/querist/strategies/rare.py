"""Looks for the classes that have far fewer labels than their share."""

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Floats, Ids
from querist.features.matrix import unit
from querist.strategies.points import RandomProjection
from querist.strategies.pool import Pool, lowest
from querist.strategies.window import GOLDEN

MOST = 0.8  # of the queries: more finds a rare class sooner, and learns the others later
PATIENCE = 200  # labels, from which the share of such queries falls: the class may be used up
NAME_WEIGHT = 2  # labels that a class's name is worth, if it fits them
NAME_TRIAL = 40  # labels, after which novelty counts as much as a name that has found nothing
REMEMBERED = 256  # labelled points that a novel one keeps away from


def sought(
    window: Pool, scores: Floats, projection: RandomProjection, known: Floats, count: int
) -> dict[int, int]:
    """The places among the first `count` queries that go to a rare class, each with its pick in `window`."""
    training, rows = window.fit.training, window.ids
    labels, classes = len(training.rows), max(training.targets.shape[1], 2)
    found = training.targets.sum(axis=0)
    rare: Ids = np.flatnonzero(found + 0.5 < labels / (classes * min(classes, 10)))
    if not len(rare):
        return {}
    share = MOST * min(1, 2 * len(rare) / classes) * min(1, PATIENCE / labels)
    if training.names is None and not found[rare].any():
        share /= 2  # with nothing to go by, doubt finds the class as often
    promise = _promise(window, scores, rare)
    novelty = None if found[rare].all() else _Novelty(projection.points(rows), known[-REMEMBERED:])
    picks = {}
    for place in range(min(count, len(rows))):
        if (turn := (labels + place) * GOLDEN % 1 / share) < 1:
            which = int(turn * len(rare))
            # A name that has found nothing may mislead, so in time every other pick is by novelty alone.
            weight = 1e3 if labels >= NAME_TRIAL / 2 and (labels + place) % 2 else labels / NAME_TRIAL
            unseen = weight * novelty.scores if novelty and not found[rare[which]] else 0
            picks[place] = int((promise[:, which] + unseen).argmax())
            promise[picks[place]] = -np.inf
            if novelty:
                novelty.learn(picks[place])
    return picks


def rarest(pool: Pool, k: int, rng: Generator) -> Ids:
    """The most promising documents of the class with the fewest labels."""
    rare = pool.fit.training.targets.sum(axis=0).argmin(keepdims=True)
    return lowest(pool.ids, -_promise(pool, pool.scores, rare)[:, 0], k) if len(pool.ids) else pool.ids


def _promise(window: Pool, scores: Floats, rare: Ids) -> Floats:
    """(rows, rare classes), in standard deviations: by the model once a class has a label, and its name."""
    training = window.fit.training
    targets = training.targets[:, rare]
    found, members = targets.sum(axis=0), targets.any(axis=1)
    leads = scores[:, rare] - (0 if training.multi_label else scores.mean(axis=1, keepdims=True))
    promise: Floats = leads / (leads.std(axis=0) + 1e-9) * (found > 0)
    if training.names is not None:
        names = training.names[rare]
        fits = training.table.take(training.rows[members]).dot(names) * targets[members]
        aptness = (fits.sum(axis=0) / np.maximum(found, 1) / 2).clip(0, 1)
        promise += np.where(found, aptness * NAME_WEIGHT / (1 + found), 1) * window.features.dot(names)
    return promise


class _Novelty:
    """How unlike each point is to the known ones and to the picks, in standard deviations."""

    def __init__(self, points: Floats, known: Floats) -> None:
        self._points = unit(points)
        likeness = (self._points @ unit(known).T).max(axis=1)
        self._spread = likeness.std() + 1e-9
        self.scores: Floats = -likeness / self._spread

    def learn(self, pick: int) -> None:
        self.scores = np.minimum(self.scores, -(self._points @ self._points[pick]) / self._spread)
