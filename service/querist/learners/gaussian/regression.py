"""The function that the default learner fits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from querist.features.arrays import Floats
from querist.features.matrix import Features, unit
from querist.learners.gaussian.kernel import Kernel, local_kernel
from querist.learners.linear_function import CHUNK, Linear, dense_products

SPARSE_WEIGHTS = 2**21  # the most that a model keeps: 8 MB


@dataclass(frozen=True)
class Regression(Linear):
    """A linear part, plus a pull from nearby labelled documents."""

    directions: Floats  # (labels, width of the first view); no rows with few classes
    pulls: Floats  # (labels, classes)

    @classmethod
    def from_dual(cls, kernel: Kernel, dual: Floats) -> Self:
        dense, sparse = kernel.dense_weights(dual), kernel.sparse_weights(dual)
        pulls = kernel.weights.local * dual[: len(kernel.directions)]
        bias = kernel.weights.constant * dual.sum(axis=0)
        return cls(dense, kernel.columns, sparse, bias, kernel.directions, pulls)

    def scores(self, features: Features, extra: Floats | None = None) -> Floats:
        """(n, classes), followed by the dense block's products with any `extra` columns."""
        classes = len(self.bias)
        scores = dense_products(features, self.dense if extra is None else np.hstack([self.dense, extra]))
        if len(self.directions):
            for start in range(0, len(features), CHUNK):
                part = slice(start, start + CHUNK)
                directions = unit(features.codes[part, : self.directions.shape[1]].astype(np.float32))
                scores[part, :classes] += local_kernel(directions, self.directions) @ self.pulls
        scores[:, :classes] += self.sparse_scores(features)
        return scores

    def plus(self, step: Self) -> Self:
        """The sum with a regression that has the same directions."""
        columns = np.union1d(self.columns, step.columns)
        sparse = np.zeros((1 + len(columns), len(self.bias)), np.float32)
        for each in (self, step):
            sparse[1 + np.searchsorted(columns, each.columns)] += each.sparse[1:]
        dense, bias, pulls = self.dense + step.dense, self.bias + step.bias, self.pulls + step.pulls
        return replace(self, dense=dense, columns=columns, sparse=sparse, bias=bias, pulls=pulls)

    def pruned(self) -> Self:
        """Without the weakest sparse columns, if there is no room for all."""
        room = SPARSE_WEIGHTS // len(self.bias)
        if len(self.columns) <= room:
            return self
        kept = np.sort(np.argsort(-np.abs(self.sparse[1:]).max(axis=1), kind="stable")[:room])
        return replace(self, columns=self.columns[kept], sparse=self.sparse[np.append(0, kept + 1)])
