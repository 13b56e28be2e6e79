"""Kernel ridge regression that grows by one label at the cost of one pass over its factor."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.random import default_rng
from scipy.linalg.lapack import spotrf, strtri
from scipy.sparse import csr_array

from querist.arrays import NO_IDS, Floats, Ids
from querist.features.matrix import Features, narrowed, unit, used_columns

NOISE = 0.25  # variance of a target, where a typical row has unit length
CONSTANT = 0.02  # prior variance of the intercept
BLOCK = 128  # rows of the factor that are stored together
EXACT_UP_TO = 8192  # labels; the factor then takes 130 MB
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

    def covary(self, dual: Floats) -> Floats:
        """(kernel + noise) @ dual, without the kernel."""
        products: Floats = self.dense @ (self.dense.T @ dual) + self.sparse @ (self.sparse.T @ dual)
        products += CONSTANT * dual.sum(axis=0) + NOISE * dual
        return products


@dataclass(frozen=True)
class Ridge:
    """`dual` solves (kernel + noise) @ dual = targets."""

    rows: Ids = field(default_factory=lambda: NO_IDS)
    kernel: tuple[float, float] = 0, 0  # the design's length and locality
    targets: Floats = field(default_factory=lambda: np.empty((0, 0)))
    dual: Floats = field(default_factory=lambda: np.empty((0, 0)))
    precision: Floats = field(default_factory=lambda: np.empty(0))  # diagonal of the matrix's inverse
    blocks: tuple[Floats, ...] = ()  # its inverse Cholesky factor, up to the diagonal; models share them

    def refit(self, rows: Ids, design: Design, targets: Floats) -> "Ridge":
        """Keeps the factor of the rows that both have in front."""
        if len(rows) > EXACT_UP_TO:
            return Ridge(NO_IDS, (0, 0), targets[:0], *_iterate(design, targets))
        kernel = design.length, design.locality
        shared = min(len(rows), len(self.rows)) if kernel == self.kernel else 0
        shared = int(np.append(rows[:shared] != self.rows[:shared], True).argmax())
        blocks = [
            block[: shared - i * BLOCK, :shared] for i, block in enumerate(self.blocks) if i * BLOCK < shared
        ]
        while (start := sum(map(len, blocks))) < len(rows):
            _extend(blocks, design.kernel(start, min(start - start % BLOCK + BLOCK, len(rows))))

        dual, precision, done = np.zeros_like(targets), np.zeros(len(rows), np.float32), 0
        same = self.dual.shape == (shared, targets.shape[1])
        if same and np.abs(targets[:shared] - self.targets).max(initial=0) < 1e-5:
            dual[:shared], precision[:shared], done = self.dual, self.precision, shared
        for i in range(done // BLOCK, len(blocks)):
            new = blocks[i][max(done - i * BLOCK, 0) :]
            end = new.shape[1]
            dual[:end] += new.T @ (new @ targets[:end])
            precision[:end] += np.einsum("ij,ij->j", new, new)
        return Ridge(rows, kernel, targets, dual, precision, tuple(blocks))


def _extend(blocks: list[Floats], kernel: Floats) -> None:
    """Appends the factor's rows for the kernel's columns."""
    count = kernel.shape[1]
    start = len(kernel) - count
    residual = kernel[start:] + NOISE * np.eye(count, dtype=np.float32)
    solved = np.zeros((start, count), np.float32)
    for block in blocks:
        part = block @ kernel[: block.shape[1]]
        residual -= part.T @ part
        solved[: block.shape[1]] += block.T @ part
    corner = strtri(spotrf(residual, lower=True)[0], lower=True)[0]
    kept = start % BLOCK
    last = np.zeros((kept + count, start + count), np.float32)
    if kept:
        last[:kept, :start] = blocks.pop()
    last[kept:, :start], last[kept:, start:] = -corner @ solved.T, corner
    blocks.append(last)


def _iterate(design: Design, targets: Floats) -> tuple[Floats, Floats]:
    """The dual by conjugate gradients, and the mean precision from a random probe (Hutchinson, 1989)."""
    probe = default_rng(0).choice(np.array([-1, 1], np.float32), len(targets))
    residual = np.column_stack([targets, probe])
    dual, direction = np.zeros_like(residual), residual.copy()
    error = first = np.square(residual).sum(axis=0) + 1e-9
    for _ in range(200):
        moved = design.covary(direction)
        step = error / (np.einsum("nc,nc->c", direction, moved) + 1e-9)
        dual += step * direction
        residual -= step * moved
        error, before = np.square(residual).sum(axis=0) + 1e-20, error
        if error.sum() < 1e-4 * first.sum():
            break
        direction = residual + error / before * direction
    return dual[:, :-1], np.full(len(dual), probe @ dual[:, -1] / len(dual))
