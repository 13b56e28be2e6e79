"""Small Bayesian logistic regressions, by Newton's method and Laplace's approximation."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from querist.features.arrays import Floats, Mask
from querist.learners.scores import probabilities

STEPS = 50  # at most; a fit usually takes three to six
TOLERANCE = 0.01  # the search ends with a step of less than this many posterior variances


class Loss(NamedTuple):
    """A negative log-density at one point, with its derivatives by the weights."""

    value: float
    gradient: Floats
    curvature: Floats  # positive definite


class Laplace(NamedTuple):
    """The posterior of the weights, as a normal distribution around its mode."""

    mean: Floats
    covariance: Floats


def fit_logistic(
    design: Floats,
    targets: Mask,
    means: Floats,
    spreads: Floats,
    *,
    multi_label: bool = True,
    offset: Floats | float = 0.0,
    lowest: Floats | None = None,
) -> Laplace:
    """Fit the log-odds `offset + sum(weights[w] * design[w])` to the targets, which may be empty.

    With `multi_label`, each target is a yes or no of its own, and `targets` may have any shape. Otherwise
    `targets` is (n, classes), with one class a row. `design` is (weights, *targets.shape). The weights have
    independent normal priors with these `means` and standard deviations, and do not fall below `lowest`.
    """
    precisions = spreads**-2.0

    def loss(weights: Floats) -> Loss:
        value, gradient, curvature = logistic_loss(weights, design, targets, multi_label, offset)
        pull = precisions * (weights - means)
        return Loss(
            value + float(pull @ (weights - means)) / 2, gradient + pull, curvature + np.diag(precisions)
        )

    return minimise(loss, means, lowest)


def logistic_loss(
    weights: Floats, design: Floats, targets: Mask, multi_label: bool, offset: Floats | float = 0.0
) -> Loss:
    """The negative log-likelihood of `fit_logistic`."""
    flat = design.reshape(len(weights), targets.size)
    scores = offset + (weights.astype(design.dtype) @ flat).reshape(targets.shape)
    proba = probabilities(scores, multi_label)
    gradient = flat @ (proba - targets).ravel()
    variances: Floats
    if multi_label:
        losses = np.logaddexp(0, np.where(targets, -scores, scores))
        variances = proba * (1 - proba)
    else:
        losses = -np.log(np.maximum(proba[targets], np.finfo(proba.dtype).tiny))
        flat = (design - np.einsum("wnc,nc->wn", design, proba)[..., None]).reshape(flat.shape)
        variances = proba
    curvature = (flat * variances.ravel()) @ flat.T.astype(np.float64)
    return Loss(float(losses.sum(dtype=np.float64)), gradient, curvature)


def minimise(loss: Callable[[Floats], Loss], start: Floats, lowest: Floats | None = None) -> Laplace:
    """Newton's method. A step that raises the loss is halved, so that it cannot overshoot."""
    weights: Floats = np.asarray(start if lowest is None else np.maximum(start, lowest), np.float64)
    here = loss(weights)
    step = _step(here, weights, lowest)
    for _ in range(STEPS):
        if step @ here.curvature @ step < TOLERANCE:
            weights = weights + step
            break
        if (there := loss(weights + step)).value <= here.value:
            weights, here = weights + step, there
            step = _step(here, weights, lowest)
        else:
            step = step / 2
    return Laplace(weights, np.linalg.inv(here.curvature))


def _step(loss: Loss, weights: Floats, lowest: Floats | None) -> Floats:
    """To the minimum of the loss's quadratic approximation, within the bounds."""
    step: Floats = np.linalg.solve(loss.curvature, -loss.gradient)
    if lowest is None or (weights + step >= lowest).all():
        return step
    from scipy.optimize import lsq_linear  # slow to import, and seldom needed

    root = cholesky(loss.curvature)
    goal = solve_triangular(root, -loss.gradient, trans="T")
    return np.asarray(lsq_linear(root, goal, (lowest - weights, np.inf), method="bvls").x)
