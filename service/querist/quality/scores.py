"""Scores of predictions against labels."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import entr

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


def cem(predicted: Mask, multi_label: bool) -> float:
    """The entropy of the predicted class shares (Davy 2009, eq. 7.5), as a share of the most there can be."""
    shares = predicted.mean(axis=0)
    outcomes = np.stack([shares, 1 - shares]) if multi_label else shares
    return float(entr(outcomes).sum(axis=0).mean() / np.log(len(outcomes)))
