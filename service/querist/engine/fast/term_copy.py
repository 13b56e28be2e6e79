"""A linear copy of a model on terms alone, and the rule for which texts it may label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.ngrams import Vocabulary
from querist.features.transform import FeatureTransform
from querist.learners.scores import probabilities


@dataclass(frozen=True)
class TermCopy:
    vocabulary: Vocabulary  # the feature transform's own, so a model file holds no further terms
    weights: Floats  # (terms, classes), giving log-odds
    intercept: Floats
    multi_label: bool
    least_margin: float  # a text with a smaller margin goes on to the encoders
    least_coverage: float  # as does one with a smaller share of known terms
    share: float  # of texts like the pool's that go on

    @classmethod
    def load(cls, arrays: Arrays, transform: FeatureTransform) -> Self:
        multi_label, *numbers = arrays["numbers"].tolist()
        weights = arrays["weights"].astype(np.float32)
        return cls(vocabulary_of(transform), weights, arrays["intercept"], bool(multi_label), *numbers)

    def arrays(self) -> Arrays:
        numbers = np.array([self.multi_label, self.least_margin, self.least_coverage, self.share])
        return {"weights": self.weights.astype(np.float16), "intercept": self.intercept, "numbers": numbers}

    def read(self, texts: Sequence[str]) -> tuple[Floats, Mask]:
        """The copy's probabilities, and which texts must go on to the encoders."""
        terms, coverage = self.vocabulary.weigh_with_coverage(texts)
        scores = (terms @ self.weights + self.intercept).astype(np.float64)
        doubtful = (margins(scores, self.multi_label) < self.least_margin) | (coverage < self.least_coverage)
        return probabilities(scores, self.multi_label), doubtful


def cascade(
    copy: TermCopy | None, texts: Sequence[str], full: Callable[[Ids], Floats]
) -> tuple[Floats, Mask]:
    """The texts' probabilities, and which of them are the `full` model's, which is asked by their places."""
    if not copy:
        return full(np.arange(len(texts))), np.ones(len(texts), np.bool_)
    proba, doubtful = copy.read(texts)
    if doubtful.any():
        proba[doubtful] = full(np.flatnonzero(doubtful))
    return proba, doubtful


def margins(scores: Floats, multi_label: bool) -> Floats:
    """In log-odds, how far each row's label is from changing."""
    if multi_label:
        return np.asarray(np.abs(scores).min(axis=1))
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return np.asarray(first - second)


def vocabulary_of(transform: FeatureTransform) -> Vocabulary:
    """Every transform that has encoders stores one."""
    return Vocabulary.load(transform.arrays())
