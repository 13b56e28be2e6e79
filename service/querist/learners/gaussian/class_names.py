"""What the class names suggest before any label, and how far the labels bear that out."""

import numpy as np

from querist.features.arrays import Floats
from querist.features.matrix import Features
from querist.learners.model import Training, probabilities

USUAL_TRUST = 0.8  # in the names, before any label
TRUST_SPREAD = 0.4  # its standard deviation: more lets fewer labels overrule the names
FIRMNESS = 20.0  # labels at which the views' usual weights for the names count as much as the evidence


def suggested(fits: Floats, multi_label: bool) -> Floats:
    """Class shares less their even value, from how well each name fits."""
    classes = fits.shape[1]
    odds = 2 * fits - 2 - float(np.log(classes)) if multi_label else 0.8 * classes**0.15 * fits
    return np.asarray(probabilities(odds, multi_label) - 1 / (classes + multi_label))


def trust_in(prior: Floats, dual: Floats, prior_dual: Floats) -> float:
    """The posterior mean of the weight of what the names suggest."""
    classes = dual.shape[1]
    firmness = max(classes - 1, 1) / classes**2 / TRUST_SPREAD**2
    agreement, size = float(np.vdot(prior, dual)), float(np.vdot(prior, prior_dual))
    return max(0, (agreement + firmness * USUAL_TRUST) / (size + firmness))


def name_weights(training: Training, features: Features, targets: Floats) -> Floats:
    """A factor for each view's opinion of the names, by how well that predicts these labels."""
    usual = np.ones(len(features.widths), np.float32)
    if training.names is None or len(usual) < 2 or not len(targets):
        return usual
    bounds = np.cumsum(features.widths)[:-1]
    pairs = zip(np.hsplit(features.dense, bounds), np.hsplit(training.names.dense, bounds), strict=True)
    fits = np.array([(view @ names.T).ravel() for view, names in pairs])
    gram = fits @ fits.T
    size = np.sqrt(gram.diagonal() / fits.shape[1]) + 1e-6
    agreement = fits @ targets.ravel() / (targets.std() + 1e-6)
    ridge = FIRMNESS * targets.shape[1] * np.diag(size**2)
    # Ridge regression towards a usual correlation of one half, rescaled to keep the spread of the fits.
    weights = np.linalg.solve(gram + ridge, agreement + ridge @ usual * 0.5).clip(0)
    weights *= np.sqrt((usual @ gram @ usual) / (weights @ gram @ weights + 1e-9))
    return weights.astype(np.float32) if weights @ size > 1e-3 else usual
