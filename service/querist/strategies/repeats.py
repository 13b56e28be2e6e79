"""Finds duplicates and near-duplicates of the documents that were labelled, skipped or leased."""

import numpy as np

from querist.features.arrays import Floats, Ids, Mask
from querist.features.matrix import Features
from querist.strategies.points import RandomProjection, squared_distances

NEAR = 0.25  # the squared distance between near-duplicates, as a share of a typical one to the pool's centre


class Repeats:
    def __init__(self, projection: RandomProjection, rows: Ids, points: Floats) -> None:
        """`rows` were served already, and `points` are their projections."""
        self._projection, self._rows, self._points = projection, rows, points
        self._near = NEAR * 1e-3 ** (2 / points.shape[1])  # in few dimensions, distinct points lie close

    def among(self, rows: Ids) -> Mask:
        """Which rows nearly duplicate a served row or an earlier one. The others then count as served."""
        known, points = len(self._rows), self._projection.points(rows)
        every_row, every_point = np.append(self._rows, rows), np.vstack([self._points, points])
        distances = squared_distances(points, every_point)
        distances[:, known:][~np.tri(len(rows), k=-1, dtype=np.bool_)] = np.inf
        nearest = distances.argmin(axis=1)
        repeated: Mask = distances[np.arange(len(rows)), nearest] < 1.1 * self._near + 1e-4
        if repeated.any():
            repeated[repeated] = self._alike(rows[repeated], every_row[nearest[repeated]])
        end = len(every_row) - repeated.sum()
        every_row[known:end], every_point[known:end] = rows[~repeated], points[~repeated]
        self._rows, self._points = every_row[:end], every_point[:end]
        return repeated

    def _alike(self, rows: Ids, others: Ids) -> Mask:
        """Confirm each suspected pair on the full features, as projections can be close by chance."""
        first, second = self._projection.table.take(rows), self._projection.table.take(others)
        apart = Features.of(first.dense - second.dense, first.sparse - second.sparse, exact=True).lengths
        alike: Mask = apart <= self._near**0.5 * np.minimum(first.lengths, self._projection.spread)
        return alike
