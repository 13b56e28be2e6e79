"""The temperature that turns regression outputs into probabilities."""

import numpy as np

from querist.features.arrays import Floats, Mask
from querist.learners.model import probabilities

LATEST = 1_000  # labels that count
PRIOR_WEIGHT = 4.0


def sharpness(outputs: Floats, targets: Mask, multi_label: bool) -> float:
    """The factor that makes held-out outputs the likeliest log-odds; few labels leave it near a usual one."""
    outputs, targets = outputs[-LATEST:], targets[-LATEST:]
    classes = targets.shape[1]
    factor = usual = 8.0 if multi_label else 2.5 + 1.5 * float(np.log(classes))
    observed = float(outputs[targets].sum())
    for _ in range(4):
        expected = probabilities(factor * outputs, multi_label) * outputs
        means = expected if multi_label else expected.sum(axis=1)
        variance = float(np.vdot(expected, outputs) - np.vdot(means, means))
        slope = factor * (observed - float(means.sum())) - PRIOR_WEIGHT * np.log(factor / usual)
        factor *= float(np.exp(np.clip(slope / (factor**2 * variance + PRIOR_WEIGHT), -1, 0.7)))
    # With many classes, the likeliest factor overrates the top one.
    return factor if multi_label else factor * min(1, float((classes / 10) ** -0.06))
