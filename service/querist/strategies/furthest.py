"""Furthest first (Hochbaum and Shmoys 1985; Davy 2009, 3.4.2)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array

from querist.features.arrays import NO_IDS, Floats, Ids
from querist.features.distance import Metric, distances
from querist.features.matrix import Features
from querist.strategies.pool import Pool, Strategy, lowest


def furthest_first(
    metric: Metric = "euclidean",
    spread: Annotated[
        int, Field(ge=1, le=2_000, description="So many of the furthest also keep away from each other")
    ] = 200,
) -> Strategy:
    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        table = pool.history.table
        ids = rng.permutation(pool.ids)  # breaks ties, such as those before the first label
        if 4 * len(ids) < len(pool.unlabelled):  # a subset or a window: not worth a pass over the pool
            apart = _nearest(table.take(ids), table.take(pool.fit.training.rows), metric)
        else:
            apart = _to_labelled(pool, metric)[ids]
        if len(pool.pending):
            apart = np.minimum(apart, _nearest(table.take(ids), table.take(pool.pending), metric))
        order = lowest(np.arange(len(ids)), -apart, max(k, spread))
        head = order[:spread]
        if len(head) > 1:
            order[:spread] = head[_traverse(table.take(ids[head]), apart[head], metric)]
        return ids[order[:k]]

    return select


def _distances(features: Features, others: Features, metric: str) -> Iterator[Floats]:
    """The default features' terms are left out, as they would change little and take most of the time."""
    if features.views:
        features, others = (replace(each, sparse=csr_array((len(each), 0))) for each in (features, others))
    return distances(features, others, metric)


def _nearest(features: Features, others: Features, metric: str) -> Floats:
    blocks = _distances(features, others, metric)
    return np.concatenate([block.min(axis=1, initial=np.inf) for block in blocks])


def _to_labelled(pool: Pool, metric: str) -> Floats:
    """Each pool row's distance to the nearest labelled document, cached between rounds."""
    table, labelled, key = pool.history.table, pool.fit.training.rows, f"furthest-{metric}"
    owner, covered, apart = pool.cache.get(key, (None, NO_IDS, None))
    if owner is not table or not np.isin(covered, labelled).all():
        covered, apart = NO_IDS, np.empty(0, np.float32)
    rows = table.rows
    nearest: Floats = np.full(rows[-1] + 1, np.nan, np.float32)
    nearest[: len(apart)] = apart
    if len(arrived := rows[np.isnan(nearest[rows])]):
        nearest[arrived] = (
            _nearest(table.take(arrived), table.take(covered), metric) if len(covered) else np.inf
        )
    if len(new := np.setdiff1d(labelled, covered)):
        others = table.take(new)
        nearest[rows] = np.minimum(nearest[rows], table.apply(lambda f: _nearest(f, others, metric), rows))
    pool.cache[key] = table, labelled, nearest
    return nearest


def _traverse(features: Features, apart: Floats, metric: str) -> Ids:
    """The order in which each pick is furthest from the labelled documents and from earlier picks."""
    between = np.vstack(list(_distances(features, features, metric)))
    order = np.empty(len(apart), np.int64)
    for place in range(len(order)):
        pick = order[place] = apart.argmax()
        apart = np.minimum(apart, between[pick])
        apart[pick] = -1
    return order
