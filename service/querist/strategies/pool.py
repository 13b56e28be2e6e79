"""What a strategy sees and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Floats, Ids
from querist.features.matrix import Features
from querist.sessions.history import Fit, History

Memory = dict[str, Any]  # JSON


@dataclass(frozen=True)
class Pool:
    """A read-only view of the candidates. Nothing is computed until a strategy asks for it."""

    ids: Ids  # the candidates
    unlabelled: Ids  # every candidate of this round, however `ids` was narrowed; ascending
    pending: Ids  # being labelled right now
    fit: Fit
    history: History
    cache: dict[str, Any] = field(default_factory=dict)  # kept between rounds; it must not change any result
    # The probabilities of some rows given their own weak labels too; None if there are no such labels.
    with_answers: Callable[[Ids], Floats] | None = None

    def only(self, ids: Ids) -> "Pool":
        return replace(self, ids=ids)

    @cached_property
    def features(self) -> Features:
        return self.history.table.take(self.ids)

    @cached_property
    def scores(self) -> Floats:
        return self.history.table.apply(self.fit.model.scores, self.ids)

    @cached_property
    def proba(self) -> Floats:
        return self.fit.model.probabilities(self.scores)


Strategy = Callable[[Pool, int, Generator], Ids]
"""Returns at most `k` distinct candidates, best first. A larger `k` only appends to the result."""


@dataclass(frozen=True)
class Plan:
    strategy: Strategy
    reason: str  # shown with each query, and logged with its label
    memory: Memory = field(default_factory=dict)  # shown in the session, and handed to the next round


@dataclass(frozen=True)
class Policy:
    """Chooses a strategy anew each round."""

    plan: Callable[[Pool, Memory, Generator], Plan]


def lowest(ids: Ids, costs: Floats, k: int) -> Ids:
    """The `k` ids of least cost, in order; equal costs keep the order of `ids`."""
    if k < len(ids):
        near = np.flatnonzero(costs <= np.partition(costs, k - 1)[k - 1])
        ids, costs = ids[near], costs[near]
    return ids[np.argsort(costs, kind="stable")[:k]]
