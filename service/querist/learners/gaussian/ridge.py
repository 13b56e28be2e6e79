"""Kernel ridge regression that grows by one label at the cost of one pass over its factor."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg.lapack import spotrf, strtri

from querist.features.arrays import NO_IDS, Floats, Ids
from querist.learners.gaussian.kernel import NOISE, Kernel, Weights

BLOCK = 128  # rows of the factor that are stored together: a new label copies one block


@dataclass(frozen=True)
class Ridge:
    """`dual` solves (kernel + noise) @ dual = targets."""

    rows: Ids = field(default_factory=lambda: NO_IDS)  # with `targets`: what a later fit may build on
    weights: Weights | None = None
    targets: Floats = field(default_factory=lambda: np.empty((0, 0)))
    dual: Floats = field(default_factory=lambda: np.empty((0, 0)))
    precision: Floats = field(default_factory=lambda: np.empty(0))  # diagonal of the matrix's inverse
    blocks: tuple[Floats, ...] = ()  # its inverse Cholesky factor, up to the diagonal; models share them

    def refit(self, rows: Ids, kernel: Kernel, targets: Floats) -> "Ridge":
        """Solve for these labels, reusing the factor of the leading rows that have not changed."""
        shared = min(len(rows), len(self.rows)) if kernel.weights == self.weights else 0
        shared = int(np.append(rows[:shared] != self.rows[:shared], True).argmax())
        blocks = [
            block[: shared - i * BLOCK, :shared] for i, block in enumerate(self.blocks) if i * BLOCK < shared
        ]
        while (start := sum(map(len, blocks))) < len(rows):
            end = min(start - start % BLOCK + BLOCK, len(rows))
            _extend(blocks, kernel[:end].between(kernel[start:end]))

        dual, precision, done = np.zeros_like(targets), np.zeros(len(rows), np.float32), 0
        if len(self.rows) == shared and self._solves(targets[:shared]):
            dual[:shared], precision[:shared], done = self.dual, self.precision, shared
        for i in range(done // BLOCK, len(blocks)):
            new = blocks[i][max(done - i * BLOCK, 0) :]
            end = new.shape[1]
            dual[:end] += new.T @ (new @ targets[:end])
            precision[:end] += np.einsum("ij,ij->j", new, new)
        return Ridge(rows, kernel.weights, targets, dual, precision, tuple(blocks))

    def whiten(self, products: Floats) -> Floats:
        """Turns a (rows, n) kernel into columns whose products are the covariance that the rows explain."""
        return np.vstack([products[:0], *(block @ products[: block.shape[1]] for block in self.blocks)])

    def _solves(self, targets: Floats) -> bool:
        return self.targets.shape == targets.shape and np.abs(targets - self.targets).max(initial=0) < 1e-5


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
