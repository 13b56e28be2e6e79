"""Uncertainty told apart by its evidence (Sharma and Bilgic 2017), and Sasaki's effective features."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from querist.features.arrays import Floats, Ids
from querist.features.terms import document_frequency
from querist.strategies.classic import entropy
from querist.strategies.compose import funnel
from querist.strategies.pool import Pool, Strategy, lowest


def evidence(pool: Pool) -> Floats:
    """The total evidence of each document's terms for either of its top two classes: log E(+) + log E(-).

    In a multi-label session, it is the evidence for and against the class that is most in doubt.
    """
    tasks, rows = pool.fit.model.term_counts(), pool.features.sparse
    contests: dict[tuple[int, ...], list[int]] = {}  # task and its two classes -> documents
    contest: tuple[int, ...]
    for place, scores in enumerate(pool.scores):
        if pool.fit.training.multi_label:
            contest = int(np.abs(scores[[each.task for each in tasks]]).argmin()), 0, 1
        else:
            contest = 0, *sorted(np.argsort(scores[tasks[0].known])[-2:].tolist())
        contests.setdefault(contest, []).append(place)
    totals = np.zeros(len(pool.ids))
    for (task, *rivals), places in contests.items():
        bayes, terms = tasks[task].bayes, rows[places]
        first, second = (
            np.log(bayes.smoothed(terms.indices, c) / bayes.totals[c]).mean(axis=1) for c in rivals
        )
        terms.data = terms.data * np.abs(first - second)
        totals[places] = terms.sum(axis=1)
    return totals


def conflicting_evidence(pool: Pool, k: int, rng: Generator) -> Ids:
    return lowest(pool.ids, -evidence(pool), k)


def insufficient_evidence(pool: Pool, k: int, rng: Generator) -> Ids:
    return lowest(pool.ids, evidence(pool), k)


def effective_features(
    min_share: Annotated[
        float, Field(ge=0, le=1, description="A feature counts if this share of the pool has it")
    ] = 0.01,
    top: Annotated[
        int, Field(ge=1, le=1_000, description="The most uncertain documents whose evidence is compared")
    ] = 10,
) -> Strategy:
    afterwards = funnel(entropy, conflicting_evidence, top)

    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        table = pool.history.table
        whole = table.whole
        unseen = document_frequency(whole.sparse) >= min_share * len(whole)
        unseen[pool.fit.training.features.sparse.indices] = False
        novel = table.apply(lambda features: features.sparse @ unseen.astype(np.float32), pool.ids) > 0
        first = entropy(pool.only(pool.ids[novel]), k, rng)
        if len(first) == k:
            return first
        return np.concatenate([first, afterwards(pool.only(pool.ids[~novel]), k - len(first), rng)])

    return select
