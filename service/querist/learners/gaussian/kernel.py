"""The default learner's kernel: a weighted sum over the views of a document."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Floats, Ids
from querist.features.matrix import Features, narrowed, unit, used_columns

NOISE = 0.5  # variance of a target, where a typical row has unit length; more smooths over wrong labels
OUTLIER = 8  # a labelled row longer than so many typical ones is scaled down, or it would dominate the fit


def local_kernel(directions: Floats, others: Floats) -> Floats:
    """The cubed cosines of unit rows. It separates small clusters, which a linear kernel blurs."""
    cosines: Floats = directions @ others.T
    cosines *= np.square(cosines)
    return cosines


@dataclass(frozen=True)
class Weights:
    """The weight of each part of the kernel. Equal weights give equal kernels."""

    length: float  # of a typical row
    views: tuple[float, ...]  # of the dense block's views
    terms: float  # of the sparse block
    local: float  # of the local kernel, which reads the first view
    constant: float  # the prior variance of the intercept

    @classmethod
    def of(cls, numbers: Floats) -> Self:
        length, *views, terms, local, constant = numbers.tolist()
        return cls(length, tuple(views), terms, local, constant)

    def numbers(self) -> Floats:
        return np.array([self.length, *self.views, self.terms, self.local, self.constant])


@dataclass(frozen=True)
class Kernel:
    """Rows scaled so that their inner products are the kernel's linear part."""

    weights: Weights
    dense: Floats
    sparse: csr_array  # an empty column, then `columns`, as `narrowed` gives them
    columns: Ids  # of the features' sparse block
    stretch: Floats  # what each dense column was multiplied by
    directions: Floats  # of the first view; no rows without a local kernel

    @classmethod
    def of(cls, features: Features, weights: Weights) -> Self:
        factors = OUTLIER / np.maximum(OUTLIER, features.lengths / weights.length).astype(np.float32)
        columns = used_columns(features.sparse)
        sparse = narrowed(features.sparse, columns)
        scale = np.float32(weights.terms**0.5 / weights.length)
        sparse.data = sparse.data * np.repeat(factors * scale, np.diff(sparse.indptr))
        stretch = (np.repeat(np.sqrt(weights.views), features.widths) / weights.length).astype(np.float32)
        dense = features.dense * stretch
        dense *= factors[:, None]
        first = features.dense[: len(features) if weights.local else 0, : features.widths[0]]
        return cls(weights, dense, sparse, columns, stretch, unit(first / np.float32(weights.length)))

    def __len__(self) -> int:
        return len(self.dense)

    def __getitem__(self, rows: slice) -> Self:
        if rows.indices(len(self)) == (0, len(self), 1):
            return self
        parts = self.dense[rows], self.sparse[rows], self.directions[rows]
        return replace(self, dense=parts[0], sparse=parts[1], directions=parts[2])

    def between(self, other: Self) -> Floats:
        """The (len(self), len(other)) kernel matrix. Both must be slices of one `Kernel`."""
        products: Floats = self.dense @ other.dense.T + self.weights.constant
        products += self.term_products(other)
        if self.weights.local:
            products += self.weights.local * local_kernel(self.directions, other.directions)
        return products

    def term_products(self, other: Self) -> Floats:
        if len(other) <= 16:  # the usual case of a few new labels, which is faster dense
            return np.asarray(self.sparse @ other.sparse.T.toarray(order="C"))
        return np.asarray((self.sparse @ other.sparse.T).toarray())

    def dense_weights(self, dual: Floats) -> Floats:
        """(dimensions, classes): the weights that the dual gives the unscaled dense block."""
        return np.asarray(self.dense.T @ dual * self.stretch[:, None])

    def sparse_weights(self, dual: Floats) -> Floats:
        """(1 + columns, classes): the same for the sparse block."""
        return np.asarray(self.sparse.T @ (dual * np.float32(self.weights.terms**0.5 / self.weights.length)))
