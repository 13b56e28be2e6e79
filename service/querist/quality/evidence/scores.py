"""Scores of predictions against labels."""

from typing import NamedTuple, Self

import numpy as np

from querist.features.arrays import Floats, Mask
from querist.schemas.quality import ClassScores, HeldOutScores


class Counts(NamedTuple):
    """Documents by class; they are fractional where the truth is a probability."""

    hits: Floats
    predicted: Floats
    actual: Floats
    documents: Floats

    @classmethod
    def of(cls, predicted: Mask, truth: Mask | Floats) -> Self:
        columns = predicted * truth, predicted, truth, np.ones_like(predicted)
        return cls(*(column.sum(axis=0, dtype=np.float64) for column in columns))

    def by_class(self, names: list[str], labels: list[int]) -> list[ClassScores]:
        return [
            ClassScores(
                name=name,
                labels=count,
                precision=hits / predicted if predicted else None,
                recall=hits / actual if actual else None,
                prevalence=actual / documents,
            )
            for name, count, hits, predicted, actual, documents in zip(names, labels, *self, strict=True)
        ]


def all_right(predicted: Mask, truth: Mask) -> Mask:
    return np.asarray((predicted == truth).all(axis=1))


def held_out_scores(predicted: Mask, truth: Mask, names: list[str]) -> HeldOutScores:
    """Macro F1 is over the classes that are predicted or present; with none, nothing is wrong."""
    counts = Counts.of(predicted, truth)
    both = counts.predicted + counts.actual
    seen = both > 0
    return HeldOutScores(
        documents=len(truth),
        accuracy=all_right(predicted, truth).mean(),
        macro_f1=np.mean(2 * counts.hits[seen] / both[seen]) if seen.any() else 1,
        micro_f1=2 * counts.hits.sum() / both.sum() if seen.any() else 1,
        classes=counts.by_class(names, truth.sum(axis=0).tolist()),
    )
