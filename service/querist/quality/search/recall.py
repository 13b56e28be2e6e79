"""How many documents of the sought class are still unread, judged by the order in which the finds came.

`finds` says of each query, in order, whether it was one. `unread` counts the documents that are left.
"""

from bisect import bisect_left

import numpy as np
from scipy.special import betainc

from querist.features.arrays import Mask

LATEST_RUNS = 16  # runs from each of the latest finds are all tested; of longer ones, a few
# Finds in a run and after it, and what its significance level is then divided by. The test is tried on many
# runs and after every label; at its plain level it stops early in up to a quarter of the searches whose last
# finds come at random. Larger divisors read more (benchmarks/screening.py, `orders`).
STRICTER = (1, 29), (1, 8)
# The fitted curve: how steeply it falls, and when it bends, in units of the time of the first half's finds.
STEEPNESS, BENDS = np.linspace(0, 4, 17)[:, None], np.array([0.5, 1, 2, 4, 8])


def most_missed(finds: Mask, unread: int, confidence: float) -> int:
    """An upper bound, by the hypergeometric test of Callaghan and Müller-Hansen (2020).

    It takes the queries since some find for a random sample of what was unread then. That errs on the safe
    side as long as the queries are no worse than random ones.
    """
    from scipy.stats import betabinom  # slow to import, and seldom needed

    starts = np.append(0, np.flatnonzero(finds) + 1)
    found, bound = len(starts) - 1, unread
    longer = np.geomspace(LATEST_RUNS, max(found, LATEST_RUNS), 12).round().astype(int)
    for hits in np.unique(np.append(np.arange(LATEST_RUNS), longer).clip(max=found))[::-1]:
        if bound and (misses := len(finds) - starts[found - hits] - hits):
            # With m left, the test's p-value is the chance of m or more under this distribution.
            p_values = 1 - betabinom.pmf(np.arange(bound), unread, hits + 1, misses).cumsum()  # m = 1, 2...
            levels = (1 - confidence) / np.interp(hits + np.arange(1, bound + 1), *STRICTER)
            bound = int(np.append(p_values < levels - 1e-9, True).argmax())
    return bound


def likely_missed(finds: Mask, unread: int, quantile: float = 0.5) -> int:
    """An estimate, from a curve fitted to the later half of the finds: that quantile of its posterior.

    Time is minus the log of the share still unread, so random reading would leave exp(-t) of the finds. The
    curve leaves exp(-t) (1 + t / bend) ** -steepness: a ranking's lead over chance fades as it goes on.
    """
    size = len(finds) + unread + 1
    times = -np.log1p(-np.append(np.flatnonzero(finds) + 1, len(finds)) / size)
    half = (len(times) - 1) // 2
    start = times[half - 1] if half else 0.0
    times, bends = times[half:] - start, (start + 1 / size) * BENDS
    later, found = times[:-1, None, None], len(times) - 1
    left = np.exp(-times[-1] - 1e-9) * (1 + times[-1] / bends) ** -STEEPNESS
    densities = np.log1p(STEEPNESS / (bends + later)) - STEEPNESS * np.log1p(later / bends)
    likelihoods = densities.sum(axis=0) - found * np.log1p(-left)
    weights = np.exp(likelihoods - likelihoods.max())

    def at_most(missed: int) -> float:
        return float(np.average(betainc(max(found, 0.5), missed + 1, 1 - left), weights=weights))

    return bisect_left(range(unread), quantile, key=at_most)
