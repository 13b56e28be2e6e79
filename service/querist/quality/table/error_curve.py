"""How often a label of a given doubt turns out wrong. It shapes estimates and plans, never a guarantee."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from querist.features.arrays import Floats, Mask
from querist.quality.evidence.uncertain import Right, fit_right

# Prior means and standard deviations of the level and the slope, in log-odds, and of how both differ for rows
# that were not drawn at random. Looser ones trust the doubt less, and need more audits.
PRIOR = np.array([(0, 0.7), (1, 0.25), (0, 0.2), (0, 0.07)]).T
SUREST = 1e-5  # doubt


@dataclass(frozen=True)
class ErrorCurve:
    weights: Floats  # the level and the slope
    covariance: Floats

    @classmethod
    def fit(cls, doubt: Floats, wrong: Right, audits: Mask) -> Self:
        design = _design(doubt)
        weights, covariance = fit_right(np.vstack([design, design * ~audits]), wrong, *PRIOR)
        return cls(weights[:2], covariance[:2, :2])

    def chances(self, doubt: Floats) -> Floats:
        return np.asarray(expit(self.weights @ _design(doubt)))

    def spread(self, doubt: Floats) -> float:
        """The standard deviation of the logarithm of the errors among rows of these doubts."""
        chances = self.chances(doubt)
        slopes = _design(doubt) @ (chances * (1 - chances)) / max(chances.sum(), SUREST)
        return float(np.sqrt(slopes @ self.covariance @ slopes))


def _design(doubt: Floats) -> Floats:
    return np.stack([np.ones(len(doubt)), logit(np.clip(doubt.astype(np.float64), SUREST, 1 - SUREST))])
