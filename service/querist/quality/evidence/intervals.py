"""Exact 95% intervals for a share, from a uniform sample in which some outcomes may be unknown."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv, betaln, xlog1py, xlogy

from querist.features.arrays import Floats, Mask

# The chance that the truth lies beyond the bound on the side towards a guess, and on the other side. The
# more uneven, the narrower the interval when the guess is good, and the wider when it is bad.
RISKS = 0.005, 0.045
FEWEST_AUDITS = 3  # for any figure; with fewer, the interval says next to nothing


def is_measurable(sampled: int, known: int, others: int) -> bool:
    """There are audits, or people have labelled so much that the rest cannot hide much."""
    return sampled >= FEWEST_AUDITS or known >= max(others, FEWEST_AUDITS)


def pool_interval(
    hits: Mask | Floats,
    misses: Mask | Floats,
    sampled: Mask,
    unknown: int,
    others: int,
    guess: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    """The share of hits among hits and misses, for each column of these outcomes of labelled documents.

    The uniform sample is the `sampled` ones and `unknown` more. The whole pool is a uniform sample too, in
    which the `others` are unknown: its interval keeps the result in line with every label given.
    """
    narrow = share_interval(hits[sampled].sum(axis=0), misses[sampled].sum(axis=0), unknown, guess)
    low, high = share_interval(hits.sum(axis=0), misses.sum(axis=0), others)
    agree = (narrow[0] < high) & (low < narrow[1]) & (others > unknown)
    return np.where(agree, np.maximum(low, narrow[0]), low), np.where(
        agree, np.minimum(high, narrow[1]), high
    )


def share_interval(
    hits: ArrayLike, misses: ArrayLike, unknown: ArrayLike, guess: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Clopper and Pearson's bounds. Unknown outcomes are misses for the low one and hits for the high one.

    A `guess` that was made without the sample moves most of the risk to the bound that faces away from it
    (after Pratt, 1961). Coverage is at least 95% however wrong the guess is.
    """
    against = None if guess is None else 1 - np.asarray(guess)
    return _at_least(hits, np.add(misses, unknown), guess), 1 - _at_least(
        misses, np.add(hits, unknown), against
    )


def sequential_bound(hits: float, misses: float, risk: float) -> float:
    """A lower bound on a share that holds at every size of a growing sample at once (Robbins, 1970).

    A share is ruled out when the sample is 1 / `risk` times as likely under the higher shares, on average,
    as under it. By Ville's inequality, the chance that this ever happens to the true share is at most `risk`.
    """
    low, high = 0.0, hits / max(hits + misses, 1)
    for _ in range(30 if hits else 0):
        share = (low + high) / 2
        higher = betaln(hits + 1, misses + 1) + np.log(betainc(misses + 1, hits + 1, 1 - share) / (1 - share))
        ruled_out = higher - xlogy(hits, share) - xlog1py(misses, -share) >= -np.log(risk)
        low, high = (share, high) if ruled_out else (low, share)
    return low


def _at_least(hits: ArrayLike, misses: ArrayLike, guess: ArrayLike | None) -> Floats:
    def bound(risk: float) -> Floats:
        return np.where(hits, betaincinv(np.maximum(hits, 1), np.add(misses, 1), risk), 0)

    return bound(sum(RISKS) / 2) if guess is None else np.clip(guess, *map(bound, RISKS))
