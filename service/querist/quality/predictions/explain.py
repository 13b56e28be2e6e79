"""The terms and the labelled neighbours behind one prediction."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from querist.features.matrix import Features
from querist.features.transform import FeatureTransform
from querist.sessions.history import Fit
from querist.strategies.pool import lowest

TERMS = 10
NEIGHBOURS = 5
TERMS_TRIED = 300  # a long document's heaviest


class Explanation(NamedTuple):
    terms: list[tuple[str, float]]  # the log-odds that the prediction loses without the term, largest first
    neighbours: list[tuple[int, float]]  # labelled rows with their cosine similarity, nearest first


def explain(fit: Fit, space: FeatureTransform, text: str, features: Features) -> Explanation:
    """Why the document, whose one row is `features`, gets its likeliest class."""
    return Explanation(_terms(fit, space.terms(text), features), _neighbours(fit, features))


def _terms(fit: Fit, columns: dict[str, int], features: Features) -> list[tuple[str, float]]:
    """Asks the model about the document less one term at a time, so it suits every learner."""
    names = {column: term for term, column in columns.items()}
    sparse = features.sparse
    named = np.flatnonzero(np.isin(sparse.indices, list(names)))
    tried = lowest(named, -np.abs(sparse.data[named]), TERMS_TRIED)
    copies = features[np.zeros(1 + len(tried), np.int64)]
    data = copies.sparse.data.copy()
    data[copies.sparse.indptr[1:-1] + tried] = 0
    thinned = csr_array((data, copies.sparse.indices, copies.sparse.indptr), shape=copies.sparse.shape)
    scores = fit.model.scores(Features(copies.codes, copies.scale, thinned))
    best, *others = np.argsort(-scores[0], kind="stable")
    lead = scores[:, best] if fit.training.multi_label else scores[:, best] - scores[:, others[0]]
    weights = lead[0] - lead[1:]
    top = lowest(np.arange(len(tried)), -weights, TERMS)
    return [(names[sparse.indices[tried[i]]], float(weights[i])) for i in top if weights[i] > 0]


def _neighbours(fit: Fit, features: Features) -> list[tuple[int, float]]:
    labelled = fit.training.features
    lengths = labelled.lengths * features.lengths
    similarity = labelled.dot(features)[:, 0] / np.where(lengths > 0, lengths, 1)
    near = lowest(np.arange(len(labelled)), -similarity, NEIGHBOURS)
    return [(int(fit.training.rows[i]), min(float(similarity[i]), 1)) for i in near if similarity[i] > 0]
