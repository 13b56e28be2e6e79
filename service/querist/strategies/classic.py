"""The established strategies that the thesis builds on (Davy 2009, 3.4)."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from querist.features.arrays import Floats, Ids, lottery
from querist.features.distance import distances
from querist.strategies.measures import divergences, entropies, margins, unsaturated
from querist.strategies.pool import Pool, Strategy, lowest

DENSITY_SAMPLE = 256  # documents that density is measured against: more are steadier, and slower


def at_random(pool: Pool, k: int, rng: Generator) -> Ids:
    return rng.permutation(pool.ids)[:k]


def uncertainty(pool: Pool, k: int, rng: Generator) -> Ids:
    return lowest(pool.ids, unsaturated(margins(pool.proba, pool.fit.training.multi_label), pool), k)


def entropy(pool: Pool, k: int, rng: Generator) -> Ids:
    return lowest(pool.ids, unsaturated(-entropies(pool.proba, pool.fit.training.multi_label), pool), k)


def committee(
    members: Annotated[int, Field(ge=2, le=50, description="Models, each on a bootstrap sample")] = 10,
) -> Strategy:
    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        training, history, whole = pool.fit.training, pool.history, pool.fit.model

        def member() -> Floats:
            sample = training.only(rng.integers(len(training.rows), size=len(training.rows)))
            # The tuning is kept where there is any, as repeated rows would mislead it.
            model = whole.refitted(sample) or history.learner.fit(sample, rng, None)
            return model.probabilities(history.table.apply(model.scores, pool.ids))

        opinions = np.array([member() for _ in range(members)])
        return lowest(pool.ids, unsaturated(-divergences(opinions, training.multi_label), pool), k)

    return select


def density(
    weight: Annotated[float, Field(ge=0, le=10, description="The power to which density is raised")] = 1.0,
) -> Strategy:
    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        doubt = 1 - margins(pool.proba, pool.fit.training.multi_label)
        return lowest(pool.ids, unsaturated(-doubt * _densities(pool) ** weight, pool), k)

    return select


def _densities(pool: Pool) -> Floats:
    """Each candidate's mean positive cosine with a sample of the pool."""
    table = pool.history.table
    rows = table.rows
    tickets = lottery(pool.history.seed, "density", rows[-1] + 1)
    sample = lowest(rows, tickets[rows], DENSITY_SAMPLE)
    key = (id(table), len(tickets), sample.tobytes())
    cached_key, known = pool.cache.get("density", (None, None))
    densities: Floats = known if cached_key == key else np.full(len(tickets), np.nan)
    if len(new := pool.ids[np.isnan(densities[pool.ids])]):
        blocks = distances(table.take(new), table.take(sample), "cosine")
        densities[new] = np.concatenate([np.maximum(1 - block, 0).mean(axis=1) for block in blocks])
    pool.cache["density"] = key, densities
    return densities[pool.ids]
