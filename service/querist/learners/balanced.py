"""The learner of a session with `find`: ridge regression in which a few finds outweigh many other labels.

Each class is fitted against the rest, and its name and description count as one of its documents until the
labels refute that. At this strength of regularisation a linear SVM ranks the same, as nearly every label lies
inside its margin.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit

from querist.features.arrays import Arrays, Floats, Ids, Mask
from querist.features.matrix import Features
from querist.learners.model import Learner, Model, Training, probabilities

# The weight of all other labels beside that of the class's own. Less follows the finds into look-alikes;
# more drops a find that resembles a rejected document (benchmarks/screening.py).
REST_WEIGHT = 0.5
BIAS_VARIANCE = 0.3  # of the intercept's prior, where that of a typical row's output is 1
USUAL_CALIBRATION = 4.0, -2.0  # slope and intercept of the log-odds, until the labels say otherwise
CALIBRATION_PRIOR = 0.25  # that prior's precision: more holds a few labels closer to it
CHUNK = 512  # rows whose dense block, as floats, fits the processor's cache


@dataclass(frozen=True)
class BalancedRidge:
    """One output for each class; with two classes that exclude each other, one for the sought class."""

    dense: Floats  # (dimensions, outputs)
    columns: Ids  # the sparse columns that have weights
    sparse: Floats  # (columns, outputs)
    bias: Floats  # (outputs,)
    mixing: Floats  # (outputs, classes): from outputs to scores
    multi_label: Mask  # (1,)
    dual: Floats  # (outputs, labels + 1): the weights as a sum of the rows and the name. Not in a model file

    def scores(self, features: Features) -> Floats:
        spread = np.zeros((features.sparse.shape[1], len(self.bias)), np.float32)
        spread[self.columns] = self.sparse
        outputs = self._dense_outputs(features) + features.sparse @ spread + self.bias
        return np.asarray(np.dot(outputs, self.mixing))

    def dense_scores(self, features: Features) -> Floats:
        """The dense block's part of the scores, which is quick enough for a pass over a large pool."""
        return np.asarray(np.dot(self._dense_outputs(features), self.mixing))

    def _dense_outputs(self, features: Features) -> Floats:
        outputs = np.empty((len(features), len(self.bias)), np.float32)
        for start in range(0, len(features), CHUNK):
            rows = slice(start, start + CHUNK)
            outputs[rows] = features.codes[rows].astype(np.float32) @ self.dense
        return outputs * features.scale[:, None]

    def probabilities(self, scores: Floats) -> Floats:
        return probabilities(scores, bool(self.multi_label[0]))

    def arrays(self) -> Arrays:
        return {name: array for name, array in vars(self).items() if name != "dual"}


class _Examples:
    """The labelled rows, scaled to a typical length of one, then a class's name at that length."""

    def __init__(self, training: Training, position: int) -> None:
        # Not `training.features`, which the History would then keep for each of its models.
        self._rows = rows = training.table.take(training.rows)
        self._name = training.names and training.names[position : position + 1]
        self.unit = float(np.linalg.norm(rows.lengths) / np.sqrt(max(len(rows), 1))) or 1.0
        self.named = bool(self._name and self._name.lengths[0])
        self.squared_lengths = np.square(rows.lengths / self.unit)

    def name_holds(self, members: Mask) -> bool:
        """Not if it fits some other labelled row twice as well as any of the class, as "relevant" can."""
        if not (self._name and self.named) or members.all() or not members.any():
            return self.named
        fits = self._rows.dot(self._name)[:, 0]
        return bool(2 * fits[members].max() > fits[~members].max())

    def combined(self, dual: Floats) -> tuple[Floats, Floats]:
        """The dense and sparse weights, for unscaled rows, of this sum of the examples."""
        shares = (dual[:-1] / self.unit**2).astype(np.float32)
        dense, sparse = shares @ self._rows.dense, self._rows.sparse.T @ shares
        if self._name and self.named:
            share = np.float32(dual[-1] / self._name.lengths[0] / self.unit)
            dense += share * self._name.dense[0]
            sparse[self._name.sparse.indices] += share * self._name.sparse.data
        return dense, sparse

    def outputs(self, dual: Floats) -> Floats:
        """What the model with these dual coefficients says of each example."""
        dense, sparse = self.combined(dual)
        of_name = 0.0
        if self._name and self.named:
            product = self._name.dense[0] @ dense + self._name.sparse.data @ sparse[self._name.sparse.indices]
            of_name = product * self.unit / self._name.lengths[0]
        of_rows = self._rows.dense @ dense + self._rows.sparse @ sparse
        return np.asarray(np.append(of_rows, of_name) + BIAS_VARIANCE * float(dual.sum()))


def _solve(examples: _Examples, members: Mask) -> tuple[Floats, float]:
    """The dual coefficients and the intercept of one class's log-odds."""
    named = examples.name_holds(members)
    own = max(members.sum() + named, 1)
    weights = np.where(members, 1, REST_WEIGHT * own / max((~members).sum(), 1))
    roots, targets = np.sqrt(np.append(weights, named)), np.append(np.where(members, 1, -1), 1)
    size = len(roots)
    system = LinearOperator((size, size), lambda x: x + roots * examples.outputs(roots * x), dtype=float)
    dual = roots * cg(system, roots * targets, rtol=3e-3, maxiter=50)[0]
    # Without its own term, a row's output is close to what it would be had the row been left out.
    slope, intercept = _calibrate(examples.outputs(dual)[:-1] - dual[:-1] * examples.squared_lengths, members)
    return slope * dual, slope * BIAS_VARIANCE * dual.sum() + intercept


def _calibrate(outputs: Floats, members: Mask) -> tuple[float, float]:
    """Platt scaling, by damped Newton steps. The slope stays positive, so the order is kept."""
    design, usual = np.column_stack([outputs, np.ones(len(outputs))]), np.array(USUAL_CALIBRATION)
    line = usual.copy()
    for _ in range(10):
        chances = expit(design @ line)
        gradient = design.T @ (members - chances) - CALIBRATION_PRIOR * (line - usual)
        curvature = (design.T * chances * (1 - chances)) @ design + CALIBRATION_PRIOR * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        line += step / max(1, np.abs(step).max())
        line[0] = max(line[0], 0.5)
    return line[0], line[1]


class _BalancedLearner(Learner):
    def compact(self, model: Model) -> Arrays:
        assert isinstance(model, BalancedRidge)
        return {"dual": model.dual, "bias": model.bias}

    def expand(self, arrays: Arrays, training: Training) -> Model:
        return _fit(training, stored=arrays)


def _fit(
    training: Training,
    rng: Generator | None = None,
    previous: Model | None = None,
    stored: Arrays | None = None,
) -> BalancedRidge:
    classes = training.targets.shape[1]
    positions, mixing = list(range(classes)), np.eye(classes, dtype=np.float32)
    if classes == 2 and not training.multi_label:
        positions, mixing = [training.sought], mixing[[training.sought]] - np.float32(0.5)
    solved = []
    for output, position in enumerate(positions):
        examples = _Examples(training, position)
        if stored:
            dual, bias = stored["dual"][output], stored["bias"][output]
        else:
            dual, bias = _solve(examples, training.targets[:, position])
        dual = dual.astype(np.float32)
        solved.append((dual, bias, *examples.combined(dual)))
    duals, biases, dense, sparse = (np.array(part, np.float32) for part in zip(*solved, strict=True))
    columns = np.flatnonzero(sparse.any(axis=0))
    multi_label = np.array([training.multi_label])
    return BalancedRidge(dense.T, columns, sparse.T[columns], biases, mixing, multi_label, duals)


def balanced() -> Learner:
    return _BalancedLearner(_fit, lambda arrays: BalancedRidge(**arrays, dual=np.empty(0)))
