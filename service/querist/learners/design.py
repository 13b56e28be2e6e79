"""The default learner's kernel."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Floats, Ids
from querist.features.matrix import Features, narrowed, unit, used_columns

NOISE = 0.25  # variance of a target, where a typical row has unit length
CONSTANT = 0.02  # prior variance of the intercept
EXACT_UP_TO = 8192  # labels; with more, the kernel is linear and never written out
LOCALITY = 1.0  # weight of the local kernel, from 64 classes on


def local_kernel(directions: Floats, others: Floats) -> Floats:
    """The cubed cosines of unit rows."""
    cosines: Floats = directions @ others.T
    cosines *= np.square(cosines)
    return cosines


@dataclass(frozen=True)
class Design:
    """The labelled rows at a common scale, with only the sparse columns that they use."""

    dense: Floats
    sparse: csr_array
    columns: Ids
    length: float  # what the features were divided by
    locality: float  # weight of the kernel's local part
    directions: Floats  # of the dense rows, if there is such a part

    @classmethod
    def of(cls, features: Features, classes: int) -> Self:
        # The scale comes from the first labels, so that later ones leave the factor valid.
        first = features.lengths[: 1 << max(min(len(features), 64).bit_length() - 1, 0)]
        length = float(np.median(first[first > 0])) if first.any() else 1.0
        factors = (1 / np.maximum(length, features.lengths / 8)).astype(np.float32)  # reins in outliers
        columns = used_columns(features.sparse)
        sparse = narrowed(features.sparse, columns)
        sparse.data = sparse.data * np.repeat(factors, np.diff(sparse.indptr))
        # Many classes are small clusters, which a linear kernel blurs.
        locality = LOCALITY * float(np.interp(np.log2(classes), (3, 6), (0, len(features) <= EXACT_UP_TO)))
        directions = unit(features.dense[: len(features) if locality else 0] / length)
        return cls(features.dense * factors[:, None], sparse, columns, length, locality, directions)

    def kernel(self, start: int, end: int) -> Floats:
        """(end, end - start): the rows before `end` against those from `start`."""
        earlier = self.sparse[:end] if end < len(self.dense) else self.sparse
        products: Floats = self.dense[:end] @ self.dense[start:end].T + CONSTANT
        products += earlier @ self.sparse[start:end].T.toarray(order="C")
        if self.locality:
            products += self.locality * local_kernel(self.directions[:end], self.directions[start:end])
        return products

    def part(self, rows: slice) -> Self:
        return replace(self, dense=self.dense[rows], sparse=self.sparse[rows])

    def covary(self, dual: Floats) -> Floats:
        """(kernel + noise) @ dual, without the kernel."""
        products: Floats = self.dense @ (self.dense.T @ dual) + self.sparse @ (self.sparse.T @ dual)
        products += CONSTANT * dual.sum(axis=0) + NOISE * dual
        return products
