"""The features of a session with `find`: all of a document's terms, beside its sentence embeddings.

The default features keep a document's 64 heaviest terms and mix it with its neighbours. That blurs what
tells a find from a near miss, such as "double-blind" in one of a thousand papers on the same drug.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from numpy.random import Generator

from querist.features.arrays import Arrays, Floats, pack_names, unpack_names
from querist.features.matrix import Features, unit
from querist.features.ngrams import Vocabulary
from querist.features.projection import PRIOR_DOCUMENTS
from querist.features.transform import Featurizer, Inputs

# The embeddings' share of a row's squared length, before centring: in a pool on one subject they count less.
# More finds paraphrases sooner, and near misses too (benchmarks/screening.py).
EMBEDDING_SHARE = 0.25
TERMS = 200_000  # more keep the words of a rarer topic, and make a larger model file
SAMPLE = 20_000  # documents that the terms are counted in; a term must occur in two


@dataclass(frozen=True)
class ScreeningTransform:
    vocabulary: Vocabulary
    encoders: tuple[str, ...]
    centre: Floats  # of the embeddings

    @classmethod
    def fit(cls, inputs: Inputs, rng: Generator) -> Self:
        encoders = tuple(inputs.embeddings or ())
        centre = unit(inputs.pooled(encoders)).sum(axis=0) / (len(inputs.texts) + PRIOR_DOCUMENTS)
        return cls(Vocabulary.fit(inputs.texts, TERMS), encoders, centre)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        encoders = unpack_names(arrays["encoders"])
        return cls(Vocabulary.load(arrays), encoders, arrays["centre"])

    def transform(self, inputs: Inputs) -> Features:
        share = EMBEDDING_SHARE if self.encoders else 0
        dense = unit(inputs.pooled(self.encoders)) - self.centre
        return Features.of(dense * share**0.5, self.vocabulary.weigh(inputs.texts) * (1 - share) ** 0.5)

    def describe(self, classes: Inputs) -> Features:
        """Each class's name and description, as if it were a document."""
        return self.transform(classes)

    def terms(self, text: str) -> dict[str, int]:
        return self.vocabulary.terms(text)

    def arrays(self) -> Arrays:
        return {
            "encoders": pack_names(self.encoders),
            **self.vocabulary.arrays(),
            "centre": self.centre,
        }


def screening(default: Featurizer) -> Featurizer:
    """These features, on the encoders that the user named, or else on the cheapest that `default` picks."""

    def choose(texts: Sequence[str], size: int, recorded: Sequence[str]) -> tuple[str, ...]:
        if default.named_encoders:
            return default.choose_encoders(texts, size, recorded)
        # One encoder costs a third of the usual two, so a pool three times as large is read to its ends.
        return default.choose_encoders(texts, size // 3, recorded)[:1]

    fit, load = ScreeningTransform.fit, ScreeningTransform.load
    return replace(default, fit=fit, load=load, sample=SAMPLE, choose_encoders=choose)
