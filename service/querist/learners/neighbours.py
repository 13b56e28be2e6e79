"""k nearest neighbours, weighted by inverse distance (Davy 2009, 6.4.1)."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.distance import Metric, distances
from querist.features.matrix import Features
from querist.features.table import FeatureTable
from querist.learners.model import Learner, Model, Training

PRIOR_VOTE = 0.01  # for every class, so that nearer neighbours are surer even when they agree
NEAREST = 1e-6  # a copy of a labelled document counts as this far


class Nearest(NamedTuple):
    """Each document's neighbours, as (n, at most k) arrays: nearest first, then earliest labelled."""

    places: Ids  # among the labelled rows
    apart: Floats  # distances


def _smallest(apart: Floats, k: int) -> Nearest:
    """The `k` least distances of each row, faster than by sorting. Overwrites `apart`."""
    rows = np.arange(len(apart))
    places = np.empty((len(apart), min(k, apart.shape[1])), np.int64)
    least = np.empty(places.shape, np.float32)
    for rank in range(places.shape[1]):
        places[:, rank] = columns = apart.argmin(axis=1)
        least[:, rank], apart[rows, columns] = apart[rows, columns], np.inf
    return Nearest(places, least)


def search(features: Features, labelled: Features, k: int, metric: str) -> Nearest:
    places, apart = zip(
        *(_smallest(block, k) for block in distances(features, labelled, metric)), strict=True
    )
    return Nearest(np.vstack(places), np.vstack(apart))


@dataclass
class PoolSearch:
    """The last search of the whole pool, which a session's models share: a new label costs one pass."""

    table: FeatureTable
    last: tuple[Features, Ids, Nearest] | None = None

    def nearest(self, whole: Features, rows: Ids, k: int, metric: str) -> Nearest:
        searched, covered, known = self.last or (None, rows[:0], None)
        if searched is whole and known and np.array_equal(covered, rows[: len(covered)]):
            if len(covered) == len(rows):
                return known
            new = search(whole, self.table.take(rows[len(covered) :]), k, metric)
            kept, apart = _smallest(np.hstack([known.apart, new.apart]), k)
            places = np.hstack([known.places, new.places + len(covered)])
            found = Nearest(np.take_along_axis(places, kept, axis=1), apart)
        else:
            found = search(whole, self.table.take(rows), k, metric)
        self.last = whole, rows, found
        return found


@dataclass(frozen=True)
class Neighbours(Model):
    labelled: Features
    targets: Mask
    multi_label: bool
    k: int
    metric: str
    rows: Ids | None = None  # of `labelled` in the pool; a loaded model has no pool
    pool: PoolSearch | None = None

    def scores(self, features: Features) -> Floats:
        if self.pool and self.rows is not None and features is self.pool.table.whole:
            places, apart = self.pool.nearest(features, self.rows, self.k, self.metric)
        else:
            places, apart = search(features, self.labelled, self.k, self.metric)
        weights = 1 / np.maximum(apart, NEAREST, dtype=np.float64)
        votes = np.einsum("nk,nkc->nc", weights, self.targets[places])
        total = weights.sum(axis=1, keepdims=True)
        prior = PRIOR_VOTE * np.where(total > 0, np.minimum(total, 1), 1)
        against = np.maximum(total - votes, 0) + prior if self.multi_label else 1
        scores: Floats = np.log((votes + prior) / against).astype(np.float32)
        return scores

    def arrays(self) -> Arrays:
        return self.labelled.arrays() | {"targets": self.targets, "multi_label": np.array([self.multi_label])}


def knn(
    k: Annotated[int, Field(ge=1, le=50, description="Neighbours that vote")] = 3, metric: Metric = "cosine"
) -> Learner[Neighbours]:
    def fit(training: Training, rng: Generator, previous: Neighbours | None) -> Neighbours:
        pool = (previous and previous.pool) or PoolSearch(training.table)
        # A document without any known term lies at the origin, nearer to all than their real neighbours.
        features = training.features
        kept = np.flatnonzero(np.diff(features.sparse.indptr) + features.codes.shape[1])
        targets, rows = training.targets[kept], training.rows[kept]
        return Neighbours(features[kept], targets, training.multi_label, k, metric, rows, pool)

    def load(arrays: Arrays) -> Neighbours:
        return Neighbours(Features.load(arrays), arrays["targets"], bool(arrays["multi_label"][0]), k, metric)

    return Learner(fit, load)
