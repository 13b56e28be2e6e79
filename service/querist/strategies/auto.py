"""The default strategy."""

import numpy as np
from numpy.random import Generator

from querist.arrays import Ids
from querist.strategies.pool import Memory, Plan, Policy, Pool, lowest


def _coverage(pool: Pool, k: int, rng: Generator) -> Ids:
    return lowest(pool.ids, rng.random(len(pool.ids)), k)


def _informative(pool: Pool, k: int, rng: Generator) -> Ids:
    return lowest(pool.ids, np.abs(pool.proba - 0.5).min(axis=1), k)


def _plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
    if len(pool.fit.training.rows) < 5:
        return Plan(_coverage, "coverage")
    return Plan(_informative, "informative")


def auto() -> Policy:
    return Policy(_plan)
