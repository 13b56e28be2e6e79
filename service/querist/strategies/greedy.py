"""Greedy batch selection: each pick takes account of the picks before it. Points have about unit length."""

from collections.abc import Iterator

import numpy as np

from querist.features.arrays import Floats
from querist.strategies.points import squared_distances

NOISE = 0.5  # variance of a label: less keeps the picks of a batch further apart
DECAY = 2.0  # closeness falls by a factor of e to this power for each unit of squared distance


def covering(candidates: Floats, sample: Floats, known: Floats) -> Iterator[int]:
    """Yield, in turn, the candidate that covers most of the sample not yet covered (facility location)."""
    closeness = _closeness(candidates, sample)
    covered = _closeness(known, sample).max(axis=0, initial=0)
    free = np.ones(len(candidates), np.bool_)
    for _ in candidates:
        best = int(np.where(free, np.maximum(closeness, covered).sum(axis=1), -1).argmax())
        yield best
        covered, free[best] = np.maximum(covered, closeness[best]), False


def _closeness(points: Floats, others: Floats) -> Floats:
    return np.asarray(np.exp(-DECAY * squared_distances(points, others).clip(0)))


def informing(candidates: Floats, doubts: Floats, known: Floats) -> Iterator[int]:
    """Yield the candidate whose label would remove most variance from all of them, weighted by `doubts`.

    The variance is that of a Bayesian linear model that has seen the known points and the earlier picks.
    """
    covariance = np.linalg.inv(known.T @ known / NOISE + np.eye(known.shape[1], dtype=np.float32))
    stakes = (candidates.T * doubts) @ candidates
    effects = candidates @ covariance
    variances = np.einsum("nd,nd->n", effects, candidates) + NOISE
    gains = np.einsum("nd,nd->n", effects @ stakes, effects)
    taken = np.zeros(len(candidates), np.float32)
    for _ in candidates:
        best = int((doubts * gains / variances - taken).argmax())
        yield best
        taken[best] = np.inf
        step = covariance @ candidates[best] / np.sqrt(variances[best])
        staked = stakes @ step
        along = candidates @ step
        gains -= along * (candidates @ (2 * (covariance @ staked) - step * (step @ staked)))
        variances -= along * along
        covariance -= step[:, None] * step
