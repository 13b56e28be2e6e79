"""Novelty: whether a document lies further from its nearest known documents than the pool's own do.

Distances are between raw embeddings, because features are fitted to the pool and drop exactly what it lacks.
The threshold is a conformal quantile (Vovk et al., 2005), so the false alarms hold for any corpus.
"""

from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from querist.features.arrays import Arrays, Floats, Mask, nest, unnest
from querist.features.columns import unit_rows, weigh_columns
from querist.features.matrix import Features
from querist.features.terms import document_frequency
from querist.features.transform import Inputs
from querist.features.words import count_terms

FALSE_ALARMS = 0.04  # among documents like the pool's; below 5%, since new texts always differ a little
# The following were set by benchmarks/serving.py.
REFERENCE = 4096  # pool documents to compare with: more find more, and slow each prediction
REFERENCE_VALUES = 2**22  # fewer documents are kept if their vectors hold more numbers than this
NEIGHBOURS = 5  # few suit many small classes; more suit a few broad ones
NEAR_COPY = 2  # a score is at most this multiple of the nearest distance, so what was learnt is never novel
TERM_COLUMNS = 8192  # words share columns, which hides them and costs little
CHARACTERS = 4_000  # of a text that are read for its terms
CHUNK = 256  # documents that are compared at a time


@dataclass(frozen=True)
class Novelty:
    pool: Features  # the points of a uniform sample
    labelled: Features  # those of labelled documents outside it
    idf: Floats  # of the term columns; empty where there are embeddings or vectors
    threshold: float

    @classmethod
    def fit(cls, sample: Inputs, features: Features | None = None) -> Self:
        """`sample` is from the pool, in random order. Its `features` are needed only if it has vectors."""
        idf: Floats = np.empty(0, np.float32)
        if not sample.embeddings and not sample.vectors:
            frequencies = document_frequency(_term_counts(sample))
            idf = np.log((1 + len(sample.texts)) / np.maximum(frequencies, 1)).astype(np.float32)
        points = _points(sample, features, idf)
        width = points.codes.shape[1] + points.sparse.nnz // max(len(points), 1)
        points = points[: min(REFERENCE, REFERENCE_VALUES // max(width, 1))]
        unbounded = cls(points, points[:0], idf, np.inf)
        scores = np.sort(unbounded._scores(points[: REFERENCE // 2], leave_out=True))
        rank = ceil((len(scores) + 1) * (1 - FALSE_ALARMS))
        if rank > len(scores):  # too few documents to tell what is usual
            return unbounded
        # This keeps rounding from deciding in a pool of copies, where the quantile is zero.
        margin = 1e-4 * np.square(points.lengths).mean()
        return replace(unbounded, threshold=float(scores[rank - 1] + margin))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        pool, labelled = (Features.load(unnest(name, arrays)) for name in ("pool", "labelled"))
        return cls(pool, labelled, arrays["idf"], float(arrays["threshold"]))

    def arrays(self) -> Arrays:
        points = nest("pool", self.pool.arrays()) | nest("labelled", self.labelled.arrays())
        return points | {"idf": self.idf, "threshold": np.array(self.threshold)}

    def points(self, inputs: Inputs, features: Features | None) -> Features:
        return _points(inputs, features, self.idf)

    def is_novel(self, inputs: Inputs, features: Features | None) -> Mask:
        return self._scores(self.points(inputs, features)) > self.threshold

    def _scores(self, points: Features, leave_out: bool = False) -> Floats:
        """Mean squared distance to the nearest documents. With `leave_out`, `points` are the pool's first."""
        count = min(NEIGHBOURS, len(self.pool) + len(self.labelled) - leave_out)
        scores = np.zeros(len(points))
        for start in range(0, len(points) if count > 0 else 0, CHUNK):
            part = points[start : start + CHUNK] if len(points) > CHUNK else points
            squares = np.hstack([self._squares(part, known) for known in (self.pool, self.labelled)])
            if leave_out:
                np.fill_diagonal(squares[:, start:], np.inf)
            nearest = np.partition(squares, count - 1, axis=1)[:, :count]
            scores[start : start + CHUNK] = np.minimum(nearest.mean(axis=1), NEAR_COPY * nearest.min(axis=1))
        return scores

    def _squares(self, points: Features, known: Features) -> Floats:
        """(points, known) squared distances. A text with no term is far from every other."""
        squares = -2 * known.dot(points).T
        if len(self.idf):
            return squares + 2
        squares += np.square(known.lengths, dtype=np.float32)
        squares += np.square(points.lengths, dtype=np.float32)[:, None]
        return squares


def _points(inputs: Inputs, features: Features | None, idf: Floats) -> Features:
    if len(idf):
        return Features.of(sparse=unit_rows(weigh_columns(_term_counts(inputs), idf)))
    if inputs.embeddings:
        return Features.of(inputs.pooled(inputs.embeddings))
    assert features is not None
    return features


def _term_counts(inputs: Inputs) -> csr_array:
    """Damped counts of all words: those that the pool lacks say most."""
    counts = count_terms([text[:CHARACTERS] for text in inputs.texts], english=True)
    parts = counts.data, counts.indices % TERM_COLUMNS, counts.indptr
    folded = csr_array(parts, shape=(counts.shape[0], TERM_COLUMNS))
    folded.sum_duplicates()
    folded.data = 1 + np.log(folded.data)
    return folded
