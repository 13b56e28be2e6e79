"""Multinomial naive Bayes, alone or as a bagged committee (Davy 2009, 2.6 and 7.6.1)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array

from querist.arrays import Arrays, Floats, Ids, Mask
from querist.features.matrix import Features
from querist.learners.model import Learner, Model
from querist.learners.tasks import Task, Tasks, learner

Smoothing = Annotated[float, Field(ge=1e-3, le=1e3, description="Added to the count of every term")]
DENSE_WEIGHTS = 2**22  # up to this many, they are spread out for a faster product
BLOCK = 2**22  # scores in memory at a time


def log_sum(logs: Floats, axis: int) -> Floats:
    top = logs.max(axis=axis, keepdims=True)
    total: Floats = top + np.log(np.exp(logs - top).sum(axis=axis, keepdims=True))
    return total


@dataclass(frozen=True)
class NaiveBayes:
    counts: csr_array  # (terms, classes x members), before smoothing
    documents: Floats  # (classes, members)
    smoothing: float

    @cached_property
    def totals(self) -> Floats:
        """(classes, members) smoothed counts of all terms."""
        seen = self.counts.sum(axis=0, dtype=np.float64).reshape(self.documents.shape)
        totals: Floats = seen + self.smoothing * max(self.counts.shape[0], 1)
        return totals

    def smoothed(self, terms: Ids) -> Floats:
        """(terms, classes, members) counts."""
        counts: Floats = self.counts[terms].toarray().reshape(len(terms), *self.documents.shape)
        return counts + np.float32(self.smoothing)

    def joint(self, rows: csr_array) -> Floats:
        """(classes, members, n) log-probabilities of class and document, less those of the first class."""
        classes, members = self.documents.shape
        gains = self.counts.copy()  # what a term scores above one that the class has never seen
        gains.data = np.log1p(gains.data / np.float32(self.smoothing))
        unseen = np.log(self.totals[0] / self.totals).astype(np.float32)
        if rows.shape[1] * classes * members <= min(DENSE_WEIGHTS, 100 * rows.nnz):
            weights = gains.T.toarray(order="C").reshape(classes, members, -1)
            weights = weights[1:] - weights[0] + unseen[1:, :, None]
            joint = np.zeros((classes, members, rows.shape[0]), np.float32)
            products = rows @ weights.reshape((classes - 1) * members, -1).T
            joint[1:] = products.T.reshape(joint[1:].shape)
        else:
            joint = (rows @ gains).T.toarray(order="C").reshape(classes, members, rows.shape[0])
            joint = joint - joint[0] + unseen[:, :, None] * rows.sum(axis=1)
        joint += np.log((self.documents + 1) / (self.documents[0] + 1))[:, :, None]
        return joint

    def scores(self, features: Features) -> Floats:
        """The logarithm of the members' summed probabilities."""
        size = max(1, BLOCK // self.documents.size)
        if len(features) > size:
            return np.vstack([self.scores(features[at : at + size]) for at in range(0, len(features), size)])
        joint = self.joint(features.sparse)
        if joint.shape[1] > 1:
            joint = log_sum(joint - log_sum(joint, 0), 1)
        return joint[:, 0].T

    def arrays(self) -> Arrays:
        numbers = {"documents": self.documents, "smoothing": np.array([self.smoothing])}
        return Features.of(sparse=self.counts).arrays() | numbers

    @classmethod
    def load(cls, arrays: Arrays) -> "NaiveBayes":
        return cls(Features.load(arrays).sparse, arrays["documents"], float(arrays["smoothing"][0]))


def bayes_tasks(model: Model) -> list[tuple[int, Task, NaiveBayes]]:
    """The numbered tasks of a naive Bayes model that have a classifier."""
    assert isinstance(model, Tasks)
    return [
        (number, task, task.classifier)
        for number, task in enumerate(model.tasks)
        if isinstance(task.classifier, NaiveBayes)
    ]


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


def naive_bayes(smoothing: Smoothing = 1.0) -> Learner:
    def train(features: Features, targets: Mask, rng: Generator) -> NaiveBayes:
        return count(features, targets, np.ones((1, len(targets)), np.int64), smoothing)

    return learner(train, NaiveBayes.load)


def bagged_naive_bayes(
    members: Annotated[int, Field(ge=2, le=50, description="Models, each on a bootstrap sample")] = 10,
    smoothing: Smoothing = 1.0,
) -> Learner:
    def train(features: Features, targets: Mask, rng: Generator) -> NaiveBayes:
        return count(features, targets, bootstrap(len(targets), members, rng), smoothing)

    return learner(train, NaiveBayes.load)
