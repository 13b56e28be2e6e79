"""Dense vectors on the pool's principal axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from querist.features.arrays import Arrays, Floats, Ids
from querist.features.matrix import unit

TOPICS = 128  # dimensions of latent semantic analysis; each costs a byte a term in a model file
EMPHASIS = 0.15  # an axis is stretched by this power of its variance: more helps few labels, less many
PRIOR_DOCUMENTS = 2  # vectors of zeros that join the mean, so that centring does not erase a tiny pool


@dataclass(frozen=True)
class DenseProjection:
    """Joins some of a document's vectors, each centred and of unit length, and keeps the leading axes."""

    sources: Ids  # which of the vectors
    centre: Floats  # the sources' means, end to end
    axes: Floats  # (their dimensions, width)

    @classmethod
    def fit(cls, vectors: Sequence[Floats], shares: Mapping[int, float], width: int) -> Self:
        """`shares` gives each source's share of the squared length."""
        chosen = [vectors[source] for source in shares]
        centre = np.concatenate([each.sum(axis=0) / (len(each) + PRIOR_DOCUMENTS) for each in chosen])
        sources = np.array(list(shares))
        weights = np.sqrt(np.repeat(list(shares.values()), [each.shape[1] for each in chosen]))
        points = cls(sources, centre, np.empty(0)).joined(vectors) * weights.astype(np.float32)
        variances, axes = np.linalg.eigh((points.T @ points).astype(np.float64))
        stretch = (variances.clip(0) / max(variances.mean(), 1e-9) + 0.1) ** EMPHASIS
        return cls(
            sources, centre, (weights[:, None] * axes * stretch)[:, ::-1][:, :width].astype(np.float32)
        )

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(arrays["sources"], arrays["centre"], arrays["axes"])

    def joined(self, vectors: Sequence[Floats], scales: Mapping[int, float] | None = None) -> Floats:
        """The sources side by side, each centred and of unit length. A vector of zeros stays zero."""
        parts, start = [], 0
        for source in self.sources.tolist():
            given, end = vectors[source], start + vectors[source].shape[1]
            known = given.any(axis=1, keepdims=True) * np.float32((scales or {}).get(source, 1))
            parts.append(unit(given - self.centre[start:end]) * known)
            start = end
        return np.hstack(parts)

    def points(self, vectors: Sequence[Floats]) -> Floats:
        """The projected unit vectors, in double precision so that the size of a batch cannot change them."""
        return unit(self.joined(vectors).astype(np.float64) @ self.axes)

    def arrays(self) -> Arrays:
        return dict(vars(self))


def latent_topics(terms: csr_array, rng: Generator) -> Floats:
    """(terms, topics): the leading right singular vectors."""
    from sklearn.utils.extmath import randomized_svd

    if not terms.nnz:
        return np.zeros((terms.shape[1], 1), np.float32)
    count, seed = min(TOPICS, *terms.shape), int(rng.integers(2**32))
    return np.ascontiguousarray(randomized_svd(terms, count, n_iter=2, random_state=seed)[2].T)
