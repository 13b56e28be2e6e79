"""Principal components of the term vectors (Davy 2009, 6.3.2).

Each component is kept as a mix of the sample's sparse documents, found from their inner products,
so neither the corpus nor a terms x components matrix is ever dense.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.random import Generator
from pydantic import Field

from querist.features.arrays import Arrays, Floats, nest, unnest
from querist.features.matrix import Features
from querist.features.terms import English, TermTransform, Weighting, terms
from querist.features.transform import FeatureTransform, Featurizer, Inputs

BLOCK = 2_000  # documents projected at a time


@dataclass(frozen=True)
class PcaTransform:
    source: FeatureTransform
    sample: Features
    mix: Floats  # (sample, components)
    centre: Floats  # (components,), the projection of the sample's mean
    encoders = ()

    def transform(self, inputs: Inputs) -> Features:
        rows = self.source.transform(inputs).sparse
        projected = np.empty((rows.shape[0], len(self.centre)))
        sample, mix = self.sample.sparse.T.tocsr(), self.mix.astype(np.float64)
        for start in range(0, len(projected), BLOCK):
            projected[start : start + BLOCK] = (rows[start : start + BLOCK] @ sample).toarray() @ mix
        return Features.of(projected - self.centre)

    def describe(self, classes: Inputs) -> None:
        return None

    def terms(self, text: str) -> dict[str, int]:
        return {}

    def arrays(self) -> Arrays:
        parts = nest("source", self.source.arrays()) | nest("sample", self.sample.arrays())
        return parts | {"mix": self.mix, "centre": self.centre}

    @classmethod
    def load(cls, arrays: Arrays) -> "PcaTransform":
        source, sample = TermTransform.load(unnest("source", arrays)), Features.load(unnest("sample", arrays))
        return cls(source, sample, arrays["mix"], arrays["centre"])


def pca(
    variance: Annotated[float, Field(gt=0, le=1, description="Share of the variance to keep")] = 0.9,
    sample: Annotated[int, Field(ge=2, le=4_000, description="Most documents to fit to")] = 1_000,
    weighting: Weighting = "tfidf",
    english: English = True,
) -> Featurizer:
    def fit(inputs: Inputs, rng: Generator) -> PcaTransform:
        source = terms(weighting, None, english).fit(inputs, rng)
        rows = source.transform(inputs)
        products = rows.dot(rows).astype(np.float64)
        means = products.sum(axis=0) / max(len(rows), 1)
        centred = products - means - means[:, None] + means.sum() / max(len(rows), 1)
        values, vectors = np.linalg.eigh(centred)
        real = np.flatnonzero(values > 1e-6 * products.max(initial=0))[::-1]
        kept = real[: np.searchsorted(np.cumsum(values[real]), variance * values[real].sum()) + 1]
        mix = (vectors[:, kept] / np.sqrt(values[kept])).astype(np.float32)
        return PcaTransform(source, rows, mix, means @ mix)

    return Featurizer(fit, PcaTransform.load, sample=sample)
