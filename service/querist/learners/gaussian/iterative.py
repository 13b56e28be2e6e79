"""Kernel ridge regression on too many labels for a Cholesky factor, at a cost that is linear in them.

The labels of the last checkpoint are solved for by conjugate gradients, with the local kernel approximated
through a few of the rows (Nyström). Labels that were added, corrected or withdrawn since then move that
solution by one small step. The log fixes the checkpoint, so a warm and a cold worker fit the same model.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import default_rng
from scipy.sparse.linalg import LinearOperator, cg

from querist.features.arrays import Floats, Ids
from querist.features.columns import weigh_columns
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.learners.gaussian.kernel import NOISE, Kernel, Weights, local_kernel
from querist.learners.gaussian.regression import Regression
from querist.learners.model import CHECKPOINT_EVERY

CENTRES = 1024  # rows that stand for the local kernel: 512 lose 1.5 points on Banking77, and halve the time
CENTRE_PRODUCTS = 2**25  # of centres and rows, at most; each takes 4 bytes
TOLERANCE = 0.01  # of the residual's length, beside the targets'
ITERATIONS = 100
KEPT = 3  # solutions in memory, so that the quality figures' own fits do not evict that of the rounds


class Labels(NamedTuple):
    rows: Ids
    targets: Floats  # centred

    def equals(self, other: "Labels") -> bool:
        return all(map(np.array_equal, self, other))

    def places(self, rows: Ids) -> Ids:
        """The place of each of these rows among the labels, or -1."""
        places = np.full(max(rows.max(), self.rows.max(initial=0)) + 1, -1)
        places[self.rows] = np.arange(len(self.rows))
        return places[rows]

    def changes_to(self, other: "Labels") -> int:
        """How many labels were added, corrected or withdrawn."""
        places = self.places(other.rows)
        old = places >= 0
        kept = (self.targets[places[old]] == other.targets[old]).all(axis=1)
        return int((~old).sum()) + len(self.rows) - len(np.unique(places[old][kept]))


@dataclass(frozen=True)
class Basis:
    """The kernel's dense, constant and local parts as explicit columns."""

    centres: Floats  # directions
    mix: Floats  # (centres, centres)

    @classmethod
    def of(cls, kernel: Kernel) -> Self:
        count = min(len(kernel.directions), CENTRES, CENTRE_PRODUCTS // len(kernel))
        centres = kernel.directions[np.linspace(0, len(kernel) - 1, count, dtype=int)]
        values, vectors = np.linalg.eigh(local_kernel(centres, centres))
        return cls(centres, vectors * np.sqrt(kernel.weights.local / values.clip(0.01), dtype=np.float32))

    def columns(self, kernel: Kernel) -> Floats:
        parts = [kernel.dense, np.full((len(kernel), 1), kernel.weights.constant**0.5, np.float32)]
        if len(self.centres):
            parts.append(local_kernel(kernel.directions, self.centres) @ self.mix)
        return np.hstack(parts)

    def regression(self, kernel: Kernel, coefficients: Floats, dual: Floats) -> Regression:
        """The regression with these coefficients of the basis's columns, and this dual for the terms."""
        dense, constant, local = np.split(coefficients, [len(kernel.stretch), len(kernel.stretch) + 1])
        sparse, bias = kernel.sparse_weights(dual), kernel.weights.constant**0.5 * constant[0]
        dense = dense * kernel.stretch[:, None]
        return Regression(dense, kernel.columns, sparse, bias, self.centres, self.mix @ local)


@dataclass(frozen=True)
class Solution:
    labels: Labels
    weights: Weights
    basis: Basis
    spread: Floats  # a factor of the posterior covariance of the basis's coefficients
    term_spread: Floats  # roughly, the posterior deviation of each sparse column's weight
    regression: Regression
    left_out: Floats  # each row's outputs, had it been left out

    @classmethod
    def of(cls, table: FeatureTable, labels: Labels, weights: Weights) -> Self:
        rows, targets = labels
        kernel = Kernel.of(table.take(rows), weights)
        basis, terms = Basis.of(kernel), kernel.sparse
        columns = basis.columns(kernel)
        # The preconditioner inverts the basis's part exactly, and takes the terms for more noise.
        noise = NOISE + float(np.square(terms.data).sum()) / len(rows)
        gram = (columns.T @ columns).astype(np.float64) / noise + np.eye(columns.shape[1])
        spread = np.linalg.inv(np.linalg.cholesky(gram)).T.astype(np.float32)
        # A random column gives the mean diagonal of the inverse (Hutchinson, 1989), for leave-one-out.
        probe = default_rng(0).choice(np.array([-1, 1], np.float32), len(rows))
        sides = np.column_stack([targets, probe * np.float32(targets.std() or 1)])

        def covary(flat: Floats) -> Floats:
            dual = flat.reshape(sides.shape)
            return np.ravel(columns @ (columns.T @ dual) + terms @ (terms.T @ dual) + NOISE * dual)

        def precondition(flat: Floats) -> Floats:
            residual = flat.reshape(sides.shape)
            return np.ravel(residual - columns @ (spread @ (spread.T @ (columns.T @ residual)) / noise))

        matrix, inverse = (
            LinearOperator((sides.size,) * 2, f, dtype=np.float32) for f in (covary, precondition)
        )
        solved = cg(matrix, sides.ravel(), rtol=TOLERANCE, maxiter=ITERATIONS, M=inverse)[0]
        solved = solved.reshape(sides.shape)
        dual, precision = solved[:, :-1], np.vdot(solved[:, -1], sides[:, -1]) / np.vdot(*[sides[:, -1]] * 2)
        regression = basis.regression(kernel, columns.T @ dual, dual)
        uses = np.bincount(terms.indices, np.square(terms.data), terms.shape[1])[1:]
        term_spread = np.ones(table.whole.sparse.shape[1], np.float32)
        term_spread[kernel.columns] = (1 + uses / noise) ** -0.5
        return cls(labels, weights, basis, spread, term_spread, regression, targets - dual / precision)

    def posterior(self, features: Features) -> tuple[Floats, Kernel]:
        """The posterior covariance of these rows, as `points @ points.T + kernel.term_products(kernel)`."""
        kernel = Kernel.of(features, self.weights)
        return self.basis.columns(kernel) @ self.spread, self._shrunk(kernel)

    def _shrunk(self, kernel: Kernel) -> Kernel:
        spread = np.append(np.float32(1), self.term_spread[kernel.columns])
        return replace(kernel, sparse=weigh_columns(kernel.sparse, spread))

    def moved(self, table: FeatureTable, rows: Ids, targets: Floats) -> tuple[Regression, Floats]:
        """The regression on labels that differ a little from the solved ones, and their left-out outputs."""
        solved, places = self.labels, self.labels.places(rows)
        old = places >= 0
        wanted = self.left_out.copy()  # a label that equals its left-out output has no effect
        wanted[places[old]] = targets[old]
        edited = np.flatnonzero((wanted != solved.targets).any(axis=1))
        features, new = table.take(np.append(rows[~old], solved.rows[edited])), int((~old).sum())
        errors = np.vstack(
            [targets[~old] - self.regression.scores(features[:new]), wanted[edited] - solved.targets[edited]]
        )
        points, kernel = self.posterior(features)
        noise = NOISE * np.eye(len(points), dtype=np.float32)
        inverse = np.linalg.inv(points @ points.T + kernel.term_products(kernel) + noise)
        dual = inverse @ errors
        step = self.basis.regression(self._shrunk(kernel), self.spread @ (points.T @ dual), dual)
        left_out = self.left_out[places]
        left_out[~old] = targets[~old] - (dual / inverse.diagonal()[:, None])[:new]
        return self.regression.plus(step), left_out


class Solutions:
    """The latest solutions on one table, which its models share."""

    def __init__(self) -> None:
        self._latest: list[Solution] = []

    def fit(
        self, table: FeatureTable, rows: Ids, targets: Floats, weights: Weights, checkpoint: Labels | None
    ) -> tuple[Solution, Regression, Floats]:
        """Labels that are far from the checkpoint, such as a bootstrap sample, are solved for as they are."""
        labels = Labels(rows, targets)
        if checkpoint and checkpoint.changes_to(labels) < min(CHECKPOINT_EVERY, len(checkpoint.rows)):
            labels = checkpoint
        known = (each for each in self._latest if each.weights == weights and each.labels.equals(labels))
        solution = next(known, None) or Solution.of(table, labels, weights)
        self._latest = [solution, *(each for each in self._latest if each is not solution)][:KEPT]
        return solution, *solution.moved(table, rows, targets)
