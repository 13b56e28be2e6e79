"""How documents become features: a transform is fitted to a sample of the pool, then frozen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from querist.features.arrays import Arrays, Floats, Ids, lottery
from querist.features.encoder_spec import POOLED, EncoderSpec
from querist.features.matrix import Features, unit


class SparseVector(Protocol):
    @property
    def indices(self) -> list[int]: ...

    @property
    def values(self) -> list[float]: ...


Vector = list[float] | SparseVector


@dataclass(frozen=True)
class Inputs:
    texts: Sequence[str]
    embeddings: Mapping[str, NDArray[np.int8]] = field(default_factory=dict)  # by encoder, in their order
    vectors: Sequence[Vector] | None = None  # the user's own

    def take(self, rows: Ids) -> "Inputs":
        return Inputs(
            [self.texts[row] for row in rows],
            {name: each[rows] for name, each in self.embeddings.items()},
            None if self.vectors is None else [self.vectors[row] for row in rows],
        )

    def pooled(self, encoders: Iterable[str]) -> Floats:
        """Each of these encoders' view of the whole text, at unit length, side by side."""
        blocks = [np.empty((len(self.texts), 0), np.float32)]
        for name in encoders:
            blocks.append(
                unit(EncoderSpec.parse(name).split(self.embeddings[name])[POOLED].astype(np.float32))
            )
        return np.hstack(blocks)


class FeatureTransform(Protocol):
    """Holds hashes of terms, never the terms: no text survives in it."""

    @property
    def encoders(self) -> tuple[str, ...]:
        """The encoders whose embeddings it was fitted to, and so needs."""

    def transform(self, inputs: Inputs) -> Features:
        """The documents' features. Each row depends on its own document alone."""

    def describe(self, classes: Inputs) -> Features | None:
        """A row for each class, or None. Its product with a document says how well the name fits."""

    def terms(self, text: str) -> dict[str, int]:
        """The text's terms that have a sparse column, with that column."""

    def arrays(self) -> Arrays: ...


@dataclass(frozen=True)
class Featurizer:
    """`fit` uses whichever embeddings it is given, so the first few encoders can serve until all are done."""

    fit: Callable[[Inputs, Generator], FeatureTransform]
    load: Callable[[Arrays], FeatureTransform]
    sample: int = 20_000  # most documents to fit to
    # Given a sample's texts, the pool's size and the encoders chosen before: the encoders, cheapest first.
    choose_encoders: Callable[[Sequence[str], int, Sequence[str]], tuple[str, ...]] = lambda *_: ()
    named_encoders: tuple[str, ...] = ()  # as the user wrote them
    vectors: bool = False  # whether documents bring their own

    @property
    def uses_encoders(self) -> bool:
        return self.choose_encoders is not Featurizer.choose_encoders


def fit_sample(seed: int, size: int, limit: int) -> Ids:
    """The rows to fit a transform to, ascending. Most of them stay in the sample as the pool grows."""
    return np.sort(np.argsort(lottery(seed, "fit", size))[:limit])
