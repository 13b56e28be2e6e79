"""Accuracy and per-class scores, from the model's confidence and the audits' verdict on it."""

import numpy as np
from scipy.special import betaincinv

from querist.features.arrays import Floats, Mask
from querist.learners.model import decide
from querist.quality.scores import Counts
from querist.schemas.quality import Accuracy

FEWEST_AUDITS = 3
RISKS = 0.01, 0.04  # that the truth lies beyond the bound towards the claim; away from it
MISCALIBRATION = np.array([0.03, 0.25])  # standard deviations of confidence less accuracy: usual, and gross
TRUST_PER_CLASS = 10  # audits that the model's own idea of a class's errors is worth


def confidence(proba: Floats, multi_label: bool) -> Floats:
    """The probability that each prediction is right."""
    return np.asarray(np.maximum(proba, 1 - proba).prod(axis=1) if multi_label else proba.max(axis=1))


def gain(earlier: Floats, proba: Floats, multi_label: bool) -> float:
    """The accuracy that `proba` expects its own predictions to have over those of an `earlier` model."""
    kept = decide(earlier, multi_label)
    right = np.where(kept, proba, 1 - proba).prod(axis=1) if multi_label else proba[kept]
    return float(np.mean(confidence(proba, multi_label) - right))


def accuracy(claim: float, claimed: Floats, right: Mask, unknown: int, calibrated: bool) -> Accuracy:
    """`claim` is the mean confidence over the pool; `claimed` and `right` are of the audited documents.

    The interval spends most of its 5% risk on the bound that faces away from the claim (after Pratt,
    1961). That makes it narrower when the claim is right, and leaves the coverage alone when it is wrong.
    The sample's `unknown` documents count as errors for the low bound, and as right for the high one.
    """
    n, hits = len(right), int(right.sum())
    low = _at_least(hits, n + unknown, claim)
    high = 1 - _at_least(n - hits, n + unknown, 1 - claim)

    # The claim, corrected by as much of the audits' surprise as is likely to be more than noise.
    surprise = float(np.mean(right - claimed))
    noise = (np.square(right - claimed - surprise).sum() + 0.5) / (n + 2) / n
    spread = MISCALIBRATION**2 + noise
    odds = 9 if calibrated else 1 / 9
    belief = np.log([odds, 1]) - (np.log(spread) + surprise**2 / spread) / 2
    estimate = claim + surprise * np.average(1 - noise / spread, weights=np.exp(belief - belief.max()))
    return Accuracy(estimate=min(max(estimate, low), high), low=low, high=high)


def _at_least(hits: int, n: int, claim: float) -> float:
    """Clopper and Pearson's lower bound, lowered towards `claim` as far as that is credible."""
    return float(np.clip(claim, *betaincinv(hits, n - hits + 1, RISKS))) if hits else 0


def class_counts(proba: Floats, estimate: float, audited: Counts, multi_label: bool) -> Counts:
    """The audits' counts, plus those that the model expects once its confidence matches `estimate`."""
    expected = Counts.of(decide(proba, multi_label), _tempered(proba, estimate, multi_label))
    weight = TRUST_PER_CLASS * proba.shape[1] / len(proba)
    return Counts(*(seen + weight * guessed for seen, guessed in zip(audited, expected, strict=True)))


def _tempered(proba: Floats, target: float, multi_label: bool) -> Floats:
    """Sharpened or flattened until the mean confidence is `target`, as far as that can be done."""
    outcomes = np.stack([proba, 1 - proba]) if multi_label else proba.T
    logs = np.log(np.maximum(outcomes, 1e-9), dtype=np.float32, order="C")
    logs -= logs.max(axis=0)
    power = 1.0
    for step in 2.0 ** -np.arange(-1, 9):  # bisects the logarithm of the power
        odds = np.exp(power * logs)
        odds /= odds.sum(axis=0)
        tempered: Floats = odds[0] if multi_label else odds.T
        power *= float(np.exp(step if confidence(tempered, multi_label).mean() < target else -step))
    return tempered
