"""Learning from weak labels beside people's, with any learner.

The learner fits people's labels alone. Each source has a model of its own (weak_source.py). People's labels
say what each of a source's outcomes is worth, as a confusion matrix (weak_trust.py), and how much weight each
model gets, by stacking: a logistic regression on their held-out predictions.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Arrays, Floats, Ids, generator, nest, unnest
from querist.features.matrix import Features
from querist.learners.folds import cross_validated
from querist.learners.linear_function import Linear
from querist.learners.model import AnyLearner, Learner, Model, Posterior, Training
from querist.learners.newton import fit_logistic
from querist.learners.term_counts import Counted
from querist.learners.weak_trust import Agreement, Trust, by_task, log_odds

# Priors, which benchmarks/weak_labels.py tests. Firmer ones learn more slowly that a source is bad, or very
# good; looser ones let the few labels of the first rounds move the model at random.
SOURCE_WEIGHT, SOURCE_SPREAD = 1.0, 0.6
DISPLACED, BASE_SPREAD = 0.75, 0.15  # the share of the learner's own weight that a perfect source takes
LEAST_SIGNAL = 0.55  # a lower one would magnify the evidence of poor sources
LATEST = 1_000  # people's labels that trust is learnt from; more would slow each round
FOLDS = 3  # for a model without held-out predictions of its own; each is one more fit in every round
FLOOR = 0.02  # added to the probabilities of a model that is not calibrated, which can be far too sure
PREFIX = "weak"  # of the arrays that are not the learner's own


@dataclass(frozen=True)
class WeakModel(Model):
    """A weighted sum of the log-odds of the learner's model and of each source's evidence."""

    inner: Model  # the learner's own
    multi_label: bool
    sources: tuple[Linear, ...]
    trusts: tuple[Trust, ...]
    weights: Floats  # of `inner`, then of each source
    agreements: tuple[Agreement, ...] = ()  # a loaded model has none
    inner_held_out: Floats | None = None  # only in a model that was fitted in this process

    @classmethod
    def load(cls, inner: Model, own: Arrays) -> Self:
        numbers = range(len(own["weights"]) - 1)
        sources = tuple(Linear(**unnest(f"source{number}", own)) for number in numbers)
        trusts = tuple(Trust(**unnest(f"trust{number}", own)) for number in numbers)
        return cls(inner, inner.multi_label, sources, trusts, own["weights"])

    def scores(self, features: Features) -> Floats:
        return self._weighed(self.inner.scores(features), (each.scores(features) for each in self.sources))

    def _without_own_weak_labels(self, training: Training, rows: Ids) -> Floats:
        inner = training.table.apply(self.inner.scores, rows)
        return self._weighed(inner, (each.held_out(rows, training.table) for each in training.sources))

    def _weighed(self, inner: Floats, sources: Iterable[Floats]) -> Floats:
        """The scores, from those of the learner's model and of each source's."""
        if not self.calibrated:
            inner = _floored(self.inner.probabilities(inner), FLOOR, self.multi_label)
        scores = self.prior + self.weights[0] * (inner - self.prior)
        for source, trust, weight in zip(sources, self.trusts, self.weights[1:], strict=True):
            scores += weight * trust.evidence(source, self.multi_label)
        return np.asarray(scores)

    def arrays(self) -> Arrays:
        own = {"weights": self.weights}
        for number, (source, trust) in enumerate(zip(self.sources, self.trusts, strict=True)):
            own |= nest(f"source{number}", source.arrays()) | nest(f"trust{number}", trust._asdict())
        return self.inner.arrays() | nest(PREFIX, own)

    def compact(self) -> Arrays:
        return self.inner.compact() | nest(PREFIX, {"weights": self.weights})

    @property
    def base(self) -> Model:
        return self.inner.base

    @property
    def calibrated(self) -> bool:
        return self.inner.calibrated

    def held_out(self) -> Floats | None:
        """A row's weak labels are left out with its own."""
        if (inner := self.inner_held_out) is None:
            return None
        evidence = self.held_out_evidence(inner, np.arange(len(inner)))
        return self.probabilities(self.prior + np.tensordot(self.weights, evidence, 1))

    def refitted(self, training: Training) -> Self | None:
        inner = self.inner.refitted(training)
        return replace(self, inner=inner, inner_held_out=None) if inner else None

    def quick(self) -> Self | None:
        inner, sources = self.inner.quick(), tuple(source.dense_only() for source in self.sources)
        return replace(self, inner=inner, sources=sources, inner_held_out=None) if inner else None

    def posterior(self) -> Posterior | None:
        return self.inner.posterior()

    def term_counts(self) -> list[Counted]:
        return self.inner.term_counts()

    @cached_property
    def prior(self) -> Floats:
        """(1, classes): the log-odds of the classes in the pool."""
        return log_odds(np.mean([trust.prior for trust in self.trusts], axis=0), self.multi_label)

    def held_out_evidence(self, inner_held_out: Floats, places: Ids) -> Floats:
        """(1 + sources, places, classes): what `weights` multiply, for those training rows."""
        floor = 1e-7 if self.calibrated else FLOOR
        inner = _floored(inner_held_out[places], floor, self.multi_label) - self.prior
        return np.array([inner, *(each.left_out(places) for each in self.agreements)], np.float32)


def with_weak_labels(learner: AnyLearner) -> Learner[Model]:
    """Wrap a learner so that it also learns from weak labels. Without any, its models stay as they are."""
    return Learner(partial(_fit, learner), partial(_load, learner), partial(_expand, learner))


def _fit(learner: Learner[Model], training: Training, rng: Generator, previous: Model | None) -> Model:
    inner = learner.fit(training, rng, previous and previous.base)
    if not training.sources:
        return inner
    if (held_out := inner.held_out()) is None:
        everything = np.arange(len(training.rows))
        held_out = inner.probabilities(cross_validated(learner, training, everything, FOLDS, rng))
    model, checked = _combined(inner, training, np.empty(0)), _checked(training)
    means, spreads = _prior(training, np.array([each.kappa for each in model.agreements]))
    weights = fit_logistic(
        model.held_out_evidence(held_out, checked),
        training.targets[checked],
        means,
        spreads,
        multi_label=training.multi_label,
        offset=model.prior,
        lowest=np.zeros(len(means)),
    ).mean
    return replace(model, weights=weights.astype(np.float32), inner_held_out=held_out)


def _load(learner: Learner[Model], arrays: Arrays) -> Model:
    inner, own = learner.load(_without_own(arrays)), unnest(PREFIX, arrays)
    return WeakModel.load(inner, own) if own else inner


def _expand(learner: Learner[Model], arrays: Arrays, training: Training) -> Model:
    weights = unnest(PREFIX, arrays).get("weights", np.ones(1))
    if training.sources and len(weights) != 1 + len(training.sources):  # a source's features came since
        return _fit(learner, training, generator(0, "learn"), None)
    inner = learner.expand(_without_own(arrays), training)
    return _combined(inner, training, weights) if training.sources else inner


def _without_own(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if not name.startswith(f"{PREFIX}.")}


def _checked(training: Training) -> Ids:
    """The places of people's latest labels, against which the sources are checked."""
    return np.flatnonzero(~np.isin(training.rows, training.unverified))[-LATEST:]


def _combined(inner: Model, training: Training, weights: Floats) -> WeakModel:
    checked = _checked(training)
    agreements = tuple(Agreement(source, training, checked) for source in training.sources)
    models, trusts = tuple(each.model for each in training.sources), tuple(each.trust for each in agreements)
    return WeakModel(inner, training.multi_label, models, trusts, weights, agreements)


def _prior(training: Training, kappas: Floats) -> tuple[Floats, Floats]:
    """Means and standard deviations of the weights, from the sources' agreement with people.

    Errors that a source's model cannot predict are random. They weaken its evidence twice, in the model and
    in the confusion matrix, which a larger weight makes up for. Errors that it can predict, it repeats.
    """
    predictable = np.array([source.predictability for source in training.sources])
    signal = np.maximum(np.maximum(kappas, predictable), LEAST_SIGNAL)
    scales = 1 / signal**2 / training.overlap
    strength = (np.minimum(kappas, predictable) / signal).max()  # a guess at the best model's own kappa
    means = np.append(1 - DISPLACED * strength, SOURCE_WEIGHT * scales * kappas / signal)
    return means, np.append(BASE_SPREAD, SOURCE_SPREAD * scales)


def _floored(proba: Floats, floor: float, multi_label: bool) -> Floats:
    return log_odds(by_task(proba, multi_label) + np.float32(floor), multi_label)
