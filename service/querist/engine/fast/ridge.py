"""Ridge regressions of a model's scores, on terms and on embeddings."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Floats

RIDGE = 0.7  # less follows the sample's rare terms more closely
STEPS = 15  # of conjugate gradients; more change next to no label


class Linear(NamedTuple):
    weights: Floats
    intercept: Floats

    def __call__(self, rows: csr_array | Floats) -> Floats:
        return np.asarray(rows @ self.weights + self.intercept)


def sparse_ridge(terms: csr_array, targets: Floats) -> Linear:
    """By conjugate gradients on the dual, for all columns at once: SciPy's takes one."""
    intercept = targets.mean(axis=0)
    residual = (targets - intercept).astype(np.float32)
    dual, direction, squares = np.zeros_like(residual), residual.copy(), np.square(residual).sum(axis=0)
    for _ in range(STEPS):
        product = terms @ (terms.T @ direction) + RIDGE * direction
        step = squares / np.maximum((direction * product).sum(axis=0), 1e-20)
        dual += step * direction
        residual -= step * product
        before, squares = squares, np.square(residual).sum(axis=0)
        direction = residual + squares / np.maximum(before, 1e-20) * direction
    return Linear(terms.T @ dual, intercept)


def dense_ridge(vectors: Floats, targets: Floats) -> Linear:
    centred = vectors - (centre := vectors.mean(axis=0))
    gram = centred.T @ centred + RIDGE * np.eye(len(centre))
    weights = np.linalg.solve(gram, centred.T @ targets.astype(np.float32))
    return Linear(weights, targets.mean(axis=0) - centre @ weights)
