"""Fits the weights of a document's views to the labels, by marginal likelihood under a prior.

They are fitted to the first labels only, and again whenever those have grown by a share. So most rounds
keep their kernel, and its factor, and the weights depend on nothing but the label log.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from querist.features.arrays import Floats
from querist.features.matrix import Features
from querist.learners.gaussian.kernel import NOISE, Kernel, Weights, local_kernel

# The numbers of labels at which the weights are fitted. A fit costs their cube.
REFITS = 1, 2, 4, 8, 12, 16, 22, 30, 40, 50, 70, 100, 140, 200, 280, 400, 560
STEPS = 10  # of the fixed point, each a matrix inverse
PRIOR = 1.0  # the prior's strength, in degrees of freedom: less adapts sooner, and follows chance
# The intercept's prior variance with two classes; it falls with their square. More learns skewed classes
# sooner, and also a chance imbalance among the first labels.
CONSTANT = 1.2
LOCALITY = 1.0  # the local kernel's weight before any label: none up to 8 classes, rising to this at 64
MULTI_LABEL_SIGNAL = 2.0  # scarce positives are shrunk less, or they would stay below the threshold


def labels_used(labels: int) -> int:
    return max((count for count in REFITS if count <= labels), default=0)


def fit_weights(features: Features, targets: Floats, multi_label: bool) -> Weights:
    """The weights for these centred targets. With no labels, a view counts by its length in the features."""
    lengths, classes = features.lengths, targets.shape[1]
    length = float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0
    signal = MULTI_LABEL_SIGNAL if multi_label else 1.0
    local = signal * LOCALITY * float(np.interp(np.log2(classes), (3, 6), (0, 1)))
    constant = CONSTANT * 4 / classes**2
    usual = Weights(length / signal**0.5, (1.0,) * len(features.widths), 1.0, local, constant)
    if not features.views or len(features) < 2:
        return usual
    kernel = Kernel.of(features, usual)
    parts: list[Floats] = [view @ view.T for view in np.hsplit(kernel.dense, np.cumsum(features.widths)[:-1])]
    parts.append(kernel.term_products(kernel))
    parts.append(local * local_kernel(kernel.directions, kernel.directions) if local else 0 * parts[0])
    *views, terms, locality = _likeliest(np.array(parts), targets, constant).tolist()
    return replace(usual, views=tuple(views), terms=terms, local=local * locality)


def _likeliest(parts: Floats, targets: Floats, constant: float) -> Floats:
    """A factor for each of the (parts, n, n) kernels, by MacKay's fixed point under a gamma prior.

    The total variance is held fixed. Chosen queries are hard, so a free fit would take them all for noise.
    """
    count, identity = len(targets), np.eye(len(targets), dtype=np.float32)
    evidence = max(targets.shape[1] - 1, 1)  # each further class is an independent observation
    flat, sizes = parts.reshape(len(parts), -1), np.einsum("pnn->p", parts) + 1e-9
    factors = np.ones(len(parts), np.float32)
    for _ in range(STEPS):
        covariance = (factors @ flat).reshape(count, count) + constant + NOISE * identity
        inverse = cho_solve(cho_factor(covariance, check_finite=False), identity, check_finite=False)
        dual = inverse @ targets
        # What each part explains, at the likeliest overall variance, against the freedom that it takes.
        explained = flat @ (dual @ dual.T).ravel() * count / (np.vdot(dual, targets) + 1e-9)
        freedom = flat @ inverse.ravel()
        factors = (evidence * factors * explained + PRIOR) / (evidence * freedom + PRIOR)
        factors *= sizes.sum() / (factors @ sizes)
    # Coarse steps, so that a corrected label or a rounding error seldom changes the kernel.
    return np.asarray(2 ** (np.rint(3 * np.log2(factors)) / 3))
