"""Smoothing over the pool's nearest-neighbour graph, through a fixed set of anchor documents."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Arrays, Floats, nest, unnest
from querist.features.columns import divide_rows
from querist.features.matrix import Features, unit

NEIGHBOURS = 10  # fewer follow small clusters, more are steadier
HOPS = 5  # more spread a label further, also across class borders
SPREAD = 0.9  # what an anchor takes from its neighbours at each hop
SAME = 0.995  # cosine from which an anchor is the document itself, or a copy


@dataclass(frozen=True)
class Graph:
    anchors: Features
    smoothed: Features

    @classmethod
    def fit(cls, points: Floats) -> Self:
        anchors = Features.of(points)
        links = cls(anchors, anchors)._links(anchors)
        links = links + links.T
        links = divide_rows(links, links.sum(axis=1))
        smoothed = own = anchors.dense
        for _ in range(HOPS):
            smoothed = (1 - SPREAD) * own + SPREAD * (links @ smoothed)
        return cls(anchors, Features.of(smoothed - smoothed.mean(axis=0)))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(Features.load(unnest("anchors", arrays)), Features.load(unnest("smoothed", arrays)))

    def arrays(self) -> Arrays:
        return nest("anchors", self.anchors.arrays()) | nest("smoothed", self.smoothed.arrays())

    def mixed_anchors(self, weight: float) -> Floats:
        """An approximation of the anchors' own feature rows that needs no search for neighbours."""
        return unit(self.anchors.dense + weight * unit(self.smoothed.dense))

    def surroundings(self, points: Floats) -> Floats:
        """The direction in which each point's neighbourhood lies."""
        return unit(self._links(Features.of(points)) @ self.smoothed.dense)

    @cached_property
    def _codes(self) -> Floats:
        """The anchors' 8-bit codes. Their products are exact, so the size of a batch changes no neighbour."""
        return self.anchors.codes.astype(np.float32).T

    def _links(self, points: Features) -> csr_array:
        """(points, anchors), with a 1 at each of a point's nearest anchors. A tiny pool has no links."""
        anchors = self.anchors
        count = min(NEIGHBOURS, len(anchors) // 10)
        nearest = np.empty((len(points), count), np.int32)
        for start in range(0, len(points) if count else 0, 256):
            part = slice(start, start + 256)
            similarity = points.codes[part].astype(np.float32) @ self._codes
            similarity *= anchors.scale
            similarity[similarity > SAME / points.scale[part, None].clip(1e-9)] = -np.inf
            nearest[part] = np.argpartition(similarity, -count)[:, -count:]
        weights = np.repeat(points.scale > 0, count).astype(np.float32)
        parts = weights, nearest.ravel(), np.arange(len(points) + 1) * count
        return csr_array(parts, shape=(len(points), len(anchors)))
