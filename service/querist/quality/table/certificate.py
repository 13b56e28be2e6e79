"""A proof, from a sample, that few of the table's labels are wrong.

The labels that no person has given are frozen, in order from the surest to the most doubtful. Each line of
the table is drawn for the sample with the same chance, whatever its label. Going down that order, the number
of wrong lines that were passed over before the (k + 1)-th wrong one that was drawn has a negative binomial
law, wherever the errors hide. That bounds the errors up to there, and people label the rows from there on.

It is one random event, so it does not matter how often the bound is read. A drawn line that has no answer
counts as wrong, which can only shorten the part that is certified.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv, gammaln, xlog1py, xlogy

from querist.features.arrays import Arrays, Floats, Ids, Mask

# Skips, deletions and new documents take from the errors that the target allows. So the bounds hold for
# every smaller k at once, down to this share of the largest. A lower share survives more, at a larger sample.
LOWEST_BOUND = 0.75
FIRST_RISK = 0.8  # the share of the risk that a session's first certificate takes; later ones share the rest


@dataclass(frozen=True)
class Certificate:
    """Arrays are by pool row, as the pool was at the freeze."""

    attempt: int  # the session's first is 1
    seq: int  # the log's length at the freeze
    confidence: float
    packed: NDArray[
        np.uint8
    ]  # the labels, as bits; on people's rows, what the label would have been without them
    chances: Floats  # that each label is wrong, as estimated then
    lines: Ids  # in the table; 0 for the rows that it does not cover
    drawn: Ids  # how many of those lines are in the sample
    bounds: Ids  # for each k from 0

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        numbers = {name: arrays[name].item() for name in ("attempt", "seq", "confidence")}
        return cls(**arrays | numbers)  # type: ignore[arg-type]

    def arrays(self) -> Arrays:
        return {each.name: np.asarray(getattr(self, each.name)) for each in fields(self)}

    def fits(self, rows: int) -> bool:
        """Whether its arrays are those of a pool that has grown to so many rows."""
        by_row = self.packed, self.chances, self.lines, self.drawn
        return len({len(each) for each in by_row}) == 1 and len(self.lines) <= rows and self.packed.ndim == 2

    def labels(self, rows: Ids, classes: int) -> Mask:
        return np.unpackbits(self.packed[rows], axis=1, count=classes).astype(np.bool_)

    @cached_property
    def order(self) -> Ids:
        """The rows that it covers, surest first."""
        rows = np.flatnonzero(self.lines)
        return rows[np.argsort(self.chances[rows].astype(np.float32) * self.lines[rows], kind="stable")]

    def cuts(self, wrong: Floats) -> tuple[Ids, Ids]:
        """Places in `order`, each with a bound on the wrong lines before it that were not drawn.

        `wrong` is 1 for each drawn row of `order` that is not known to be right. The first cut, at 0, rests
        on no sample.
        """
        found = np.cumsum(wrong * self.drawn[self.order])
        cuts = np.searchsorted(found, np.arange(len(self.bounds)) + 0.5, side="right")
        return np.append(0, cuts), np.append(0, self.bounds)


def risk_of(attempt: int, confidence: float) -> float:
    """The risks of all the certificates that a session could ever draw add up to 1 - confidence."""
    return (1 - confidence) * (FIRST_RISK if attempt == 1 else (1 - FIRST_RISK) / (attempt * (attempt - 1)))


def bounds_up_to(most: int, k: int) -> Ids:
    return np.linspace(most, LOWEST_BOUND * most, k + 1)[::-1].astype(np.int64)


def rough_rate(most: int, k: Ids, risk: float) -> Floats:
    """The chance of being drawn at which the bound `most` holds for one k alone."""
    return np.asarray(betaincinv(k + 1, most + 1, 1 - risk))


def sampling_rate(bounds: Ids, risk: float) -> float:
    """The least chance of being drawn at which all the bounds hold together, but for this risk."""
    low, high = 0.0, 1.0
    for _ in range(24):
        rate = (low + high) / 2
        low, high = (low, rate) if risk_at(bounds, rate) <= risk else (rate, high)
    return high


def risk_at(bounds: Ids, rate: float) -> float:
    """The chance that, for some k, more than `bounds[k]` errors are passed over before k + 1 are drawn."""
    drawn = np.arange(len(bounds))
    holding = (drawn == 0).astype(np.float64)  # the chance of each count of drawn errors, no bound broken yet
    risk = 0.0
    for k, passed in enumerate(np.diff(bounds, prepend=-1)):
        if passed:  # the errors that are drawn while so many more are passed over: negative binomial
            ways = gammaln(drawn + passed) - gammaln(drawn + 1) - gammaln(passed)
            more = np.exp(ways + xlogy(drawn, rate) + xlog1py(passed, -rate))
            holding = np.convolve(holding, more)[: len(bounds)]
        risk += holding[k]
        holding[k] = 0
    return risk
