"""Feature rows: a dense block, quantised where precision allows, beside a sparse one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from querist.features.arrays import Arrays, Floats, Ids


def quantise(dense: Floats) -> tuple[NDArray[np.int8], Floats]:
    """8-bit codes and the scale of each row."""
    scale = (np.abs(dense).max(axis=1, initial=0) / 127).astype(np.float32)
    return np.rint(dense / np.where(scale > 0, scale, 1)[:, None]).astype(np.int8), scale


def unit(rows: Floats) -> Floats:
    """Rows of length one; those of next to no length become zero."""
    lengths = np.sqrt(np.einsum("...d,...d->...", rows, rows))[..., None]
    scaled: Floats = rows / np.where(lengths > 1e-4, lengths, np.inf)
    return scaled


def used_columns(sparse: csr_array) -> Ids:
    used = np.zeros(sparse.shape[1], np.bool_)
    used[sparse.indices] = True
    return np.flatnonzero(used)


def narrowed(sparse: csr_array, columns: Ids) -> csr_array:
    """`sparse[:, columns]`, after a first column that takes all other entries. That saves copying them."""
    place = np.zeros(sparse.shape[1], np.int32)
    place[columns] = np.arange(1, len(columns) + 1)
    parts = sparse.data, place.take(sparse.indices), sparse.indptr
    return csr_array(parts, shape=(sparse.shape[0], len(columns) + 1))


@dataclass(frozen=True)
class Features:
    """Either block may have no columns. Read-only: rows are shared with the table they came from."""

    codes: NDArray[Any]  # (n, d) int8 or float32
    scale: Floats  # (n,), multiplies `codes`
    sparse: csr_array  # (n, v) float32
    views: tuple[int, ...] = ()  # widths of the dense block's parts, if a learner should weigh them

    @classmethod
    def of(
        cls,
        dense: Floats | None = None,
        sparse: Any = None,
        views: Sequence[int] = (),
        *,
        exact: bool = False,
    ) -> Self:
        """The dense block is quantised unless `exact`."""
        rows = len(dense) if dense is not None else sparse.shape[0]
        dense = np.empty((rows, 0), np.float32) if dense is None else dense
        codes, scale = (dense.astype(np.float32), np.ones(rows, np.float32)) if exact else quantise(dense)
        sparse = csr_array((rows, 0) if sparse is None else sparse, dtype=np.float32)
        return cls(codes, scale, sparse, tuple(views))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ids | slice) -> "Features":
        return Features(self.codes[rows], self.scale[rows], self.sparse[rows], self.views)

    @property
    def widths(self) -> tuple[int, ...]:
        """The width of each view. A dense block without views counts as one."""
        return self.views or (self.codes.shape[1],)

    @cached_property
    def dense(self) -> Floats:
        dense = self.codes.astype(np.float32)
        dense *= self.scale[:, None]
        return dense

    @cached_property
    def lengths(self) -> Floats:
        """Each row's Euclidean length, over both blocks."""
        squares = np.einsum("nd,nd->n", self.dense, self.dense).astype(np.float64)
        filled = np.flatnonzero(np.diff(self.sparse.indptr))
        squares[filled] += np.add.reduceat(np.square(self.sparse.data), self.sparse.indptr[filled])
        lengths: Floats = np.sqrt(squares)
        return lengths

    def dot(self, other: "Features") -> Floats:
        """(len(self), len(other)) inner products over both blocks."""
        products: Floats = self.dense @ other.dense.T
        if self.sparse.shape[1]:
            products += (self.sparse @ other.sparse.T).toarray()
        return products

    def arrays(self) -> Arrays:
        return {
            "codes": self.codes,
            "scale": self.scale,
            "data": self.sparse.data,
            "indices": self.sparse.indices.astype(np.int32, copy=False),
            "indptr": self.sparse.indptr.astype(np.int32, copy=False),
            "shape": np.array(self.sparse.shape),
            "views": np.array(self.views, np.int64),
        }

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        parts = arrays["data"], arrays["indices"], arrays["indptr"]
        sparse, views = csr_array(parts, shape=tuple(arrays["shape"])), arrays.get("views", ())
        return cls(arrays["codes"], arrays["scale"], sparse, tuple(map(int, views)))
