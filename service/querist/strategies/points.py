"""Reduces features of any kind to short dense points, between which distances are cheap to compute."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from querist.features.arrays import Floats, Ids
from querist.features.table import FeatureTable

WIDTH = 192  # dimensions: more keep distances truer, and slow every round


@dataclass(frozen=True)
class RandomProjection:
    """Points lie around the origin, at a distance of about one."""

    table: FeatureTable
    centre: Floats
    spread: float  # the sample's root-mean-square distance from the centre, which points are divided by

    @classmethod
    def fit(cls, table: FeatureTable, sample: Ids) -> Self:
        points = _folded(table, sample)
        centre = points.mean(axis=0)
        spread = float(np.linalg.norm((points - centre).astype(np.float64))) / len(points) ** 0.5
        return cls(table, centre, spread)

    def points(self, rows: Ids) -> Floats:
        points = _folded(self.table, rows)
        points -= self.centre
        points /= self.spread or 1
        return points.clip(-8, 8, out=points)


def _folded(table: FeatureTable, rows: Ids) -> Floats:
    """At most WIDTH columns: each view's leading axes, or without views, sums of dense or sparse columns."""
    if views := table.whole.views:
        leading = [np.arange(width) < WIDTH * width // sum(views) for width in views]
        return table.dense(rows, np.flatnonzero(np.concatenate(leading)))
    if columns := table.whole.codes.shape[1]:
        dense = table.dense(rows)
        for start in range(WIDTH, columns, WIDTH):
            dense[:, : min(WIDTH, columns - start)] += dense[:, start : start + WIDTH]
        return np.ascontiguousarray(dense[:, :WIDTH])
    count, sparse = len(rows), table.take(rows).sparse
    hashes = sparse.indices.astype(np.uint32) * np.uint32(0x9E3779B1) >> 8
    cells = np.repeat(np.arange(count) * WIDTH, np.diff(sparse.indptr)) + (hashes >> 1) % WIDTH
    values = np.where(hashes & 1, sparse.data, -sparse.data)
    return np.bincount(cells, values, count * WIDTH).reshape(count, WIDTH).astype(np.float32)


def squared_distances(points: Floats, others: Floats) -> Floats:
    squares: Floats = -2 * points @ others.T
    squares += np.einsum("nd,nd->n", points, points)[:, None]
    squares += np.einsum("nd,nd->n", others, others)
    return squares
