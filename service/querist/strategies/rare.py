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
NAME_TRIAL = 50  # labels without a find, after which every other pick ignores the name
REMEMBERED = 256  # the latest labelled documents, which a novel one must differ from


def sought(window: Pool, scores: Floats, projection: RandomProjection, count: int) -> dict[int, int]:
    """The places among the first `count` queries that go to a rare class, each with its pick in `window`."""
    training = window.fit.training
    labels, classes = len(training.rows), max(training.targets.shape[1], 2)
    found = training.targets.sum(axis=0)
    rare: Ids = np.flatnonzero(found + 0.5 < labels / (classes * min(classes, 10)))
    if not len(rare):
        return {}
    share = MOST * min(1, 2 * len(rare) / classes) * min(1, PATIENCE / labels)
    if training.names is None and not found[rare].any():
        share /= 2  # with no name and no example, the usual queries find the class as often
    promise = _promise(window, scores, rare)
    novelty = None if found[rare].all() else _Novelty(window, projection)
    picks = {}
    for place in range(min(count, len(window.ids))):
        if (turn := (labels + place) * GOLDEN % 1 / share) < 1:
            which = int(turn * len(rare))
            merit = promise[:, which]
            if novelty and not found[rare[which]]:  # novelty counts as much as the name, which may mislead
                ignored = labels >= NAME_TRIAL and (labels + place) % 2
                merit = novelty.scores + (np.where(np.isfinite(merit), 0, merit) if ignored else merit)
            picks[place] = int(merit.argmax())
            promise[picks[place]] = -np.inf
            if novelty:
                novelty.learn(picks[place])
    return picks


def rarest(pool: Pool, k: int, rng: Generator) -> Ids:
    """The most promising documents of the class with the fewest labels."""
    rare = pool.fit.training.targets.sum(axis=0).argmin(keepdims=True)
    return lowest(pool.ids, -_promise(pool, pool.scores, rare)[:, 0], k) if len(pool.ids) else pool.ids


def _promise(window: Pool, scores: Floats, rare: Ids) -> Floats:
    """(rows, rare classes), in standard deviations: by the model if the class has a label, else by name."""
    training = window.fit.training
    leads = scores[:, rare] - (0 if training.multi_label else scores.mean(axis=1, keepdims=True))
    by_name = 0 if training.names is None else window.features.dot(training.names[rare])
    return np.where(training.targets[:, rare].any(axis=0), leads / (leads.std(axis=0) + 1e-9), by_name)


class _Novelty:
    """How unlike each document is to the labelled ones and to the picks, in standard deviations.

    Of several views it takes the first, which is of the whole text. In the others an odd opening or ending
    passes for a new subject.
    """

    def __init__(self, window: Pool, projection: RandomProjection) -> None:
        table, count = window.history.table, len(window.ids)
        rows = np.append(window.ids, np.append(window.fit.training.rows, window.pending)[-REMEMBERED:])
        views = table.whole.views
        points = table.dense(rows, slice(views[0])) if views else projection.points(rows)
        self._points, known = np.split(unit(points - points[:count].mean(axis=0)), [count])
        likeness = (self._points @ known.T).max(axis=1)
        self._spread = likeness.std() + 1e-9
        self.scores: Floats = -likeness / self._spread

    def learn(self, pick: int) -> None:
        self.scores = np.minimum(self.scores, -(self._points @ self._points[pick]) / self._spread)
