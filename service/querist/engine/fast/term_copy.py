"""A linear copy of a model on terms alone, and the rule for which texts it may label.

If the model has several encoders, a text that the copy doubts goes to the first of them. That is the
cheapest, and the full model would need it anyway. A middle step then decides whether the others must read it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from querist.features.arrays import Arrays, Floats, Ids, Mask, nest, unnest
from querist.features.ngrams import Vocabulary
from querist.features.transform import FeatureTransform, Inputs
from querist.learners.scores import probabilities

Embed = Callable[[Ids, tuple[str, ...]], Inputs]  # the texts at these places, with these encoders' embeddings


class Reading(NamedTuple):
    proba: Floats
    doubtful: Mask  # the texts that must go on to the full model
    embeddings: Mapping[str, NDArray[np.int8]]  # of those texts, as far as they have been made


@dataclass(frozen=True)
class MiddleStep:
    """Its log-odds are a share of the copy's, plus a linear function of the first encoder's embedding."""

    kept: float
    weights: Floats  # (dimensions, classes)
    intercept: Floats
    least_margin: float

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        kept, least_margin = arrays["numbers"].tolist()
        return cls(kept, arrays["weights"], arrays["intercept"], least_margin)

    def arrays(self) -> Arrays:
        numbers = np.array([self.kept, self.least_margin])
        return {"weights": self.weights, "intercept": self.intercept, "numbers": numbers}


@dataclass(frozen=True)
class TermCopy:
    vocabulary: Vocabulary  # the feature transform's own, so a model file holds no further terms
    encoders: tuple[str, ...]  # those of the middle step
    weights: Floats  # (terms, classes), giving log-odds
    intercept: Floats
    middle: MiddleStep | None
    multi_label: bool
    least_margin: float  # a text with a smaller margin goes on
    least_coverage: float  # one with a smaller share of known terms goes all the way
    share: float  # of texts like the pool's that go on to the full model

    @classmethod
    def load(cls, arrays: Arrays, transform: FeatureTransform) -> Self:
        multi_label, *numbers = arrays["numbers"].tolist()
        weights, middle = arrays["weights"].astype(np.float32), unnest("middle", arrays)
        return cls(
            vocabulary_of(transform),
            middle_encoders(transform),
            weights,
            arrays["intercept"],
            MiddleStep.load(middle) if middle else None,
            bool(multi_label),
            *numbers,
        )

    def arrays(self) -> Arrays:
        numbers = np.array([self.multi_label, self.least_margin, self.least_coverage, self.share])
        own = {"weights": self.weights.astype(np.float16), "intercept": self.intercept, "numbers": numbers}
        return own | nest("middle", self.middle.arrays() if self.middle else {})

    def read(self, texts: Sequence[str], embed: Embed) -> Reading:
        terms, coverage = self.vocabulary.weigh_with_coverage(texts)
        scores = (terms @ self.weights + self.intercept).astype(np.float64)
        unfamiliar = coverage < self.least_coverage
        doubtful, embeddings = unfamiliar | (margins(scores, self.multi_label) < self.least_margin), {}
        if (middle := self.middle) and len(places := np.flatnonzero(doubtful)):
            inputs = embed(places, self.encoders)
            pooled = inputs.pooled(self.encoders).astype(np.float64)  # so that a batch's size changes nothing
            scores[places] = middle.kept * scores[places] + pooled @ middle.weights + middle.intercept
            doubtful &= unfamiliar | (margins(scores, self.multi_label) < middle.least_margin)
            embeddings = {name: each[doubtful[places]] for name, each in inputs.embeddings.items()}
        return Reading(probabilities(scores, self.multi_label), doubtful, embeddings)


def margins(scores: Floats, multi_label: bool) -> Floats:
    """In log-odds, how far each row's label is from changing."""
    if multi_label:
        return np.asarray(np.abs(scores).min(axis=1))
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return np.asarray(first - second)


def vocabulary_of(transform: FeatureTransform) -> Vocabulary:
    """Every transform that has encoders stores one."""
    return Vocabulary.load(transform.arrays())


def middle_encoders(transform: FeatureTransform) -> tuple[str, ...]:
    """The first encoder, if others follow it."""
    return transform.encoders[:-1][:1]
