"""Strategies that consult the History (Davy 2009, 5.4)."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from querist.features.arrays import Floats, Ids
from querist.sessions.history import DEPTH
from querist.strategies.classic import uncertainty
from querist.strategies.measures import divergences, margins, unsaturated
from querist.strategies.pool import Pool, Strategy, lowest

HISTORY_WINDOW = 10_000  # candidates that every past model scores in a round: 5 ms for each model

Depth = Annotated[int, Field(ge=2, le=DEPTH, description="Predictions to use, the current one included")]
Delay = Annotated[int, Field(ge=0, le=1_000, description="Rounds of `uncertainty` at the start")]


def summed_margins(history: Floats, multi_label: bool) -> Floats:
    total: Floats = np.sum([margins(proba, multi_label) for proba in history], axis=0)
    return total


def _by_history(cost: Callable[[Floats, bool], Floats], depth: int, delay: int) -> Strategy:
    """`cost` takes (depth, n, classes) predictions."""

    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        history = pool.history
        if len(history.label_log.steps) <= max(delay, 1):
            return uncertainty(pool, k, rng)
        past = [fit.proba(pool.features) for fit in history.recent(pool.fit.seq, depth)[:-1]]
        costs = cost(np.array([*past, pool.proba]), pool.fit.training.multi_label)
        return lowest(pool.ids, unsaturated(costs, pool), k)

    return select


def hus(depth: Depth = 7, delay: Delay = 10) -> Strategy:
    return _by_history(summed_margins, depth, delay)


def hkld(depth: Depth = 7, delay: Delay = 10) -> Strategy:
    return _by_history(lambda history, multi_label: -divergences(history, multi_label), depth, delay)
