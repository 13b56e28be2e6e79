"""The temperature that turns regression outputs into probabilities."""

import numpy as np

from querist.features.arrays import Floats, Mask
from querist.learners.newton import Loss, logistic_loss, minimise

LATEST = 1_000  # labels that the temperature is fitted to
PRIOR_WEIGHT = 4.0  # precision of the prior on its logarithm: more holds it closer to the usual one
# With over 10 classes, the likeliest temperature overrates the top class. This power corrects that.
OVERRATING = 0.06


def sharpness(outputs: Floats, targets: Mask, multi_label: bool) -> float:
    """The factor that makes held-out outputs the likeliest log-odds; few labels leave it near a usual one."""
    outputs, targets = outputs[-LATEST:], targets[-LATEST:]
    classes = targets.shape[1]
    usual = 8.0 if multi_label else 2.5 + 1.5 * float(np.log(classes))

    def loss(log_ratio: Floats) -> Loss:
        factor = usual * np.exp(log_ratio)
        value, gradient, curvature = logistic_loss(factor, outputs[None], targets, multi_label)
        pull = PRIOR_WEIGHT * log_ratio
        return Loss(
            value + float(pull @ log_ratio) / 2,
            factor * gradient + pull,
            factor**2 * curvature + PRIOR_WEIGHT,
        )

    factor = usual * float(np.exp(minimise(loss, np.zeros(1)).mean[0]))
    return factor if multi_label else factor * min(1, float((classes / 10) ** -OVERRATING))
