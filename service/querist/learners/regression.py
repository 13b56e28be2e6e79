"""The function that the default learner fits."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from querist.features.arrays import Floats, Ids
from querist.features.matrix import Features, narrowed, unit
from querist.learners.kernel import Kernel, local_kernel

CHUNK = 256  # rows that are scored at a time, within the processor's cache
SPARSE_WEIGHTS = 2**21  # the most that a model keeps: 8 MB


@dataclass(frozen=True)
class Regression:
    """A linear part, plus a pull from nearby labelled documents."""

    dense: Floats  # (dimensions, classes)
    columns: Ids  # the sparse ones that have weights, ascending
    sparse: Floats  # (1 + columns, classes), the first row zero
    bias: Floats
    directions: Floats  # (labels, width of the first view); no rows with few classes
    pulls: Floats  # (labels, classes)

    @classmethod
    def of(cls, kernel: Kernel, dual: Floats) -> Self:
        dense, sparse = kernel.dense_weights(dual), kernel.sparse_weights(dual)
        pulls = kernel.weights.local * dual[: len(kernel.directions)]
        bias = kernel.weights.constant * dual.sum(axis=0)
        return cls(dense, kernel.columns, sparse, bias, kernel.directions, pulls)

    def outputs(self, features: Features, extra: Floats | None = None) -> Floats:
        """(n, classes), followed by the dense block's products with any `extra` columns."""
        classes = len(self.bias)
        dense = self.dense if extra is None else np.hstack([self.dense, extra])
        outputs = np.empty((len(features), dense.shape[1]), np.float32)
        for start in range(0, len(features), CHUNK):
            part = slice(start, start + CHUNK)
            codes = features.codes[part].astype(np.float32)
            outputs[part] = codes @ dense * features.scale[part, None]
            if len(self.directions):
                directions = unit(codes[:, : self.directions.shape[1]])
                outputs[part, :classes] += local_kernel(directions, self.directions) @ self.pulls
        outputs[:, :classes] += narrowed(features.sparse, self.columns) @ self.sparse + self.bias
        return outputs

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
