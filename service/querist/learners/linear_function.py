"""A linear function of the features, which most learners' models are built on."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from querist.features.arrays import NO_IDS, Arrays, Floats, Ids
from querist.features.matrix import Features, narrowed

CHUNK = 256  # rows whose dense block, as floats, fits the processor's cache


@dataclass(frozen=True)
class Linear:
    dense: Floats  # (dimensions, outputs)
    columns: Ids  # the sparse columns that have weights, ascending
    sparse: Floats  # (1 + columns, outputs); the first row is zero, and stands for all other columns
    bias: Floats  # (outputs,)

    @classmethod
    def of(cls, dense: Floats, columns: Ids, sparse: Floats, bias: Floats) -> Self:
        """From sparse weights without the row of zeros."""
        return cls(dense, columns, np.pad(sparse, ((1, 0), (0, 0))), bias)

    def scores(self, features: Features) -> Floats:
        """(n, outputs)"""
        return dense_products(features, self.dense) + self.sparse_scores(features)

    def sparse_scores(self, features: Features) -> Floats:
        """The bias, plus the sparse block's part of the scores."""
        rows = features.sparse
        if not len(self.columns):
            return self.bias
        if rows.nnz < rows.shape[1] * len(self.bias):  # renumbering the entries is then the lesser work
            return np.asarray(narrowed(rows, self.columns) @ self.sparse + self.bias)
        weights = np.zeros((rows.shape[1], len(self.bias)), np.float32)
        weights[self.columns] = self.sparse[1:]
        return np.asarray(rows @ weights + self.bias)

    def dense_only(self) -> Self:
        """Without the sparse weights, which take most of the time on long texts."""
        return replace(self, columns=NO_IDS, sparse=self.sparse[:1])

    def arrays(self) -> Arrays:
        return dict(vars(self))


def dense_products(features: Features, weights: Floats) -> Floats:
    """`features.dense @ weights`, without holding the whole block as floats."""
    products = np.empty((len(features), weights.shape[1]), np.float32)
    for start in range(0, len(features), CHUNK):
        rows = slice(start, start + CHUNK)
        products[rows] = features.codes[rows].astype(np.float32) @ weights
    products *= features.scale[:, None]
    return products
