"""Fits the default learner: exactly up to a number of labels, and iteratively beyond."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Arrays, Floats, Mask
from querist.learners.gaussian.calibration import sharpness
from querist.learners.gaussian.class_names import suggested, trust_in
from querist.learners.gaussian.iterative import Labels, Solutions
from querist.learners.gaussian.kernel import Kernel, Weights
from querist.learners.gaussian.model import Fitted, Gaussian, Tuning, centred, threshold
from querist.learners.gaussian.regression import Regression
from querist.learners.gaussian.ridge import Ridge
from querist.learners.gaussian.view_weights import fit_weights, labels_used
from querist.learners.model import Learner, Training

# Labels up to which the solution is exact, and class names count. Withdrawing an early label costs the cube.
EXACT_UP_TO = 2048
MANY_CLASSES = 64  # from here on, twice as many, so that each class has enough labels by then


def auto() -> Learner[Gaussian]:
    return Learner(_fit, Gaussian.load, _expand)


def _expand(arrays: Arrays, training: Training) -> Gaussian:
    if "dual" not in arrays:
        return Gaussian.load(arrays)
    kernel = Kernel.of(training.table.take(training.rows), Weights.of(arrays["weights"]))
    return _model(training, Regression.from_dual(kernel, arrays["dual"]), *arrays["numbers"].tolist())


def _fit(training: Training, rng: Generator, previous: Gaussian | None) -> Gaussian:
    earlier = previous.fitted if previous else None
    return _solve(training, _tune(training, earlier.tuning if earlier else None), earlier)


def _solve(training: Training, tuning: Tuning, earlier: Fitted | None = None) -> Gaussian:
    table, rows, multi_label = training.table, training.rows, training.multi_label
    targets, classes = _outputs(training.targets, training.strengths, multi_label), training.targets.shape[1]
    solutions = earlier.solutions if earlier else Solutions()
    names, trust = _names(training), 0.0
    ridge, solution = Ridge(), None
    if len(rows) > EXACT_UP_TO * (1 + (classes >= MANY_CLASSES)):
        solution, regression, left_out = solutions.fit(
            table, rows, targets, tuning.weights, _checkpoint(training)
        )
        dual = targets[:0].copy()
    else:
        features = table.take(rows)  # not `training.features`, which the History would keep
        kernel = Kernel.of(features, tuning.weights)
        ridge = earlier.ridge if earlier else ridge
        if len(names):
            prior = suggested(features.dense @ names, multi_label)
            ridge = ridge.refit(rows, kernel, np.hstack([targets, prior]))
            dual, prior_dual = np.hsplit(ridge.dual, 2)
            trust = trust_in(prior, dual, prior_dual)
            dual = dual - trust * prior_dual
        else:
            ridge = ridge.refit(rows, kernel, targets)
            dual = ridge.dual
        regression, left_out = Regression.from_dual(kernel, dual), targets - dual / ridge.precision[:, None]
    left_out = left_out - threshold(classes, multi_label)
    factor = sharpness(left_out, training.targets, multi_label)
    fitted = Fitted(
        tuning, ridge, solution, solutions, dual, factor * left_out, partial(_solve, tuning=tuning)
    )
    return replace(_model(training, regression, trust, factor), fitted=fitted)


def _checkpoint(training: Training) -> Labels | None:
    if not training.checkpoint:
        return None
    rows, targets, strengths = training.checkpoint()
    return Labels(rows, _outputs(targets, strengths, training.multi_label))


def _outputs(targets: Mask, strengths: Floats | None, multi_label: bool) -> Floats:
    """What the regression is fitted to. A weaker label lies nearer to an even chance of each class."""
    outputs = centred(targets, multi_label)
    return outputs if strengths is None else outputs * strengths[:, None]


def _model(training: Training, regression: Regression, trust: float, factor: float) -> Gaussian:
    names = _names(training)
    bias = regression.bias - threshold(len(regression.bias), training.multi_label)
    return Gaussian(replace(regression, bias=bias).pruned(), names, trust, factor, training.multi_label)


def _tune(training: Training, earlier: Tuning | None) -> Tuning:
    """Fit the kernel's weights, unless the earlier ones were fitted to the same labels."""
    count = labels_used(len(training.rows))
    rows, targets = training.rows[:count], training.targets[:count]
    if earlier and np.array_equal(earlier.rows, rows) and np.array_equal(earlier.targets, targets):
        return earlier
    weights = fit_weights(
        training.table.take(rows), centred(targets, training.multi_label), training.multi_label
    )
    return Tuning(rows, targets, weights)


def _names(training: Training) -> Floats:
    """(dimensions, classes); no rows if the names say nothing."""
    if training.names is None or not training.names.codes.size:
        return np.empty((0, training.targets.shape[1]), np.float32)
    return np.ascontiguousarray(training.names.dense.T)
