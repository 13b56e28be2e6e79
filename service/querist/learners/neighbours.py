"""k nearest neighbours, weighted by inverse distance (Davy 2009, 6.4.1)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from querist.arrays import Arrays, Floats, Mask
from querist.features.distance import Metric, distances
from querist.features.matrix import Features
from querist.learners.model import Learner, Model, Training
from querist.learners.tasks import probabilities

PRIOR_VOTE = 0.01  # for every class, so that nearer neighbours are surer even when they agree
NEAREST = 1e-6  # a copy of a labelled document counts as this far


@dataclass(frozen=True)
class Neighbours:
    labelled: Features
    targets: Mask
    multi_label: bool
    k: int
    metric: str

    def scores(self, features: Features) -> Floats:
        return np.vstack([self._vote(block) for block in distances(features, self.labelled, self.metric)])

    def _vote(self, apart: Floats) -> Floats:
        rows = np.arange(len(apart))
        votes, total = np.zeros((len(apart), self.targets.shape[1])), np.zeros((len(apart), 1))
        for _ in range(min(self.k, len(self.targets))):
            nearest = apart.argmin(axis=1)
            weights = 1 / np.maximum(apart[rows, nearest], NEAREST)[:, None]
            votes += weights * self.targets[nearest]
            total += weights
            apart[rows, nearest] = np.inf
        prior = np.minimum(PRIOR_VOTE, np.where(total > 0, total, 1) / 100)
        against = total - votes + prior if self.multi_label else 1
        scores: Floats = np.log((votes + prior) / against).astype(np.float32)
        return scores

    def probabilities(self, scores: Floats) -> Floats:
        return probabilities(scores, self.multi_label)

    def arrays(self) -> Arrays:
        return self.labelled.arrays() | {"targets": self.targets, "multi_label": np.array([self.multi_label])}


def knn(
    k: Annotated[int, Field(ge=1, le=50, description="Neighbours that vote")] = 3, metric: Metric = "cosine"
) -> Learner:
    def fit(training: Training, rng: Generator, previous: Model | None) -> Neighbours:
        return Neighbours(training.features, training.targets, training.multi_label, k, metric)

    def load(arrays: Arrays) -> Neighbours:
        return Neighbours(Features.load(arrays), arrays["targets"], bool(arrays["multi_label"][0]), k, metric)

    return Learner(fit, load)
