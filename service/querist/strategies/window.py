"""A window is a fair sample of the candidates, drawn anew each round to bound its cost."""

from dataclasses import replace
from math import gcd

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Ids
from querist.strategies.pool import Memory, Plan, Policy, Pool

WINDOW = 2048  # candidates that are scored in a round: more find closer calls, and slow every turn
GOLDEN = 0.6180339887  # its multiples spread evenly between whole numbers


def shuffled(ids: Ids, offset: int, start: int, count: int) -> Ids:
    """A run of the ids in golden-ratio order, which spreads evenly however they are sorted."""
    step = int(len(ids) * GOLDEN)
    while gcd(step, len(ids)) != 1:
        step += 1
    return ids[(offset + step * np.arange(start, min(start + count, len(ids)))) % len(ids)]


def affordable(window: int, pool: Pool) -> int:
    """Shrink the window as labels grow if there are many classes: the local kernel then reads every label."""
    labels, classes = pool.fit.training.targets.shape
    return window if classes <= 8 else min(window, max(WINDOW // 3, WINDOW * 1000 // max(labels, 1)))


def windowed(policy: Policy, window: int) -> Policy:
    """Wrap a policy so that it ranks only one window. Any further documents follow in random order."""

    def plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
        planned = policy.plan(pool, memory, rng)

        def select(pool: Pool, k: int, rng: Generator) -> Ids:
            if len(pool.ids) <= (size := affordable(window, pool)):
                return planned.strategy(pool, k, rng)
            offset = int(rng.integers(len(pool.ids)))
            ranked = planned.strategy(pool.only(shuffled(pool.ids, offset, 0, size)), min(k, size), rng)
            return np.append(ranked, shuffled(pool.ids, offset, size, k - size))

        return replace(planned, strategy=select)

    return Policy(plan)
