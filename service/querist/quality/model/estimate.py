"""Accuracy: counted where a person has answered, and elsewhere the model's confidence, checked by audits."""

import numpy as np

from querist.features.arrays import Floats, Mask
from querist.quality.evidence.intervals import FEWEST_AUDITS, is_measurable, pool_interval
from querist.quality.evidence.predicted import Predicted
from querist.quality.evidence.uncertain import right_interval, share_right
from querist.schemas.quality import Accuracy

# Standard deviations of confidence less accuracy, usual and gross. Larger ones follow the audits sooner,
# noise included. They shape the estimate only, never the interval.
MISCALIBRATION = np.array([0.03, 0.25])


def confidence(proba: Floats, multi_label: bool) -> Floats:
    """The probability that each prediction is right."""
    return np.asarray(np.maximum(proba, 1 - proba).prod(axis=1) if multi_label else proba.max(axis=1))


def accuracy(predicted: Predicted) -> Accuracy | None:
    right, others = predicted.right, predicted.others
    if not is_measurable(predicted.sampled.sum(), len(right), others):
        return None
    if (evidence := predicted.evidence) is not None:  # a model that learnt wrong labels underrates itself
        least, most = right_interval(evidence, predicted.sampled, predicted.unknown, others)
        share = share_right(
            evidence[:, predicted.sampled] if predicted.sampled.sum() >= FEWEST_AUDITS else evidence
        )
        return Accuracy(estimate=np.clip(share, least, most), low=least, high=most)
    claim, corrected = accuracy_on_rest(predicted)
    guess, estimate = ((right.sum() + others * each) / predicted.size for each in (claim, corrected))
    low, high = pool_interval(right, ~right, predicted.sampled, predicted.unknown, others, guess)
    return Accuracy(estimate=np.clip(estimate, low, high), low=low, high=high)


def accuracy_on_rest(predicted: Predicted) -> tuple[float, float]:
    """On the documents without a person's label: what the model claims, and that corrected by the audits."""
    if not len(predicted.rest):
        return (float(predicted.right.mean()),) * 2
    claim = float(confidence(predicted.rest, predicted.multi_label).mean())
    audits = predicted.audits
    claimed = confidence(predicted.proba[audits], predicted.multi_label)
    calibrated = predicted.calibrated and predicted.evidence is None
    return claim, min(max(claim + _correction(claimed, predicted.right[audits], calibrated), 0), 1)


def _correction(claimed: Floats, right: Mask, calibrated: bool) -> float:
    """As much of the audits' surprise as is likely to be more than noise."""
    if not (n := len(right)):
        return 0
    surprise = float(np.mean(right - claimed))
    noise = (np.square(right - claimed - surprise).sum() + 0.5) / (n + 2) / n
    spread = MISCALIBRATION**2 + noise
    odds = 9 if calibrated else 1 / 9
    belief = np.log([odds, 1]) - (np.log(spread) + surprise**2 / spread) / 2
    return surprise * float(np.average(1 - noise / spread, weights=np.exp(belief - belief.max())))
