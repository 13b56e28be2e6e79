"""Bags of words (Davy 2009, 4.2), whole or cut to the most frequent terms (6.3.1)."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from typing import Annotated, Literal

import numpy as np
from numpy.random import Generator
from pydantic import Field
from scipy.sparse import csr_array

from querist.features.arrays import Arrays, Floats, Ids
from querist.features.columns import divide_rows, keep_columns, unit_rows, weigh_columns
from querist.features.matrix import Features
from querist.features.transform import Featurizer, Inputs
from querist.features.words import TermHashes, count_terms, words

Weighting = Annotated[
    Literal["tfidf", "length", "counts"],
    Field(description="tf-idf of unit length, counts scaled to one length, or raw counts"),
]
Length = Annotated[
    float | None,
    Field(ge=1, le=1e6, description="Scale each document's weights to this sum; `length` takes the mean"),
]
English = Annotated[bool, Field(description="Drop English stop words and take Porter stems")]
Selection = Callable[[csr_array, Generator], Ids]  # the sample's counts -> the columns to keep


@dataclass(frozen=True)
class TermTransform:
    hashes: Ids  # of the columns' terms, ascending
    weights: Floats  # of the columns
    length: float  # what a row sums to; 0 leaves it as it is
    unit: bool  # rows have a Euclidean length of one instead
    english: bool
    encoders = ()

    def transform(self, inputs: Inputs) -> Features:
        rows = weigh_columns(keep_columns(count_terms(inputs.texts, self.english), self.hashes), self.weights)
        if self.length:
            rows = divide_rows(rows, rows.sum(axis=1) / self.length)
        return Features.of(sparse=unit_rows(rows) if self.unit else rows)

    def describe(self, classes: Inputs) -> None:
        return None

    def terms(self, text: str) -> dict[str, int]:
        hashes = TermHashes(self.english)
        found = {word: hashes[word] for word in words(text)}
        columns = np.searchsorted(self.hashes, list(found.values())).tolist()
        return {
            word: column
            for word, column in zip(found, columns, strict=True)
            if column < len(self.hashes) and self.hashes[column] == found[word]
        }

    def arrays(self) -> Arrays:
        options = np.array([self.length, self.unit, self.english], np.float64)
        return {"hashes": self.hashes.astype(np.int32), "weights": self.weights, "options": options}

    @classmethod
    def load(cls, arrays: Arrays) -> "TermTransform":
        length, unit, english = arrays["options"].tolist()
        return cls(arrays["hashes"], arrays["weights"], length, bool(unit), bool(english))


def document_frequency(counts: csr_array) -> Ids:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def selected_terms(select: Selection, weighting: str, length: float | None, english: bool) -> Featurizer:
    def fit(sample: Inputs, rng: Generator) -> TermTransform:
        counts = count_terms(sample.texts, english)
        hashes = np.unique(counts.indices).astype(np.int64)
        hashes = hashes[np.sort(select(keep_columns(counts, hashes), rng))]
        counts = keep_columns(counts, hashes)
        weights = np.ones(len(hashes), np.float32)
        if weighting == "tfidf":
            weights += np.log((1 + len(sample.texts)) / (1 + document_frequency(counts)))
        mean_length = counts.sum() / max(len(sample.texts), 1) if weighting == "length" else 0
        return TermTransform(
            hashes, weights, length or mean_length, weighting == "tfidf" and not length, english
        )

    return Featurizer(fit, TermTransform.load)


def dfg(
    share: Annotated[float, Field(gt=0, le=1, description="Share of the terms to keep")] = 0.1,
    weighting: Weighting = "tfidf",
    length: Length = None,
    english: English = True,
) -> Featurizer:
    def most_frequent(counts: csr_array, rng: Generator) -> Ids:
        return np.argsort(-document_frequency(counts), kind="stable")[: ceil(share * counts.shape[1])]

    return selected_terms(most_frequent, weighting, length, english)


def terms(weighting: Weighting = "tfidf", length: Length = None, english: English = True) -> Featurizer:
    return dfg(1, weighting, length, english)
