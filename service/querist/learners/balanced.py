"""The learner of a session with `find`: ridge regression in which a few finds outweigh many other labels.

Each class is fitted against the rest, and its name and description count as one of its documents. Terms that
are commoner in the class than in the rest may take larger weights. So a few telling words can outweigh a
subject that the other finds do not share.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from querist.features.arrays import Arrays, Floats, Mask
from querist.features.matrix import Features
from querist.learners.linear_function import Linear
from querist.learners.model import Learner, Model, Training
from querist.learners.newton import fit_logistic

# These three were set on the medical reviews and the generated pools of benchmarks/screening.py.
# The weight of one of the class's labels. More fits their accidents; less is slow to follow a new subtopic.
OWN_WEIGHT = 0.4
# The weight of all other labels beside that of the class's own. Less follows the finds into look-alikes;
# more drops a find that resembles a rejected document.
REST_WEIGHT = 0.3
TELLING = 3.0  # what a term's prior variance gains, from 1, for being e times as common in the class
BIAS_VARIANCE = 0.3  # of the intercept's prior, where that of a typical row's output is 1
# The slope and intercept of the log-odds, until the labels say otherwise. They apply to outputs that are
# scaled to a mean of 0 for the other labels, and of 1 for the class's own.
USUAL_CALIBRATION = 6.0, -3.0
CALIBRATION_SPREAD = 2.0  # that prior's standard deviation: less holds a few labels closer to it
LEAST_SLOPE = 0.5  # a positive slope keeps the order of the documents


@dataclass(frozen=True)
class BalancedRidge(Model):
    """One output for each class; with two classes that exclude each other, one for the sought class."""

    linear: Linear
    mixing: Floats  # (outputs, classes): from outputs to scores
    multi_label: bool
    dual: Floats  # (outputs, labels + 1): the weights as a sum of the rows and the name. Not in a model file

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        linear = Linear.of(arrays["dense"], arrays["columns"], arrays["sparse"], arrays["bias"])
        return cls(linear, arrays["mixing"], bool(arrays["multi_label"][0]), np.empty(0))

    def scores(self, features: Features) -> Floats:
        return np.asarray(np.dot(self.linear.scores(features), self.mixing))

    def arrays(self) -> Arrays:
        own = {"mixing": self.mixing, "multi_label": np.array([self.multi_label])}
        return self.linear.arrays() | {"sparse": self.linear.sparse[1:]} | own

    def compact(self) -> Arrays:
        return {"dual": self.dual, "bias": self.linear.bias}

    def quick(self) -> Self | None:
        return replace(self, linear=self.linear.dense_only()) if self.linear.dense.any() else None


class _Examples:
    """The labelled rows, scaled to a typical length of one, then a class's name at that length."""

    def __init__(self, training: Training, position: int) -> None:
        # Not `training.features`, which the History would then keep for each of its models.
        self._rows = rows = training.table.take(training.rows)
        self._name = training.names and training.names[position : position + 1]
        self.unit = float(np.linalg.norm(rows.lengths) / np.sqrt(max(len(rows), 1))) or 1.0
        self.named = bool(self._name and self._name.lengths[0])
        self.members = training.targets[:, position]
        self._variances = _term_variances(rows.sparse, self.members)

    @property
    def squared_lengths(self) -> Floats:
        """Each labelled row's product with itself."""
        dense, sparse = self._rows.dense, self._rows.sparse
        squares = np.einsum("nd,nd->n", dense, dense) + sparse.power(2) @ self._variances
        return np.asarray(squares / self.unit**2)

    def combined(self, dual: Floats) -> tuple[Floats, Floats]:
        """The dense and sparse weights, for unscaled rows, of this sum of the examples."""
        shares = (dual[:-1] / self.unit**2).astype(np.float32)
        dense, sparse = shares @ self._rows.dense, self._rows.sparse.T @ shares
        if self._name and self.named:
            share = np.float32(dual[-1] / self._name.lengths[0] / self.unit)
            dense += share * self._name.dense[0]
            sparse[self._name.sparse.indices] += share * self._name.sparse.data
        return dense, sparse * self._variances

    def outputs(self, dual: Floats) -> Floats:
        """What the model with these dual coefficients says of each example."""
        dense, sparse = self.combined(dual)
        of_name = 0.0
        if self._name and self.named:
            product = self._name.dense[0] @ dense + self._name.sparse.data @ sparse[self._name.sparse.indices]
            of_name = product * self.unit / self._name.lengths[0]
        of_rows = self._rows.dense @ dense + self._rows.sparse @ sparse
        return np.asarray(np.append(of_rows, of_name) + BIAS_VARIANCE * float(dual.sum()))


def _term_variances(terms: csr_array, members: Mask) -> Floats:
    """The prior variance of each term's weight, by how many more members have it than chance would give."""
    documents, own = (np.bincount(rows.indices, minlength=terms.shape[1]) for rows in (terms, terms[members]))
    variances, used = np.ones(terms.shape[1], np.float32), np.flatnonzero(own)
    expected = documents[used] * members.sum() / max(len(members), 1)
    variances[used] += TELLING * np.log((own[used] + 1) / (expected + 1)).clip(0)
    return variances


def _solve(examples: _Examples) -> tuple[Floats, float]:
    """The dual coefficients and the intercept of one class's log-odds."""
    members, named = examples.members, examples.named
    own = max(members.sum() + named, 1)
    weights = np.where(members, 1, REST_WEIGHT * own / max((~members).sum(), 1))
    roots, targets = np.sqrt(OWN_WEIGHT * np.append(weights, named)), np.append(np.where(members, 1, -1), 1)
    size = len(roots)
    system = LinearOperator((size, size), lambda x: x + roots * examples.outputs(roots * x), dtype=float)
    dual = roots * cg(system, roots * targets, rtol=3e-3, maxiter=50)[0]
    outputs = examples.outputs(dual)
    high, low = (
        outputs[side].sum() / max(side.sum(), 1) for side in (np.append(members, named), targets < 0)
    )
    gap = high - low if high - low > 1e-6 else 1.0
    # Without its own term, a row's output is close to what it would be had the row been left out.
    held_out = outputs[:-1] - dual[:-1] * examples.squared_lengths
    slope, intercept = _calibrate((held_out - low) / gap, members)
    return slope / gap * dual, slope / gap * (BIAS_VARIANCE * dual.sum() - low) + intercept


def _calibrate(outputs: Floats, members: Mask) -> tuple[float, float]:
    """The slope and the intercept that turn outputs into log-odds (Platt scaling)."""
    design, spreads = np.array([outputs, np.ones(len(outputs))]), np.full(2, CALIBRATION_SPREAD)
    lowest = np.array([LEAST_SLOPE, -np.inf])
    slope, intercept = fit_logistic(design, members, np.array(USUAL_CALIBRATION), spreads, lowest=lowest).mean
    return slope, intercept


def _fit(training: Training, stored: Arrays | None = None) -> BalancedRidge:
    """`stored` is what `compact` gave, which saves solving."""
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
            dual, bias = _solve(examples)
        dual = dual.astype(np.float32)
        solved.append((dual, bias, *examples.combined(dual)))
    duals, biases, dense, sparse = (np.array(part, np.float32) for part in zip(*solved, strict=True))
    columns = np.flatnonzero(sparse.any(axis=0))
    linear = Linear.of(dense.T, columns, sparse.T[columns], biases)
    return BalancedRidge(linear, mixing, training.multi_label, duals)


def balanced() -> Learner[BalancedRidge]:
    return Learner(
        lambda training, rng, previous: _fit(training),
        BalancedRidge.load,
        lambda arrays, training: _fit(training, arrays),
    )
