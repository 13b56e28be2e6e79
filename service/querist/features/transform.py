"""How documents become features: a space is fitted to a sample of the pool, then frozen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from querist.features.arrays import Arrays, Ids, lottery
from querist.features.matrix import Features


class SparseVector(Protocol):
    @property
    def indices(self) -> list[int]: ...

    @property
    def values(self) -> list[float]: ...


Vector = list[float] | SparseVector


@dataclass(frozen=True)
class Inputs:
    texts: Sequence[str]
    embeddings: NDArray[np.int8] | None = None  # (n, d), from `Encoder.encode`
    vectors: Sequence[Vector] | None = None  # the user's own


class FeatureTransform(Protocol):
    """Holds hashes of terms, never the terms: no text survives in it."""

    def transform(self, inputs: Inputs) -> Features:
        """Each row depends on its own document alone."""

    def describe(self, classes: Inputs) -> Features | None:
        """A row a class, whose product with a document says how well its name fits; None if unknown."""

    def terms(self, text: str) -> dict[str, int]:
        """The text's terms that have a sparse column, with that column."""

    def arrays(self) -> Arrays: ...


@dataclass(frozen=True)
class Featurizer:
    """With an encoder, `fit` must also work on inputs without embeddings: that space serves meanwhile."""

    fit: Callable[[Inputs, Generator], FeatureTransform]
    load: Callable[[Arrays], FeatureTransform]
    sample: int = 20_000  # most documents to fit to
    encoder: str | None = None  # hub name or folder
    vectors: bool = False  # whether documents bring their own


def fit_sample(seed: int, size: int, limit: int) -> Ids:
    """The rows to fit a space to, ascending. Most of them stay in the sample as the pool grows."""
    return np.sort(np.argsort(lottery(seed, "fit", size))[:limit])
