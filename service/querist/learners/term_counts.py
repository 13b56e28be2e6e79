"""A naive Bayes classifier as its counts of terms, which some strategies read."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.matrix import Features

DENSE_WEIGHTS = 2**22  # up to this many weights are held as a dense matrix, which multiplies faster
BLOCK = 2**22  # scores in memory at a time


def log_sum(logs: Floats, axis: int) -> Floats:
    """As `scipy.special.logsumexp`, which takes ten times as long on (2, 10, 2000) floats."""
    top = logs.max(axis=axis, keepdims=True)
    total: Floats = top + np.log(np.exp(logs - top).sum(axis=axis, keepdims=True))
    return total


@dataclass(frozen=True, eq=False)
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

    def smoothed(self, terms: Ids, label: int) -> Floats:
        """(terms, members) counts in one class."""
        members = self.documents.shape[1]
        counts: Floats = self.counts[terms][:, label * members : (label + 1) * members].toarray()
        return counts + np.float32(self.smoothing)

    def gains(self) -> tuple[csr_array, Floats]:
        """The log-weights in two parts: each term's gain over an unseen one, and an unseen one's weight."""
        gains = self.counts.copy()
        gains.data = np.log1p(gains.data / np.float32(self.smoothing))
        return gains, np.log(self.totals[0] / self.totals).astype(np.float32)[:, :, None]

    def joint(self, rows: csr_array) -> Floats:
        """(classes, members, n) log-probabilities of class and document, less those of the first class."""
        shape = *self.documents.shape, rows.shape[0]
        if rows.shape[1] * self.documents.size <= DENSE_WEIGHTS:
            joint = np.zeros(shape, np.float32)
            joint[1:] = (rows @ _dense_weights(self)).T.reshape(joint[1:].shape)
        else:
            gains, unseen = self.gains()
            joint = (rows @ gains).T.toarray(order="C").reshape(shape)
            joint = joint - joint[0] + unseen * rows.sum(axis=1)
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


@lru_cache(maxsize=2)  # a round scores several times, but the History should not keep these
def _dense_weights(bayes: NaiveBayes) -> Floats:
    """(terms, (classes - 1) x members) log-weights, less those of the first class."""
    gains, unseen = bayes.gains()
    weights = gains.T.toarray(order="C").reshape(*bayes.documents.shape, -1)
    weights = weights[1:] - weights[0] + unseen[1:]
    return np.ascontiguousarray(np.concatenate(weights).T)


class Counted(NamedTuple):
    """One task's naive Bayes classifier."""

    task: int  # its position: in a multi-label session, that of its class
    known: Mask  # the task's classes that have labels, which are the classifier's
    bayes: NaiveBayes
