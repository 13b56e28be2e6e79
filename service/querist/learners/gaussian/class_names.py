"""What the class names suggest before any label, and how far the labels bear that out."""

import numpy as np

from querist.features.arrays import Floats
from querist.learners.scores import probabilities

USUAL_TRUST = 0.8  # in the names, before any label
TRUST_SPREAD = 0.4  # its standard deviation: more lets fewer labels overrule the names


def suggested(fits: Floats, multi_label: bool) -> Floats:
    """The regression targets that the names suggest, from (n, classes) products with the documents."""
    classes = fits.shape[1]
    odds = 2 * fits - 2 - float(np.log(classes)) if multi_label else fits
    return np.asarray(probabilities(odds, multi_label) - 1 / (classes + multi_label))


def trust_in(prior: Floats, dual: Floats, prior_dual: Floats) -> float:
    """The posterior mean of the weight of `prior`, the names' suggestion, given its dual and the labels'."""
    classes = dual.shape[1]
    firmness = max(classes - 1, 1) / classes**2 / TRUST_SPREAD**2
    agreement, size = float(np.vdot(prior, dual)), float(np.vdot(prior, prior_dual))
    return max(0, (agreement + firmness * USUAL_TRUST) / (size + firmness))
