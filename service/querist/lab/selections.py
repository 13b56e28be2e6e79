"""Term selections that the thesis compares against (Davy 2009, 6.4.6 and 6.4.7).

They are for the lab alone: one is a poor baseline, and the other reads the labels of the whole pool.
"""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.special import entr

from querist.features.arrays import Floats, Ids, Mask
from querist.features.terms import selected_terms
from querist.features.transform import Featurizer
from querist.sessions.settings import Choice

RANDOM_SHARE = 0.1
MOST_INFORMATIVE = 500  # both as in the thesis


def random_terms(counts: csr_array, targets: Mask, rng: Generator) -> Ids:
    return rng.permutation(counts.shape[1])[: ceil(RANDOM_SHARE * counts.shape[1])]


def information_gain(counts: csr_array, targets: Mask, rng: Generator) -> Ids:
    """The terms of highest information gain, summed over each class against the rest."""

    def entropy(positive: Floats, documents: Floats) -> Floats:
        total: Floats = entr(positive) + entr(documents - positive) - entr(documents)
        return total

    present = (counts > 0).astype(np.float64).T
    positive, documents = present @ targets, present.sum(axis=1)[:, None]
    left = entropy(positive, documents) + entropy(targets.sum(axis=0) - positive, len(targets) - documents)
    return np.argsort(left.sum(axis=1), kind="stable")[:MOST_INFORMATIVE]


SELECTIONS: dict[str, Callable[[csr_array, Mask, Generator], Ids]] = {
    "random-terms": random_terms,
    "information-gain": information_gain,
}


def selection(features: Choice, targets: Mask) -> Featurizer:
    """The featurizer that keeps the selected terms of a pool with these targets.

    The parameters are those of `terms`.
    """
    select = SELECTIONS[features.name]
    featurizer = selected_terms(lambda counts, rng: select(counts, targets, rng), **features.parameters)
    return replace(featurizer, sample=len(targets))
