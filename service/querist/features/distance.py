"""Distances between feature rows.

They are computed in double precision and rounded to single, so that they do not depend on which
other rows were computed with them.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from querist.features.arrays import Floats
from querist.features.matrix import Features

Metric = Annotated[Literal["cosine", "euclidean"], Field(description="How distance is measured")]
BLOCK = 2**21  # numbers in memory at a time


def _widen(features: Features) -> tuple[Floats, csr_array, Floats]:
    """Both blocks, and each row's squared length."""
    dense = features.codes * features.scale.astype(np.float64)[:, None]
    sparse = features.sparse.astype(np.float64)
    squares = csr_array((sparse.data**2, sparse.indices, sparse.indptr), shape=sparse.shape).sum(axis=1)
    return dense, sparse, np.einsum("ij,ij->i", dense, dense) + squares


def distances(features: Features, others: Features, metric: str) -> Iterator[Floats]:
    """(features, others) in blocks of rows; at least one block."""
    other_dense, other_sparse, other_squares = _widen(others)
    by_column = other_sparse.T.tocsr()
    size = max(1, BLOCK // max(len(others), features.codes.shape[1], 1))
    for start in range(0, max(len(features), 1), size):
        dense, sparse, squares = _widen(features if len(features) <= size else features[start : start + size])
        products = (sparse @ by_column).toarray() if sparse.nnz else np.zeros((len(dense), len(others)))
        if dense.shape[1]:
            products += dense @ other_dense.T
        if metric == "cosine":
            products /= np.sqrt(np.where(squares > 0, squares, 1))[:, None]
            products /= np.sqrt(np.where(other_squares > 0, other_squares, 1))
            apart = 1 - products
            apart[apart < 1e-9] = 0
        else:
            apart = squares[:, None] + other_squares
            close = products > (0.5 - 1e-12) * apart
            apart -= 2 * products
            apart[close] = 0
            np.sqrt(apart, out=apart)
        yield apart.astype(np.float32)
