"""Multinomial naive Bayes, alone or as a bagged committee (Davy 2009, 2.6 and 7.6.1)."""

from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array

from querist.features.arrays import Ids, Mask
from querist.features.matrix import Features
from querist.learners.model import AnyLearner
from querist.learners.tasks import Tasks, learner
from querist.learners.term_counts import Counted, NaiveBayes

Smoothing = Annotated[float, Field(ge=1e-3, le=1e3, description="Added to the count of every term")]


class BayesTasks(Tasks[NaiveBayes]):
    def term_counts(self) -> list[Counted]:
        numbered = enumerate(self.tasks)
        return [Counted(at, task.counts > 0, task.classifier) for at, task in numbered if task.classifier]


def bootstrap(size: int, members: int, rng: Generator) -> Ids:
    """(members, size): how often each member draws each label."""
    return rng.multinomial(size, np.full(size, 1 / size), members)


def count(features: Features, targets: Mask, draws: Ids, smoothing: float) -> NaiveBayes:
    members, classes = len(draws), targets.shape[1]
    member, row = np.nonzero(draws)
    column = targets.argmax(axis=1)[row] * members + member
    weights = csr_array(
        (draws[member, row], (column.astype(np.int32), row.astype(np.int32))),
        shape=(classes * members, len(targets)),
        dtype=np.float32,
    )
    documents = weights.sum(axis=1).reshape(classes, members)
    return NaiveBayes((weights @ features.sparse).T.tocsr(), documents, smoothing)


def naive_bayes(smoothing: Smoothing = 1.0) -> AnyLearner:
    def train(features: Features, targets: Mask, rng: Generator) -> NaiveBayes:
        return count(features, targets, np.ones((1, len(targets)), np.int64), smoothing)

    return learner(train, NaiveBayes.load, BayesTasks)


def bagged_naive_bayes(
    members: Annotated[int, Field(ge=2, le=50, description="Models, each on a bootstrap sample")] = 10,
    smoothing: Smoothing = 1.0,
) -> AnyLearner:
    def train(features: Features, targets: Mask, rng: Generator) -> NaiveBayes:
        return count(features, targets, bootstrap(len(targets), members, rng), smoothing)

    return learner(train, NaiveBayes.load, BayesTasks)
