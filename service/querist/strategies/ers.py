"""Error-reduction sampling (Roy and McCallum 2001; Davy 2009, 7.3), exact and without refitting.

Adding a document to a class of a naive Bayes model changes the counts of its own terms, the class's
total and its prior. Another document's log-odds for that class thus move by a product over the
candidate's terms, minus its length times a constant, plus a constant.
"""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array

from querist.arrays import Floats, Ids
from querist.learners.bayes import NaiveBayes, bayes_tasks, log_sum
from querist.learners.tasks import probabilities
from querist.strategies.measures import plogp
from querist.strategies.pool import Pool, Strategy, lowest

MOST_CANDIDATES = 5_000
BLOCK = 2**23  # probabilities in memory at a time


class Outlook:
    """What a committee would believe of some documents, had each member one more label."""

    def __init__(self, bayes: NaiveBayes, documents: csr_array) -> None:
        self.bayes = bayes
        self.by_term = documents.T.tocsr()
        self.lengths = documents.sum(axis=1)
        joint = bayes.joint(documents)
        self.joint = joint
        # Each class against the rest. Subtracting a dominant class from the total would lose all precision.
        best = joint.argmax(axis=0) == np.arange(len(joint))[:, None, None]
        total = log_sum(joint, 0)
        rest = total + np.log1p(-np.exp(np.where(best, -np.inf, joint - total)))
        self.rest = np.where(best, log_sum(np.where(best, -np.inf, joint), 0), rest)
        self.odds = joint - self.rest

    def errors(self, candidates: csr_array, labels: Ids, loss: str) -> Floats:
        """The mean loss after learning each candidate with each of its `labels`, in the shape of those."""
        classes, members, size = self.joint.shape
        against = self._against(candidates, labels)
        if classes == 2:
            other = against.reshape(-1, size)
            return _loss(np.stack([other, 1 - other]), loss).reshape(labels.shape)
        errors = np.empty(labels.shape)
        for label in np.unique(labels):
            # The other classes keep their proportions, and share what this one leaves.
            shares = np.exp(np.minimum(self.joint - self.rest[label], 0)) / members
            shares[label] = 0
            left = against[labels == label]
            proba = (left.transpose(2, 0, 1).copy() @ shares.T.copy()).T
            proba[label] = 1 - left.mean(axis=1)
            errors[labels == label] = _loss(proba, loss)
        return errors

    def _against(self, candidates: csr_array, labels: Ids) -> Floats:
        """(candidates, labels, members, documents) probability of any class but the label.

        With two classes, only the members' mean is kept.
        """
        bayes, (classes, members, size) = self.bayes, self.joint.shape
        tried = labels.shape[1]
        owner = np.repeat(np.arange(len(labels)), np.diff(candidates.indptr))
        counts = np.take_along_axis(bayes.smoothed(candidates.indices), labels[owner, :, None], axis=1)
        gains = np.log1p(candidates.data[:, None, None] / counts).reshape(-1, tried * members)
        dilution = np.log1p(candidates.sum(axis=1)[:, None, None] / bayes.totals[labels]).astype(np.float32)
        start = self.odds + np.log1p(1 / (bayes.documents + 1))[:, :, None]
        shared = self.by_term[candidates.indices]
        against = np.empty((len(labels), tried, 1 if classes == 2 else members, size), np.float32)
        for place, (first, last) in enumerate(pairwise(candidates.indptr)):
            odds = (gains[first:last].T @ shared[first:last].toarray()).reshape(tried, members, size)
            odds += start[labels[place]]
            odds -= dilution[place, :, :, None] * self.lengths
            left = 0.5 - 0.5 * np.tanh(0.5 * odds)
            against[place] = left.mean(axis=1, keepdims=True) if classes == 2 else left
        return against


def _loss(proba: Floats, loss: str) -> Floats:
    """(classes, cases, documents) -> (cases,)"""
    each = -plogp(proba).sum(axis=0) if loss == "log" else 1 - proba.max(axis=0)
    mean: Floats = each.mean(axis=1, dtype=np.float64)
    return mean


def expected_errors(pool: Pool, measured_on: Ids, loss: str, classes: int) -> Floats:
    """Eq. 7.4 for each candidate; with overlapping labels, summed over the classes."""
    documents, candidates = pool.history.table.take(measured_on).sparse, pool.features
    expected = np.zeros(len(candidates))
    for _, _, bayes in bayes_tasks(pool.fit.model):
        outlook = Outlook(bayes, documents)
        proba = probabilities(bayes.scores(candidates), multi_label=False).astype(np.float64)
        labels = np.sort(np.argsort(-proba, axis=1, kind="stable")[:, :classes], axis=1)
        weights = np.take_along_axis(proba, labels, axis=1)
        size = max(1, BLOCK // (labels.shape[1] * outlook.joint[0].size))
        for start in range(0, len(candidates), size):
            block = slice(start, start + size)
            errors = outlook.errors(candidates.sparse[block], labels[block], loss)
            expected[block] += np.average(errors, axis=1, weights=weights[block])
    return expected


def ers(
    loss: Annotated[Literal["log", "zero-one"], Field(description="Entropy, or the chance of error")] = "log",
    sample: Annotated[
        int, Field(ge=10, le=20_000, description="Most documents that the error is measured on")
    ] = 2_000,
    classes: Annotated[
        int, Field(ge=2, le=20, description="A candidate's likeliest classes that are tried as its label")
    ] = 4,
) -> Strategy:
    def select(pool: Pool, k: int, rng: Generator) -> Ids:
        rows = pool.unlabelled
        measured_on = rows if len(rows) <= sample else rng.choice(rows, sample, replace=False)
        return lowest(pool.ids, expected_errors(pool, measured_on, loss, classes), k)

    return select
