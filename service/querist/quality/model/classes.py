"""Each class's precision, recall and prevalence, with their intervals."""

from collections.abc import Iterable

import numpy as np
from scipy.special import softmax

from querist.features.arrays import Floats, Mask
from querist.learners.model import decide
from querist.quality.evidence.intervals import pool_interval
from querist.quality.evidence.predicted import Predicted
from querist.quality.evidence.scores import Counts
from querist.quality.evidence.uncertain import certain_counts
from querist.quality.model.estimate import accuracy_on_rest, confidence
from querist.schemas.quality import ClassIntervals, ClassScores, Interval

# Audits of a class that the model's own idea of its errors is worth. Fewer follow the audits' noise, and
# more follow the model's bias. It shapes the estimates only, never the intervals.
TRUST_PER_CLASS = 10


def class_counts(predicted: Predicted) -> Counts:
    """Over the pool: counted where a person has answered, and expected elsewhere."""
    counted = Counts.of(predicted.classes, predicted.truth)
    if not len(predicted.rest):
        return counted
    shares = _shares_of_rest(predicted)
    return Counts(*(seen + predicted.others * share for seen, share in zip(counted, shares, strict=True)))


def class_scores(
    predicted: Predicted, counts: Counts, names: list[str], labels: list[int]
) -> list[ClassScores]:
    said, truth = predicted.classes, predicted.truth
    audited = predicted.judged[..., predicted.sampled]
    worth = (
        sum(certain_counts(audited)) / audited.shape[-1] if audited.size else 1
    )  # of a label that may be wrong

    def interval(hits: Mask, misses: Mask) -> tuple[Floats, Floats]:
        sample = predicted.sampled, predicted.unknown, predicted.others
        return pool_interval(hits * worth, misses * worth, *sample)

    least = truth.sum(axis=0) / predicted.size
    most = least + predicted.others / predicted.size
    if predicted.evidence is not None:  # even the labelled documents may be of other classes
        least, most = np.zeros_like(least), np.ones_like(most)
    bounds: dict[str, Iterable[Floats]] = {
        "precision": interval(said & truth, said & ~truth),
        "recall": interval(said & truth, ~said & truth),
        "prevalence": np.clip(interval(truth, ~truth), least, most),
    }
    scores = counts.by_class(names, labels)
    for column, each in enumerate(scores):
        each.intervals = ClassIntervals(
            **{
                name: _around(getattr(each, name), low[column], high[column])
                for name, (low, high) in bounds.items()
            }
        )
    return scores


def _around(estimate: float | None, low: float, high: float) -> Interval:
    """Widened to hold the estimate, which rests on more labels than the audits."""
    inside = low if estimate is None else estimate
    return Interval(low=min(low, inside), high=max(high, inside))


def _shares_of_rest(predicted: Predicted) -> Counts:
    """As shares of the documents without a person's label: the model's expectation, corrected by audits."""
    multi_label, audits = predicted.multi_label, predicted.audits
    power = _power(predicted.rest, accuracy_on_rest(predicted)[1], multi_label)
    expected = Counts.of(decide(predicted.rest, multi_label), _tempered(predicted.rest, power, multi_label))
    hits, said, actual, whole = Counts(*(each / len(predicted.rest) for each in expected))
    surprise = predicted.truth[audits] - _tempered(predicted.proba[audits], power, multi_label)

    def corrected(share: Floats, most: Floats, among: Mask, trust: int) -> Floats:
        shift = (surprise * among).sum(axis=0) / (among.sum(axis=0) + trust)
        return np.asarray(np.clip(share + most * shift, 0, most))

    misses = corrected(actual - hits, 1 - said, ~predicted.classes[audits], TRUST_PER_CLASS * len(said))
    hits = corrected(hits, said, predicted.classes[audits], TRUST_PER_CLASS)
    if not multi_label and misses.any():  # each error is one class's miss
        misses *= max(1 - hits.sum(), 0) / misses.sum()
    return Counts(hits, said, hits + misses, whole)


def _power(proba: Floats, target: float, multi_label: bool) -> float:
    """The one that brings the mean confidence to `target`, as far as that can be done."""
    power = 1.0
    for step in 2.0 ** -np.arange(-1, 9):  # bisects its logarithm
        sure = confidence(_tempered(proba, power, multi_label), multi_label).mean()
        power *= float(np.exp(step if sure < target else -step))
    return power


def _tempered(proba: Floats, power: float, multi_label: bool) -> Floats:
    """Sharpened by a power above one, or flattened."""
    outcomes = np.stack([proba, 1 - proba]) if multi_label else proba.T
    logs = np.log(np.maximum(outcomes, 1e-9), dtype=np.float32, order="C")
    tempered: Floats = softmax(power * logs, axis=0)
    return tempered[0] if multi_label else tempered.T
