"""A document's embedding and its topics as one unit vector, along the pool's principal axes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from querist.features.arrays import Arrays, Floats, nest, unnest
from querist.features.matrix import Features, unit
from querist.features.transform import Inputs

TOPICS = 128  # dimensions of latent semantic analysis
DIMENSIONS = 192
EMPHASIS = 0.15  # an axis is stretched by this power of its variance
PRIOR_DOCUMENTS = 2  # at the origin, so that centring does not erase a tiny pool


@dataclass(frozen=True)
class Meaning:
    topics: Features  # (terms, topics)
    embedding_centre: Floats  # empty if there are no embeddings
    topic_centre: Floats
    axes: Floats  # (embedding + topics, dimensions), weighted by each side's share

    @classmethod
    def fit(cls, inputs: Inputs, terms: csr_array, embedding_share: float, rng: Generator) -> Self:
        topics = Features.of(_latent_topics(terms, rng))
        embeddings = np.empty((terms.shape[0], 0)) if inputs.embeddings is None else inputs.embeddings
        sides = unit(embeddings.astype(np.float32)), unit(terms @ topics.dense)
        first, second = (side.sum(axis=0) / (len(side) + PRIOR_DOCUMENTS) for side in sides)
        meaning = cls(topics, first, second, np.empty(0))
        weights = np.sqrt(np.repeat([embedding_share, 1 - embedding_share], [len(first), len(second)]))
        points = meaning.sides(inputs, terms) * weights
        variances, axes = np.linalg.eigh(points.T @ points)
        stretch = (variances.clip(0) / max(variances.sum() / max(len(variances), 1), 1e-9) + 0.1) ** EMPHASIS
        axes = (weights[:, None] * axes * stretch)[:, ::-1][:, :DIMENSIONS]
        return replace(meaning, axes=axes.astype(np.float32))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        centres = arrays["embedding_centre"], arrays["topic_centre"]
        return cls(Features.load(unnest("topics", arrays)), *centres, arrays["axes"])

    def sides(self, inputs: Inputs, terms: csr_array) -> Floats:
        """The centred embedding beside the centred topics. A side that is unknown is zero."""
        known = np.diff(terms.indptr)[:, None] > 0
        topics = unit(unit(terms @ self.topics.dense) - self.topic_centre) * known
        if inputs.embeddings is None or not len(self.embedding_centre):
            embeddings = np.zeros((len(topics), len(self.embedding_centre)), np.float32)
            return np.hstack([embeddings, topics])
        return np.hstack([unit(unit(inputs.embeddings.astype(np.float32)) - self.embedding_centre), topics])

    def points(self, inputs: Inputs, terms: csr_array) -> Floats:
        """In double precision, so that the size of the batch does not show after quantising."""
        return unit(self.sides(inputs, terms).astype(np.float64) @ self.axes)

    def arrays(self) -> Arrays:
        centres = {"embedding_centre": self.embedding_centre, "topic_centre": self.topic_centre}
        return {**nest("topics", self.topics.arrays()), **centres, "axes": self.axes}


def _latent_topics(terms: csr_array, rng: Generator) -> Floats:
    """(terms, topics): the leading right singular vectors."""
    from sklearn.utils.extmath import randomized_svd

    if not terms.nnz:
        return np.zeros((terms.shape[1], 1), np.float32)
    count, seed = min(TOPICS, *terms.shape), int(rng.integers(2**32))
    return np.ascontiguousarray(randomized_svd(terms, count, n_iter=2, random_state=seed)[2].T)
