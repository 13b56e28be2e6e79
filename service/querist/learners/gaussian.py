"""The default learner: Gaussian-process regression on one-hot labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from querist.arrays import Arrays, Floats
from querist.features.matrix import Features
from querist.learners.model import Learner, Model, Training


@dataclass(frozen=True)
class Gaussian:
    dense: Floats
    sparse: Floats
    bias: Floats
    multi_label: bool
    left_out: Floats

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(
            arrays["dense"], arrays["sparse"], arrays["bias"], bool(arrays["multi_label"]), np.empty(0)
        )

    def scores(self, features: Features) -> Floats:
        scores: Floats = features.dense @ self.dense + features.sparse @ self.sparse + self.bias
        return scores

    def probabilities(self, scores: Floats) -> Floats:
        probabilities: Floats = expit(scores) if self.multi_label else softmax(scores, axis=1)
        return probabilities

    def held_out(self) -> Floats:
        """Each training row's probabilities, had it been left out."""
        return self.probabilities(self.left_out)

    def arrays(self) -> Arrays:
        multi_label = np.array(self.multi_label)
        return {"dense": self.dense, "sparse": self.sparse, "bias": self.bias, "multi_label": multi_label}


def _fit(training: Training, rng: Generator, previous: Model | None) -> Gaussian:
    features, targets = training.features, 6 * (training.targets - np.float32(0.5))
    kernel = features.dot(features)
    size = float(kernel.trace()) / max(len(kernel), 1) or 1.0
    inverse = np.linalg.inv(kernel + size * (0.02 + 0.25 * np.eye(len(kernel), dtype=np.float32)))
    dual = inverse @ targets
    weights = features.dense.T @ dual, features.sparse.T @ dual, 0.02 * size * dual.sum(axis=0)
    return Gaussian(*weights, training.multi_label, targets - dual / inverse.diagonal()[:, None])


def auto() -> Learner:
    return Learner(_fit, Gaussian.load)
