"""The default learner: Gaussian-process regression on one-hot labels, around what the class names suggest."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from querist.features.arrays import Arrays, Floats, Ids
from querist.features.matrix import Features, narrowed, unit
from querist.learners.calibration import sharpness
from querist.learners.design import CONSTANT, Design, local_kernel
from querist.learners.model import Learner, Model, Training, probabilities
from querist.learners.ridge import Ridge

USUAL_TRUST = 0.8  # in the names, before any label
TRUST_SPREAD = 0.3
SPARSE_WEIGHTS = 2**21  # the most that a model keeps
CHUNK = 512  # rows that are scored at a time, within the processor's cache
SAVED = "dense", "columns", "sparse", "bias", "names", "trust", "directions", "pulls", "multi_label"


@dataclass(frozen=True)
class Gaussian:
    """A score is a linear part, plus what the names suggest, plus a pull from nearby labelled documents."""

    dense: Floats  # (dimensions, classes)
    columns: Ids  # the sparse ones that have weights
    sparse: Floats  # (1 + columns, classes), the first row zero
    bias: Floats
    names: Floats  # (dimensions, classes)
    trust: float
    directions: Floats  # (labels, dimensions); none with few classes
    pulls: Floats  # (labels, classes)
    multi_label: bool
    left_out: Floats = field(default_factory=lambda: np.empty((0, 1)))  # scores of the training rows
    ridge: Ridge = field(default_factory=Ridge)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        values: dict[str, Any] = {name: each if each.ndim else each.item() for name, each in arrays.items()}
        return cls(**{name: values[name] for name in SAVED})

    def scores(self, features: Features) -> Floats:
        scores: Floats = narrowed(features.sparse, self.columns) @ self.sparse + self.bias
        for start in range(0, len(features), CHUNK):
            part = slice(start, start + CHUNK)
            codes, scale = features.codes[part].astype(np.float32), features.scale[part, None]
            scores[part] += codes @ self.dense * scale
            if self.trust:
                scores[part] += self.trust * _suggested(codes @ self.names * scale, self.multi_label)
            if len(self.directions):
                scores[part] += local_kernel(unit(codes), self.directions) @ self.pulls
        return scores

    def probabilities(self, scores: Floats) -> Floats:
        return probabilities(scores, self.multi_label)

    def held_out(self) -> Floats:
        """Each training row's probabilities, had it been left out."""
        return self.probabilities(self.left_out)

    def arrays(self) -> Arrays:
        return {name: np.asarray(getattr(self, name)) for name in SAVED}


def _suggested(fits: Floats, multi_label: bool) -> Floats:
    """Class shares less their even value, from how well each name fits."""
    classes = fits.shape[1]
    odds = 2 * fits - 2 - float(np.log(classes)) if multi_label else 0.8 * classes**0.15 * fits
    return np.asarray(probabilities(odds, multi_label) - 1 / (classes + multi_label))


def _trust(suggested: Floats, dual: Floats, suggested_dual: Floats) -> float:
    """The posterior mean of the weight of what the names suggest."""
    classes = dual.shape[1]
    firmness = max(classes - 1, 1) / classes**2 / TRUST_SPREAD**2
    agreement, size = float(np.vdot(suggested, dual)), float(np.vdot(suggested, suggested_dual))
    return max(0, (agreement + firmness * USUAL_TRUST) / (size + firmness))


def _fit(training: Training, rng: Generator, previous: Model | None) -> Gaussian:
    features = training.table.take(training.rows)  # not `training.features`, which the History would keep
    multi_label, classes = training.multi_label, training.targets.shape[1]
    design = Design.of(features, classes)
    earlier = previous.ridge if isinstance(previous, Gaussian) else Ridge()
    even = 1 / (classes + multi_label)
    targets = training.targets - np.float32(even)
    if training.names is None or not training.names.codes.size:
        names, trust = np.empty((0, classes), np.float32), 0.0
        ridge = earlier.refit(training.rows, design, targets)
        dual = ridge.dual
    else:
        names = np.ascontiguousarray(training.names.dense.T)
        suggested = _suggested(features.dense @ names, multi_label)
        ridge = earlier.refit(training.rows, design, np.hstack([targets, suggested]))
        trust = _trust(suggested, ridge.dual[:, :classes], ridge.dual[:, classes:])
        dual = ridge.dual[:, :classes] - trust * ridge.dual[:, classes:]

    # Regression shrinks scarce positives, so among many labels an output below one half means yes.
    shift = even - (0.35 + 0.3 * even) if multi_label else 0
    left_out = targets - dual / ridge.precision[:, None] + shift
    factor = sharpness(left_out, training.targets, multi_label)
    dual = factor * dual
    columns, sparse = _sparse_weights(design, dual)
    return Gaussian(
        dense=design.dense.T @ dual / design.length,
        columns=columns,
        sparse=sparse,
        bias=CONSTANT * dual.sum(axis=0) + factor * shift,
        names=names,
        trust=factor * trust,
        directions=design.directions,
        pulls=design.locality * dual[: len(design.directions)],
        multi_label=multi_label,
        left_out=factor * left_out,
        ridge=ridge,
    )


def _sparse_weights(design: Design, dual: Floats) -> tuple[Ids, Floats]:
    """Of the columns that most labelled rows use, if there is no room for all."""
    columns, sparse, room = design.columns, design.sparse, SPARSE_WEIGHTS // dual.shape[1]
    if len(columns) > room:
        kept = np.sort(np.argsort(-np.bincount(sparse.indices)[1:], kind="stable")[:room])
        columns, sparse = columns[kept], sparse[:, np.append(0, kept + 1)]
    return columns, sparse.T @ (dual / design.length)


def auto() -> Learner:
    return Learner(_fit, Gaussian.load)
