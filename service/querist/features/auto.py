"""The default features: a sentence embedding beside tf-idf terms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from querist.arrays import Arrays, Floats
from querist.features.encoder import DEFAULT_ENCODER
from querist.features.matrix import Features
from querist.features.ngrams import Vocabulary
from querist.features.space import Featurizer, Inputs


def unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-6)
    return scaled


def _embeddings(inputs: Inputs) -> Floats:
    if inputs.embeddings is None:
        return np.empty((len(inputs.texts), 0), np.float32)
    return unit(inputs.embeddings.astype(np.float32))


@dataclass(frozen=True)
class AutoSpace:
    vocabulary: Vocabulary
    centre: Floats

    @classmethod
    def fit(cls, inputs: Inputs, rng: Generator) -> Self:
        return cls(Vocabulary.fit(inputs.texts, 30_000), _embeddings(inputs).mean(axis=0))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(Vocabulary(arrays["hashes"], arrays["idf"]), arrays["centre"])

    def transform(self, inputs: Inputs) -> Features:
        dense = unit(_embeddings(inputs)[:, : len(self.centre)] - self.centre)
        return Features.of(0.85 * dense, 0.5 * self.vocabulary.weigh(inputs.texts))

    def describe(self, classes: Inputs) -> Features | None:
        return self.transform(classes)

    def terms(self, text: str) -> dict[str, int]:
        return self.vocabulary.terms(text)

    def arrays(self) -> Arrays:
        return {"hashes": self.vocabulary.hashes, "idf": self.vocabulary.idf, "centre": self.centre}


def auto(encoder: str = DEFAULT_ENCODER) -> Featurizer:
    return Featurizer(AutoSpace.fit, AutoSpace.load, sample=10_000, encoder=encoder)
