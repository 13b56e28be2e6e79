"""The documents that the copies of a feature epoch's models learn from."""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from querist.engine.fast.term_copy import middle_encoders, vocabulary_of
from querist.features.arrays import NO_IDS, Floats, Ids, held_bytes
from querist.features.transform import FeatureTransform, Inputs


class Terms(NamedTuple):
    rows: Ids
    weights: csr_array  # (rows, terms)
    coverage: Floats  # the share of each text's terms that the vocabulary has
    pooled: Floats  # (rows, dimensions): the embeddings that the middle step reads

    def take(self, places: Ids) -> "Terms":
        return Terms(self.rows[places], self.weights[places], self.coverage[places], self.pooled[places])


class TermSample:
    """Reads each document once."""

    def __init__(
        self,
        transform: FeatureTransform,
        read: Callable[[Ids, tuple[str, ...]], tuple[Ids, Inputs]],
        rows: Ids,
    ) -> None:
        """`read` gives those of its rows that still exist, and their inputs with these encoders' embeddings.

        `rows` are those that the transform was fitted to. It is refitted before a file is made if one of them
        was deleted, and so no copy in a file has learnt from a deleted document.
        """
        self.transform, self.rows, self._read = transform, rows, read
        self._known: Terms | None = None
        self._lock = Lock()

    @property
    def nbytes(self) -> int:
        return held_bytes(self._known)

    def terms(self, rows: Ids) -> Terms:
        """Of those rows that existed when they were first read, ascending."""
        with self._lock:
            known = self._known
            if len(missing := np.setdiff1d(rows, known.rows if known else NO_IDS)) or not known:
                found, inputs = self._read(missing, encoders := middle_encoders(self.transform))
                weighed = vocabulary_of(self.transform).weigh_with_coverage(inputs.texts)
                new = Terms(found, *weighed, inputs.pooled(encoders))
                known = self._known = _joined(known, new) if known else new
        return known.take(np.intersect1d(known.rows, rows, return_indices=True)[1])


def _joined(first: Terms, second: Terms) -> Terms:
    return Terms(
        np.append(first.rows, second.rows),
        vstack([first.weights, second.weights], format="csr"),
        np.append(first.coverage, second.coverage),
        np.vstack([first.pooled, second.pooled]),
    )
