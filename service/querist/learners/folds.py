"""Cross-validation, for models that have no held-out predictions of their own."""

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Floats, Ids
from querist.learners.model import AnyLearner, Training


def cross_validated(
    learner: AnyLearner, training: Training, places: Ids, folds: int, rng: Generator
) -> Floats:
    """(places, classes) scores of these training rows, each from a model that was fitted without its fold."""
    scores = np.empty((len(places), training.targets.shape[1]), np.float32)
    for fold in filter(len, np.array_split(rng.permutation(len(places)), folds)):
        rest = training.only(np.delete(np.arange(len(training.rows)), places[fold]))
        scores[fold] = learner.fit(rest, rng, None).scores(training.table.take(training.rows[places[fold]]))
    return scores
