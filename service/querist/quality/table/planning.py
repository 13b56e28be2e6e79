"""What a certificate would cost if the labels were frozen now, and the sample that makes it cheapest."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri

from querist.features.arrays import Floats
from querist.quality.table.certificate import rough_rate

# The errors that a sample may hold before the cut. More make the sample larger, and its bound tighter.
COUNTS = np.array([0, 1, 2, 3, 4, 6, 9, 13, 19, 28, 41, 60, 90, 135, 200])
_QUANTILES = (np.arange(12) + 0.5) / 12
_LUCK = gammaincinv(COUNTS[:, None] + 1, _QUANTILES)  # the errors expected in the sample by that cut


class Plan(NamedTuple):
    k: int  # errors that the sample may hold before the cut
    sample: float  # rows
    beyond: float  # the other rows beyond the cut, which people label too
    allowed: int = 0  # errors that the certificate may leave

    @property
    def labels(self) -> float:
        return self.sample + self.beyond


def cheapest_plan(errors: Floats, rows: int, spread: float, allowed: int, risk: float) -> Plan:
    """`errors` are the wrong lines expected of each of a uniform sample of the `rows` that would be frozen.

    Their true number may differ by a factor whose logarithm has the standard deviation `spread`.
    """
    expected = np.append(0, np.cumsum(np.sort(errors))) * rows / len(errors)
    rates = rough_rate(allowed, COUNTS, risk)
    reached = _LUCK[..., None] / rates[:, None, None] / np.exp(spread * ndtri(_QUANTILES))
    cuts = np.interp(reached, expected, np.linspace(0, rows, len(expected))).mean(axis=(1, 2))
    best = int(np.argmax(cuts * (1 - rates)))
    return Plan(int(COUNTS[best]), rates[best] * rows, (rows - cuts[best]) * (1 - rates[best]), allowed)
