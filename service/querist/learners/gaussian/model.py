"""The default learner's model."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.matrix import Features
from querist.learners.gaussian.class_names import suggested
from querist.learners.gaussian.iterative import Solution, Solutions
from querist.learners.gaussian.kernel import Kernel, Weights
from querist.learners.gaussian.regression import Regression
from querist.learners.gaussian.ridge import Ridge
from querist.learners.model import Model, Training


@dataclass(frozen=True)
class Tuning:
    """The kernel's weights, with the first labels, to which they were fitted."""

    rows: Ids
    targets: Mask
    weights: Weights


@dataclass(frozen=True)
class Fitted:
    """What a model knows besides its scores, for held-out predictions, ERS and the next fit."""

    tuning: Tuning
    ridge: Ridge  # the exact solver; empty once there are too many labels for it
    solution: Solution | None  # the iterative one's, from then on
    solutions: Solutions
    dual: Floats  # of the exact solution
    left_out: Floats  # each training row's scores, had it been left out
    refit: Callable[[Training], "Gaussian"]  # with the same tuning


@dataclass(frozen=True)
class Gaussian(Model):
    """Scores are `sharpness` times the sum of the regression and of what the names suggest."""

    regression: Regression
    names: Floats  # (dimensions, classes)
    trust: float  # in the names
    sharpness: float
    multi_label: bool
    fitted: Fitted | None = None  # a loaded model has none

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        regression = Regression(**{each.name: arrays[each.name] for each in fields(Regression)})
        trust, factor = float(arrays["trust"]), float(arrays["sharpness"])
        return cls(regression, arrays["names"], trust, factor, bool(arrays["multi_label"]))

    def scores(self, features: Features) -> Floats:
        if not self.trust:
            return self.sharpness * self.regression.scores(features)
        outputs, fits = np.hsplit(self.regression.scores(features, self.names), 2)
        return self.sharpness * (outputs + self.trust * suggested(fits, self.multi_label))

    def arrays(self) -> Arrays:
        numbers = {"trust": self.trust, "sharpness": self.sharpness, "multi_label": self.multi_label}
        own = {name: np.asarray(number) for name, number in numbers.items()}
        return self.regression.arrays() | {"names": self.names} | own

    def compact(self) -> Arrays:
        """Of an exact solution, the dual: one number for each label and class."""
        if not self.fitted or self.fitted.solution:
            return self.arrays()
        weights, numbers = self.fitted.tuning.weights.numbers(), np.array([self.trust, self.sharpness])
        return {"dual": self.fitted.dual, "numbers": numbers, "weights": weights}

    @property
    def calibrated(self) -> bool:
        return True

    def held_out(self) -> Floats | None:
        return self.probabilities(self.fitted.left_out) if self.fitted else None

    def refitted(self, training: Training) -> "Gaussian | None":
        return self.fitted.refit(training) if self.fitted else None

    def posterior(self) -> Self | None:
        return self if self.fitted else None

    def covariance(self, training: Training, rows: Ids, count: int) -> Floats:
        """(rows, the first `count` of them): the posterior covariance of a class's regression."""
        assert self.fitted
        if self.fitted.solution:
            points, kernel = self.fitted.solution.posterior(training.table.take(rows))
            return np.asarray(points @ points[:count].T + kernel.term_products(kernel[:count]))
        labels = len(training.rows)
        kernel = Kernel.of(training.table.take(np.append(training.rows, rows)), self.fitted.tuning.weights)
        products = kernel[labels:].between(kernel[: labels + count])
        explained = self.fitted.ridge.whiten(products[:, :labels].T)
        return np.asarray(products[:, labels:] - explained.T @ explained[:, :count])


def centred(targets: Mask, multi_label: bool) -> Floats:
    """Regression targets: zero is an even chance of each class."""
    return np.asarray(targets - np.float32(1 / (targets.shape[1] + multi_label)))


def threshold(classes: int, multi_label: bool) -> float:
    """The regression output that means even odds."""
    # Regression shrinks scarce positives, so among many labels an output below one half means yes.
    return 0.35 - 0.7 / (classes + 1) if multi_label else 0
