"""Plain strategies as policies, and one policy as the pre-filter of another."""

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Ids
from querist.strategies.classic import at_random
from querist.strategies.pool import Memory, Plan, Policy, Pool, Strategy

RANDOM = "random"
ARM = "fpl:"  # starts the reason of a query that an arm of the bandit proposed


def can_tell_apart(pool: Pool) -> bool:
    """Whether the labels differ, so that a model has an opinion."""
    targets = pool.fit.training.targets
    return bool((targets != targets[:1]).any())


def always(strategy: Strategy, reason: str) -> Policy:
    return Policy(lambda pool, memory, rng: Plan(strategy, reason))


def once_learnt(policy: Policy) -> Policy:
    """Wrap a policy so that it asks at random until two classes have labels."""

    def plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
        planned = policy.plan(pool, memory, rng)
        return planned if can_tell_apart(pool) else Plan(at_random, RANDOM, planned.memory)

    return Policy(plan)


def funnel(coarse: Strategy, fine: Strategy, subset: int) -> Strategy:
    """`fine` reorders the first `subset` picks of `coarse`. Any further picks keep the order of `coarse`."""

    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        coarse_rng, fine_rng = rng.spawn(2)
        ids = coarse(pool, max(k, subset), coarse_rng)
        if not len(ids):
            return ids
        return np.concatenate([fine(pool.only(ids[:subset]), min(k, subset), fine_rng), ids[subset:]])[:k]

    return select


def prefiltered(prefilter: Policy, policy: Policy, subset: int) -> Policy:
    def plan(pool: Pool, memory: Memory, rng: Generator) -> Plan:
        coarse, fine = prefilter.plan(pool, memory, rng), policy.plan(pool, memory, rng)
        reason = coarse.reason if coarse.reason.startswith(ARM) else fine.reason
        return Plan(funnel(coarse.strategy, fine.strategy, subset), reason, fine.memory | coarse.memory)

    return Policy(plan)
