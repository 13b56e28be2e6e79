"""Expected errors for naive Bayes, exact and without refitting.

Adding a document to a class of a naive Bayes model changes the counts of its own terms, the class's
total and its prior. Another document's log-odds for that class thus move by a product over the
candidate's terms, minus its length times a constant, plus a constant.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array, csr_array, hstack

from querist.features.arrays import Floats, Ids
from querist.learners.model import probabilities
from querist.learners.term_counts import NaiveBayes, log_sum
from querist.strategies.measures import plogp
from querist.strategies.pool import Pool

BLOCK = 2**17  # probabilities at a time: few enough to stay in the cache


class BayesUpdate:
    """A bagged model's predictions for some documents, after each member has learnt one more label."""

    def __init__(self, bayes: NaiveBayes, documents: csr_array) -> None:
        self.bayes = bayes
        self.by_term = _with_lengths(documents).T.tocsr()
        self.joint = bayes.joint(documents)

    def errors(self, candidates: csr_array, label: int, loss: str) -> Floats:
        """For each candidate, the documents' mean loss once it is learnt with this label."""
        _, members, documents = self.joint.shape
        others = np.delete(self.joint, label, axis=0)
        rest = log_sum(others, 0)
        prior_gain = np.log1p(1 / (self.bayes.documents[label] + 1))
        half_odds = np.ascontiguousarray((self.joint[label] - rest[0]).T + prior_gain) / 2
        # The other classes keep their proportions, and share what the label leaves.
        shares = np.ascontiguousarray(np.exp(others - rest).T) / members
        added = _with_lengths(candidates)
        gains = self._half_gains(added, label)
        errors = []
        size = max(1, BLOCK // (documents * max(members, len(others))))
        for start in range(0, candidates.shape[0], size):
            lean = self._moves(added.indices, added.indptr[start : start + size + 1], gains)
            lean += half_odds
            np.tanh(lean, out=lean)  # twice the label's probability, less one
            if len(others) == 1:
                left = (0.5 - lean.reshape(-1, members) @ (shares[0, :, 0] / 2)).reshape(1, -1, documents)
            else:
                left = ((0.5 - lean / 2).transpose(1, 0, 2) @ shares).T
            errors.append(_mean_loss(np.concatenate([left, 1 - left.sum(axis=0, keepdims=True)]), loss))
        return np.concatenate(errors)

    def _half_gains(self, added: csr_array, label: int) -> Floats:
        """(entries of `added`, members) half of what an occurrence of that term gains in log-odds."""
        is_term = added.indices < added.shape[1] - 1
        before = np.tile(self.bayes.totals[label].astype(np.float32), (added.nnz, 1))
        before[is_term] = self.bayes.smoothed(added.indices[is_term], label)
        gains: Floats = np.log1p(added.data[:, None] / before) / 2
        gains[~is_term] *= -1
        return gains

    def _moves(self, terms: Ids, bounds: Ids, gains: Floats) -> Floats:
        """(candidates, documents, members) summed gains, for the candidates whose entries `bounds` marks.

        It is one sparse product, in which each candidate has its own copy of the documents.
        """
        count, documents, entries = len(bounds) - 1, self.joint.shape[2], slice(bounds[0], bounds[-1])
        shared = self.by_term[terms[entries]]
        for place, (first, last) in enumerate(pairwise(shared.indptr[bounds - bounds[0]])):
            shared.indices[first:last] += place * documents
        shape = count * documents, shared.shape[0]
        moves: Floats = csc_array((shared.data, shared.indices, shared.indptr), shape=shape) @ gains[entries]
        return moves.reshape(count, documents, -1)


def _with_lengths(rows: csr_array) -> csr_array:
    """Append each row's length as a column, so that a class's total is updated like the count of a term."""
    return hstack([rows, csr_array(rows.sum(axis=1)[:, None])], format="csr")


def _mean_loss(proba: Floats, loss: str) -> Floats:
    """Each candidate's mean loss over the documents, from (classes, candidates, documents) probabilities."""
    each = -plogp(proba).sum(axis=0) if loss == "log" else 1 - proba.max(axis=0)
    mean: Floats = each.mean(axis=1, dtype=np.float64)
    return mean


def expected_errors(pool: Pool, measured_on: Ids, loss: str, classes: int) -> Floats:
    """Each candidate's expected error (Davy 2009, eq. 7.4); in a multi-label session, summed over classes."""
    documents, candidates = pool.history.table.take(measured_on).sparse, pool.features
    expected = np.zeros(len(candidates))
    for _, _, bayes in pool.fit.model.term_counts():
        update = BayesUpdate(bayes, documents)
        weights = probabilities(bayes.scores(candidates), multi_label=False).astype(np.float64)
        np.put_along_axis(weights, np.argsort(-weights, axis=1, kind="stable")[:, classes:], 0, axis=1)
        weights /= weights.sum(axis=1, keepdims=True)
        for label, chances in enumerate(weights.T):
            if len(tried := np.flatnonzero(chances)):
                expected[tried] += chances[tried] * update.errors(candidates.sparse[tried], label, loss)
    return expected
