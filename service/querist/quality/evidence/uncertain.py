"""Statistics of predictions that were checked by people who can err."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from querist.features.arrays import Floats, Mask
from querist.learners.newton import Laplace, Loss, fit_logistic, minimise
from querist.quality.evidence.intervals import pool_interval, share_interval

# Whether each prediction is right. Where people can err, it is evidence in its place: (fits, predictions),
# the log-likelihood ratio of their votes if it is right, under each plausible fit of their reliability.
Right = Mask | Floats
CERTAIN = 30.0  # the evidence of a final decision
ANGLES = (np.arange(300) + 0.5) * np.pi / 600  # a grid of shares, their squared sines: finest near 0 and 1
# A model that learnt from wrong labels is less sure than it could be, so priors on its calibration are
# widened by this times the doubt that the votes leave.
SLACK = 15


def is_certain(right: Right) -> bool:
    return bool(right.dtype == np.bool_)


def opposite(right: Right) -> Right:
    """Whether each prediction is wrong."""
    return np.logical_not(right) if is_certain(right) else np.negative(right)


def certain_counts(right: Right, weights: Floats | None = None) -> tuple[float, float]:
    """The hits and misses that would say as much about the share of right predictions, were they certain."""
    weights = np.ones(right.shape[-1]) if weights is None else weights
    if is_certain(right) or not len(weights):
        hits = float(np.sum(weights * right))
        return hits, float(weights.sum()) - hits
    shares = np.sin(ANGLES) ** 2
    likelihoods = [np.log1p(np.outer(2 * shares - 1, np.tanh(each / 2))) @ weights for each in right]
    posterior = softmax(np.array(likelihoods) + np.log(np.sin(2 * ANGLES)), axis=1).mean(axis=0)
    mean = float(posterior @ shares)
    size = mean * (1 - mean) / max(posterior @ (shares - mean) ** 2, 1e-12)
    size = min(size - 1, weights.sum() + 2)  # of the Beta law with these moments
    return max(mean * size - 1, 0), max((1 - mean) * size - 1, 0)


def share_right(right: Right) -> float:
    """Uncertain evidence seldom rules out that all are right, so its share is the posterior's mean."""
    hits, misses = np.add(certain_counts(right), not is_certain(right)).tolist()
    return float(hits / (hits + misses)) if hits + misses else 0.5


def right_interval(
    right: Right, sampled: Mask, unknown: int, others: int, guess: ArrayLike | None = None
) -> tuple[float, float]:
    """`pool_interval` for the share of right predictions."""
    if is_certain(right):
        hits = right.astype(np.bool_)
        low, high = pool_interval(hits, ~hits, sampled, unknown, others, guess)
        return float(low), float(high)
    found = []
    for part, open_ in [(right[:, sampled], unknown), (right, others)][: 1 + (len(sampled) >= others)]:
        seen = certain_counts(part)
        low, high = share_interval(*seen, open_ * max(sum(seen), 1) / max(part.shape[1], 1))
        found.append((float(low), float(high)))
    return min(found, key=lambda bounds: bounds[1] - bounds[0])


def fit_right(design: Floats, right: Right, means: Floats, spreads: Floats) -> Laplace:
    """`fit_logistic` for the chance of being right. The first two weights are a level and a slope."""
    if is_certain(right) or not right.size:
        return fit_logistic(design, np.atleast_2d(right)[0].astype(np.bool_), means, spreads)
    slack = 1 + SLACK * expit(-np.abs(right)).mean() * (np.arange(len(means)) < 2)
    fits = [_fit(design, evidence, means, (spreads * slack) ** -2.0) for evidence in right]
    modes = np.array([each.mean for each in fits])
    within = np.mean([each.covariance for each in fits], axis=0)
    return Laplace(modes.mean(axis=0), within + np.cov(modes.T, bias=True))


def _fit(design: Floats, evidence: Floats, means: Floats, precisions: Floats) -> Laplace:
    def loss(weights: Floats) -> Loss:
        odds, pull = weights @ design, precisions * (weights - means)
        before, after = expit(odds), expit(odds + evidence)
        value = (np.logaddexp(0, odds) - np.logaddexp(0, odds + evidence)).sum() + pull @ (
            weights - means
        ) / 2
        values, vectors = np.linalg.eigh(design * (before * (1 - before) - after * (1 - after)) @ design.T)
        curvature = vectors * np.maximum(values, 0) @ vectors.T + np.diag(precisions)
        return Loss(float(value), design @ (before - after) + pull, curvature)

    return minimise(loss, means)
