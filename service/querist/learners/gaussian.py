"""The default learner: Gaussian-process regression on one-hot labels, around what the class names suggest."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.matrix import Features
from querist.learners.calibration import sharpness
from querist.learners.class_names import name_weights, suggested, trust_in
from querist.learners.iterative import Solution, Solutions
from querist.learners.kernel import Kernel, Weights
from querist.learners.model import Learner, Model, Training, probabilities
from querist.learners.regression import Regression
from querist.learners.ridge import Ridge
from querist.learners.view_weights import fit_weights, labels_used

# Labels up to which the solution is exact, and class names count. Withdrawing an early label costs the cube.
EXACT_UP_TO = 2048
MANY_CLASSES = 64  # from here on, twice as many, so that each class has enough labels by then


@dataclass(frozen=True)
class Tuning:
    """What was fitted to the first labels."""

    rows: Ids
    targets: Mask
    weights: Weights
    name_weights: Floats  # of the views


@dataclass(frozen=True)
class Fitted:
    """What a model knows besides its scores, for held-out predictions, ERS and the next fit."""

    tuning: Tuning
    solver: Ridge | Solution
    solutions: Solutions
    dual: Floats  # empty unless the solution is exact
    left_out: Floats  # scores of the training rows


@dataclass(frozen=True)
class Gaussian:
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
        trust, factor = float(arrays["trust"]), float(arrays.get("sharpness", 1))  # format 1 multiplied it in
        return cls(regression, arrays["names"], trust, factor, bool(arrays["multi_label"]))

    def scores(self, features: Features) -> Floats:
        if not self.trust:
            return self.sharpness * self.regression.outputs(features)
        outputs, fits = np.hsplit(self.regression.outputs(features, self.names), 2)
        return self.sharpness * (outputs + self.trust * suggested(fits, self.multi_label))

    def probabilities(self, scores: Floats) -> Floats:
        return probabilities(scores, self.multi_label)

    def held_out(self) -> Floats:
        """Each training row's probabilities, had it been left out."""
        assert self.fitted
        return self.probabilities(self.fitted.left_out)

    def refitted(self, training: Training) -> "Gaussian":
        """On other labels, with the same kernel."""
        assert self.fitted
        return _solve(training, self.fitted.tuning, None)

    def covariance(self, training: Training, rows: Ids, count: int) -> Floats:
        """(rows, the first `count` of them): the posterior covariance of a class's regression."""
        assert self.fitted
        solver = self.fitted.solver
        if isinstance(solver, Solution):
            points, kernel = solver.posterior(training.table.take(rows))
            return np.asarray(points @ points[:count].T + kernel.term_products(kernel[:count]))
        labels = len(training.rows)
        kernel = Kernel.of(training.table.take(np.append(training.rows, rows)), self.fitted.tuning.weights)
        products = kernel[labels:].between(kernel[: labels + count])
        explained = solver.whiten(products[:, :labels].T)
        return np.asarray(products[:, labels:] - explained.T @ explained[:, :count])

    def arrays(self) -> Arrays:
        own = {
            name: np.asarray(getattr(self, name)) for name in ("names", "trust", "sharpness", "multi_label")
        }
        return vars(self.regression) | own


class GaussianLearner(Learner):
    def compact(self, model: Model) -> Arrays:
        """The dual, which is one number for each label and class."""
        assert isinstance(model, Gaussian) and model.fitted
        if isinstance(model.fitted.solver, Solution):
            return model.arrays()
        tuning, numbers = model.fitted.tuning, np.array([model.trust, model.sharpness])
        weights = {"weights": tuning.weights.numbers(), "name_weights": tuning.name_weights}
        return {"dual": model.fitted.dual, "numbers": numbers, **weights}

    def expand(self, arrays: Arrays, training: Training) -> Model:
        if "dual" not in arrays:
            return self.load(arrays)
        kernel = Kernel.of(training.table.take(training.rows), Weights.of(arrays["weights"]))
        names = _names(training, arrays["name_weights"])
        return _model(training, Regression.of(kernel, arrays["dual"]), names, *arrays["numbers"].tolist())


def centred(targets: Mask, multi_label: bool) -> Floats:
    """Regression targets: zero is an even chance of each class."""
    return np.asarray(targets - np.float32(1 / (targets.shape[1] + multi_label)))


def threshold(classes: int, multi_label: bool) -> float:
    """The regression output that means even odds."""
    # Regression shrinks scarce positives, so among many labels an output below one half means yes.
    return 0.35 - 0.7 / (classes + 1) if multi_label else 0


def _fit(training: Training, rng: Generator, previous: Model | None) -> Gaussian:
    earlier = previous.fitted if isinstance(previous, Gaussian) else None
    return _solve(training, _tune(training, earlier.tuning if earlier else None), earlier)


def _solve(training: Training, tuning: Tuning, earlier: Fitted | None) -> Gaussian:
    table, rows, multi_label = training.table, training.rows, training.multi_label
    targets, classes = centred(training.targets, multi_label), training.targets.shape[1]
    solutions = earlier.solutions if earlier else Solutions()
    names, trust = _names(training, tuning.name_weights), 0.0
    solver: Ridge | Solution
    if len(rows) > EXACT_UP_TO * (1 + (classes >= MANY_CLASSES)):
        solver, regression, left_out = solutions.fit(table, rows, targets, tuning.weights)
        dual = targets[:0].copy()
    else:
        features = table.take(rows)  # not `training.features`, which the History would keep
        kernel = Kernel.of(features, tuning.weights)
        solver = earlier.solver if earlier and isinstance(earlier.solver, Ridge) else Ridge()
        if len(names):
            prior = suggested(features.dense @ names, multi_label)
            solver = solver.refit(rows, kernel, np.hstack([targets, prior]))
            dual, prior_dual = np.hsplit(solver.dual, 2)
            trust = trust_in(prior, dual, prior_dual)
            dual = dual - trust * prior_dual
        else:
            solver = solver.refit(rows, kernel, targets)
            dual = solver.dual
        regression, left_out = Regression.of(kernel, dual), targets - dual / solver.precision[:, None]
    left_out = left_out - threshold(classes, multi_label)
    factor = sharpness(left_out, training.targets, multi_label)
    fitted = Fitted(tuning, solver, solutions, dual, factor * left_out)
    return replace(_model(training, regression, names, trust, factor), fitted=fitted)


def _model(
    training: Training, regression: Regression, names: Floats, trust: float, factor: float
) -> Gaussian:
    bias = regression.bias - threshold(len(regression.bias), training.multi_label)
    return Gaussian(replace(regression, bias=bias).pruned(), names, trust, factor, training.multi_label)


def _tune(training: Training, earlier: Tuning | None) -> Tuning:
    count = labels_used(len(training.rows))
    rows, targets = training.rows[:count], training.targets[:count]
    if earlier and np.array_equal(earlier.rows, rows) and np.array_equal(earlier.targets, targets):
        return earlier
    features, centre = training.table.take(rows), centred(targets, training.multi_label)
    return Tuning(
        rows,
        targets,
        fit_weights(features, centre, training.multi_label),
        name_weights(training, features, centre),
    )


def _names(training: Training, weights: Floats) -> Floats:
    """(dimensions, classes); no rows if the names say nothing."""
    if training.names is None or not training.names.codes.size:
        return np.empty((0, training.targets.shape[1]), np.float32)
    return np.ascontiguousarray((training.names.dense * np.repeat(weights, training.table.whole.widths)).T)


def auto() -> Learner:
    return GaussianLearner(_fit, Gaussian.load)
