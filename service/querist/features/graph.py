"""Smoothing over the pool's nearest-neighbour graph, through a fixed set of anchor documents."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from querist.arrays import Floats
from querist.features.columns import divide_rows
from querist.features.matrix import Features, unit

NEIGHBOURS = 10
HOPS = 5
SPREAD = 0.9  # what an anchor takes from its neighbours at each hop
SAME = 0.999  # cosine from which an anchor is the document itself, or a copy


@dataclass(frozen=True)
class Graph:
    anchors: Features
    smoothed: Features

    @classmethod
    def fit(cls, points: Floats) -> Self:
        anchors = Features.of(points)
        links = _links(points, anchors.dense)
        links = links + links.T
        links = divide_rows(links, links.sum(axis=1))
        smoothed = points
        for _ in range(HOPS):
            smoothed = (1 - SPREAD) * points + SPREAD * (links @ smoothed)
        return cls(anchors, Features.of(smoothed - smoothed.mean(axis=0)))

    def surroundings(self, points: Floats) -> Floats:
        """The direction in which each point's neighbourhood lies."""
        return unit(_links(points, self.anchors.dense) @ self.smoothed.dense)


def _links(points: Floats, anchors: Floats) -> csr_array:
    """(points, anchors): a weight for each of a point's nearest anchors."""
    count = min(NEIGHBOURS, len(anchors) // 10)
    nearest = np.empty((len(points), count), np.int32)
    weights = np.empty((len(points), count), np.float32)
    for start in range(0, len(points) if count else 0, 256):
        part = slice(start, start + 256)
        similarity = points[part] @ anchors.T
        similarity[similarity > SAME] = -1
        order = np.argpartition(similarity, -count - 1)[:, -count - 1 :]
        found = np.take_along_axis(similarity, order, axis=1)
        # Weights fade out at the first anchor left out, so that rounding cannot change the result.
        nearest[part], weights[part] = order[:, 1:], np.minimum((found[:, 1:] - found[:, :1]) / 0.01, 1)
    parts = weights.ravel(), nearest.ravel(), np.arange(len(points) + 1) * count
    return csr_array(parts, shape=(len(points), len(anchors)))
