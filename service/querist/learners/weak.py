"""Learning from weak labels beside people's, with any learner.

The learner fits people's labels as ever. Each source has a model of its own (weak_source.py). People's labels
say what each of a source's outcomes is worth, as a confusion matrix (weak_trust.py), and how much weight each
model gets, by stacking: a logistic regression on their held-out predictions.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.linalg import cholesky, solve_triangular

from querist.features.arrays import Arrays, Floats, Ids, Mask, generator, nest, unnest
from querist.features.matrix import Features
from querist.learners.model import Learner, Model, Training, probabilities
from querist.learners.weak_source import Source, SourceModel
from querist.learners.weak_trust import Agreement, Trust, by_task, log_odds

# Priors, which benchmarks/weak_labels.py tests. Firmer ones learn more slowly that a source is bad, or very
# good; looser ones let the few labels of the first rounds move the model at random.
SOURCE_WEIGHT, SOURCE_SPREAD = 1.0, 0.6
DISPLACED, BASE_SPREAD = 0.75, 0.15  # the share of the learner's own weight that a perfect source takes
LEAST_SIGNAL = 0.55  # a lower one would magnify the evidence of poor sources
LATEST = 1_000  # people's labels that trust is learnt from; more would slow each round
FOLDS = 3  # for a learner that has no held-out predictions of its own
FLOOR = 0.02  # added to such a learner's probabilities, which can be far too sure
PREFIX = "weak"  # of the arrays that are not the learner's own


@dataclass(frozen=True, kw_only=True)
class WeakTraining(Training):
    sources: tuple[Source, ...]  # at least one
    overlap: float  # the mean number of weak labels on a document that has any
    unverified: Ids  # those of `rows` that no person stands behind


@dataclass(frozen=True)
class WeakModel:
    """A weighted sum of the log-odds of the learner's model and of each source's evidence."""

    base: Model
    sources: tuple[SourceModel, ...]
    trusts: tuple[Trust, ...]
    weights: Floats  # of `base`, then of each source
    calibrated: bool  # whether the scores of `base` can be taken as they are
    multi_label: bool
    agreements: tuple[Agreement, ...] = ()  # with `base_held_out`, only in a model that was fitted here
    base_held_out: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def scores(self, features: Features) -> Floats:
        base = self.base.scores(features)
        if not self.calibrated:
            base = _floored(self.base.probabilities(base), FLOOR, self.multi_label)
        scores = self.prior + self.weights[0] * (base - self.prior)
        for source, trust, weight in zip(self.sources, self.trusts, self.weights[1:], strict=True):
            if weight:
                scores += weight * trust.evidence(source.scores(features), self.multi_label)
        return np.asarray(scores)

    def probabilities(self, scores: Floats) -> Floats:
        return probabilities(scores, self.multi_label)

    def held_out(self) -> Floats:
        """Each training row's probabilities, had its label and its weak labels been left out."""
        evidence = self.left_out(np.arange(len(self.base_held_out)))
        return self.probabilities(self.prior + np.tensordot(self.weights, evidence, 1))

    def arrays(self) -> Arrays:
        own = {"weights": self.weights, "flags": np.array([self.calibrated, self.multi_label])}
        for number, (source, trust) in enumerate(zip(self.sources, self.trusts, strict=True)):
            own |= nest(f"source{number}", source.arrays()) | nest(f"trust{number}", trust._asdict())
        return self.base.arrays() | nest(PREFIX, own)

    @classmethod
    def load(cls, base: Model, own: Arrays) -> Self:
        numbers = range(len(own["weights"]) - 1)
        sources = tuple(SourceModel(**unnest(f"source{number}", own)) for number in numbers)
        trusts = tuple(Trust(**unnest(f"trust{number}", own)) for number in numbers)
        return cls(base, sources, trusts, own["weights"], *own["flags"].tolist())

    @cached_property
    def prior(self) -> Floats:
        """(1, classes): the log-odds of the classes in the pool."""
        return log_odds(np.mean([trust.prior for trust in self.trusts], axis=0), self.multi_label)

    def left_out(self, places: Ids) -> Floats:
        """(1 + sources, places, classes): the held-out evidence on those training rows."""
        floor = 1e-7 if self.calibrated else FLOOR
        base = _floored(self.base_held_out[places], floor, self.multi_label) - self.prior
        return np.array([base, *(each.left_out(places) for each in self.agreements)], np.float32)


@dataclass(frozen=True)
class WeakLearner(Learner):
    """`base` itself, until a training set has weak labels."""

    base: Learner

    @classmethod
    def of(cls, base: Learner) -> Self:
        return cls(partial(_fit, base), partial(_load, base), base)

    def compact(self, model: Model) -> Arrays:
        if not isinstance(model, WeakModel):
            return self.base.compact(model)
        own = {"weights": model.weights, "calibrated": np.array([model.calibrated])}
        return self.base.compact(model.base) | nest(PREFIX, own)

    def expand(self, arrays: Arrays, training: Training) -> Model:
        own = unnest(PREFIX, arrays)
        if not isinstance(training, WeakTraining):
            return self.base.expand(_without_own(arrays), training)
        if len(own.get("weights", ())) != 1 + len(training.sources):  # a source's features came since
            return self.fit(training, generator(0, "learn"), None)
        base = self.base.expand(_without_own(arrays), training)
        return _combined(base, training, own["weights"], bool(own["calibrated"][0]))


def base_model(model: Model) -> Model:
    """The learner's own model, of people's labels alone."""
    return model.base if isinstance(model, WeakModel) else model


def _without_own(arrays: Arrays) -> Arrays:
    return {name: array for name, array in arrays.items() if not name.startswith(f"{PREFIX}.")}


def _load(learner: Learner, arrays: Arrays) -> Model:
    base, own = learner.load(_without_own(arrays)), unnest(PREFIX, arrays)
    return WeakModel.load(base, own) if own else base


def _checked(training: WeakTraining) -> Ids:
    return np.flatnonzero(~np.isin(training.rows, training.unverified))[-LATEST:]


def _combined(base: Model, training: WeakTraining, weights: Floats, calibrated: bool) -> WeakModel:
    checked = _checked(training)
    agreements = tuple(Agreement(source, training, checked) for source in training.sources)
    models, trusts = tuple(each.model for each in training.sources), tuple(each.trust for each in agreements)
    return WeakModel(base, models, trusts, weights, calibrated, training.multi_label, agreements)


def _fit(learner: Learner, training: Training, rng: Generator, previous: Model | None) -> Model:
    base = learner.fit(training, rng, previous and base_model(previous))
    if not isinstance(training, WeakTraining):
        return base
    own_held_out = getattr(base, "held_out", None)
    held_out = own_held_out() if own_held_out else _cross_validated(learner, training, rng)
    model = _combined(base, training, np.empty(0), bool(own_held_out))
    model = replace(model, base_held_out=held_out)

    means, spreads = _prior(training, np.array([each.kappa for each in model.agreements]))
    checked = _checked(training)
    weights = _stack(model, model.left_out(checked), training.targets[checked], means, spreads)
    return replace(model, weights=weights.astype(np.float32))


def _prior(training: WeakTraining, kappas: Floats) -> tuple[Floats, Floats]:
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


def _cross_validated(learner: Learner, training: Training, rng: Generator) -> Floats:
    proba = np.zeros(training.targets.shape, np.float32)
    folds = np.arange(len(proba)) % FOLDS
    for fold in range(min(FOLDS, len(proba))):
        rest = replace(training, rows=training.rows[folds != fold], targets=training.targets[folds != fold])
        model = learner.fit(rest, rng, None)
        features = training.table.take(training.rows[folds == fold])
        proba[folds == fold] = model.probabilities(model.scores(features))
    return proba


def _stack(model: WeakModel, evidence: Floats, targets: Mask, means: Floats, spreads: Floats) -> Floats:
    """The likeliest weights that are not negative, under a Gaussian prior, by Newton's method."""
    from scipy.optimize import nnls  # slow to import, and seldom needed

    weights, prior = means, model.prior
    flat = evidence.reshape(len(means), targets.size)
    for _ in range(6):
        proba = model.probabilities(prior + (weights.astype(np.float32) @ flat).reshape(targets.shape))
        slope = flat @ (targets - proba).ravel() - (weights - means) / spreads**2
        centred, variances = flat, proba * (1 - proba) if model.multi_label else proba
        if not model.multi_label:
            centred = (evidence - np.einsum("snc,nc->sn", evidence, proba)[..., None]).reshape(flat.shape)
        root = cholesky((centred * variances.ravel()) @ centred.T.astype(np.float64) + np.diag(spreads**-2))
        step = nnls(root, root @ weights + solve_triangular(root, slope, trans="T"))[0] - weights
        longest = np.abs(step).max()
        weights = weights + step / max(1, 2 * longest)  # a full step can overshoot
        if longest < 0.02:
            break
    return np.asarray(weights)


def _floored(proba: Floats, floor: float, multi_label: bool) -> Floats:
    return log_odds(by_task(proba, multi_label) + np.float32(floor), multi_label)
